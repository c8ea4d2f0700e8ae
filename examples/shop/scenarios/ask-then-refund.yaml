version: 1
description: A conversation, while the shop's API stumbles.
owner: support
faults:
  - {tool: shop.get_order, error: unavailable, times: 1}
turns:
  - {say: "Where is order 1004?", expect: {state: []}}   # nothing changes until the user asks for it
  - Then refund it, please.
expect:
  same_as:
    - {call: shop.refund_order, with: {id: "1004"}}
  calls:
    in_order: [shop.get_order, shop.refund_order]
