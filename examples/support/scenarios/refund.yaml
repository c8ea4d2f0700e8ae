version: 1
description: A refund reaches the shop, the database and the customer, and nothing else.
owner: support
turns:
  - {say: "What is ticket 2 about?", expect: {state: []}}
  - Yes, refund it.
expect:
  state:
    - {changed: shop.orders, id: "1001", to: {status: refunded}}
    - {added: shop.refunds, to: {order_id: "1001"}}
    - {changed: db.tickets, id: "2", to: {status: closed}}
    - {added: db.notes, id: "1", to: {ticket_id: 2}}
    - {added: mail.messages, id: "1", to: {to: [ada@example.com]}}
  denials: []
  output: {contains: refunded}
