version: 1
profiles: [claude-code]
workspace: staged
files:
  read: [~/datasets]
  write: [reports]
  stage: [library]
  hide: ["secrets/**"]
  show: [.env.test]
  secret_search: 5000
  replace: {data/customers.db: masked/customers.db}
commands: [sh, git]
env: {pass: [CI], set: {NODE_ENV: test}}
network:
  - "*.docs.example"
  - host: api.example.com
    mode: ask
    methods: [GET, POST]
    paths: ["/repos/acme/**"]
    max_writes: 20
    credentials: issued
  - {host: "db.internal:5432", upstream: "127.0.0.1:15432"}
  - {host: mcp.internal, private: true, unmetered: true, ca: ca.pem, tools: {allow: ["get_*"], ask: [refund], deny: [get_keys]}}
  - {host: api.shop.example, simulate: sims/shop}
  - {host: past.example, replay: incident.jsonl}
  - {host: model.example, script: model.yaml}
  - {host: "billing.internal:5432", postgres: seed.sql, name: billing}
  - {host: "smtp.example:587", mail: capture}
  - host: "cache.internal:6380"
    service:
      {command: [redis-server], port: 6379, protocol: tls, state: [sh, state.sh], dir: cache, read: [/opt/redis],
       env: {LANG: C}, ready_within: 10s}
unlisted: ask
proxy_resolves: true
secrets:
  SHOP_TOKEN: {hosts: [api.example.com], file: ~/token, headers: [X-Shop], optional: true}
  OTHER_TOKEN: {hosts: [api.example.com], command: [gh, auth, token]}
ssh_agent: [git@git.example]
approval: {hold: 20s, timeout: 1h30m, webhook: "https://chat.example/hook"}
mcp:
  tickets:
    command: [node, server.js]
    files: {read: [servers/tickets]}
    env: {set: {TEAM: support}}
    secrets: {TICKETS_TOKEN: {hosts: [tickets.example], file: token}}
    network: [{host: tickets.example, ca: ca.pem}]
    tools: [search]
  shop: {simulate: sims/shop}
  incident: {replay: incident.jsonl}
models:
  prices: {small-model: {input: 0.25, output: 1, cache_read: 0.02, cache_write: 0.3}}
  swap: {large-model: small-model}
limits: {time: 30m, memory: 4GiB, cpus: 2, processes: 1024, disk: 10GB, cost: 5.00}
