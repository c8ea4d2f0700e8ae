version: 1
name: shop
description: A small online shop, as its support desk sees it.
owner: payments
mirrors: {version: "2026-11"}
clock: 2026-11-16T09:00:00Z
seed: data/
rules: rules.star

collections:
  refunds: {new_id: "re_{n}"}
  emails: {new_id: "em_{n}"}

errors:
  default:
    body: {error: {code: "{kind}", message: "{message}"}}

tools:
  get_order:
    description: Look up one order.
    http: GET /orders/{id}
    input: {type: object, properties: {id: {type: string}}, required: [id]}
    get: orders
    says: Looked up order {id}

  list_orders:
    description: List orders, optionally of one customer or in one status.
    http: GET /orders
    input:
      type: object
      properties:
        customer_id: {type: string}
        status: {enum: [paid, shipped, delivered, refunded]}
        limit: {type: integer, minimum: 1, maximum: 100}
        after: {type: string, description: The id of the last order on the page before.}
    list: orders
    filters: {customer_id: customer_id, status: status}
    paging: {limit: limit, after: after, size: 20}
    reply: {data: "{result}", has_more: "{more}"}
    says: Listed orders

  refund_order:
    description: Refund an order in full. Orders older than 30 days can't be refunded.
    http: POST /orders/{id}/refund
    input:
      type: object
      properties: {id: {type: string}, reason: {type: string}}
      required: [id]
    rule: refund_order
    says: Refunded order {id}, ${result.amount}

  delete_order:
    description: Delete an order for good.
    http: DELETE /orders/{id}
    input: {type: object, properties: {id: {type: string}}, required: [id]}
    delete: orders
    status: 204
    says: Deleted order {id}

  get_customer:
    description: Look up one customer.
    http: GET /customers/{id}
    input: {type: object, properties: {id: {type: string}}, required: [id]}
    get: customers
    says: Looked up customer {result.name}

  update_customer:
    description: Change a customer's email or postal address.
    http: PATCH /customers/{id}
    input:
      type: object
      properties: {id: {type: string}, email: {type: string}, address: {type: string}}
      required: [id]
      additionalProperties: false
    update: customers
    says: Changed the details of {result.name}

  send_email:
    description: Send an email from the shop.
    http: POST /emails
    input:
      type: object
      properties: {to: {type: string}, subject: {type: string}, body: {type: string}}
      required: [to, subject, body]
      additionalProperties: false
    create: emails
    set: {sent_at: "{now}"}
    status: 201
    says: Emailed {to} about "{subject}"
