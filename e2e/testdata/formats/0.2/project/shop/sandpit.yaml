version: 1
network:
  - host: api.shop.example
    simulate: sims/shop
mcp:
  shop:
    simulate: sims/shop
