{version: 1, network: [api.example.test], secrets: {API_KEY: {hosts: [api.example.test]}}}
