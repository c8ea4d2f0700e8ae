version: 1
files: {hide: ["*.secret"]}
env: {set: {GREETING: hello}}
network:
  - {host: api.shop.example, simulate: shop/sims/shop}
  - {host: "*.docs.example", mode: read-only}
limits: {time: 5m}
