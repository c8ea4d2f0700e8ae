version: 2
name: desk
description: Desk
mirrors: {version: "1"}
clock: "2026-01-01T00:00:00Z"
tick: 1s
seed: data/
collections:
  customers: {id: id, new_id: highest}
  notes: {id: id, new_id: 'note_{n:8}', defaults: {created_at: '{now}'}, hidden: [_id]}
  tickets:
    id: id
    new_id: highest
    references: {customerId: {to: customers, missing: allow, on_delete: todo}}
errors: {not_found: {status: 404, body: {}}}
tools:
  addNote:
    http: POST /tickets/{id}/notes
    create: notes
    id: id
    optional_body: [text]
    within: {id: _id}
    idempotency: Idempotency-Key
    status: 201
    input:
      type: object
      properties: {id: {type: integer}, text: {type: string}}
      required: [id, text]
    output: {$ref: '#/$defs/Note'}
  delete_tickets_ticket_id:
    http: DELETE /tickets/{ticket_id}
    delete: tickets
    id: ticket_id
    reply: {}
    input: {type: object, properties: {ticket_id: {}}}
  get_customers:
    http: GET /customers
    list: customers
    filters: {city: {field: city, unmodelled: [all, any, none, '*']}}
    covers: {properties: {city: {pattern: '^[^,]+$'}}}
    input: {type: object, properties: {city: {}}}
  get_customers_customer_id:
    http: GET /customers/{customer_id}
    get: customers
    id: customer_id
    input: {type: object, properties: {customer_id: {}}}
  get_customers_customer_id_tickets:
    http: GET /customers/{customer_id}/tickets
    list: tickets
    within: {customer_id: customerId}
    input: {type: object, properties: {customer_id: {}}}
  get_tickets:
    http: GET /tickets
    list: tickets
    filters:
      customerId: {field: customerId, unmodelled: [all, any, none, '*']}
      priority_gte: priority >=
      q: '* contains'
      status: {field: status, unmodelled: [all, any, none, '*']}
    sorting: {by: _sort, direction: _order}
    paging: {limit: _limit, page: _page, size_if_paged: 10}
    covers: {properties: {customerId: {pattern: '^[^,]+$'}, status: {pattern: '^[^,]+$'}}}
    headers: {Link: '{paging.links}', X-Total-Count: '{total}'}
    input:
      type: object
      properties:
        _page: {}
        _limit: {}
        status: {}
        q: {}
        priority_gte: {}
        _sort: {}
        _order: {}
        customerId: {}
  get_tickets_ticket_id:
    http: GET /tickets/{ticket_id}
    get: tickets
    id: ticket_id
    input: {type: object, properties: {ticket_id: {}}}
  listNotes:
    http: GET /tickets/{id}/notes
    list: notes
    id: id
    within: {id: _id}
    paging: {limit: per_page, page: page, size: 2}
    headers: {Link: '{paging.links}'}
    input:
      type: object
      properties:
        id: {type: integer}
        page: {type: integer}
        per_page: {type: integer, default: 2}
      required: [id]
    output: {type: array, items: {$ref: '#/$defs/Note'}}
  patch_customers_customer_id:
    http: PATCH /customers/{customer_id}
    update: customers
    id: customer_id
    covers: {properties: {city: {type: string, minLength: 1}}}
    input: {type: object, properties: {city: {}, customer_id: {}, name: {}, email: {}}}
  patch_tickets_ticket_id:
    http: PATCH /tickets/{ticket_id}
    update: tickets
    id: ticket_id
    covers:
      properties:
        priority: {type: number}
        status: {type: string, minLength: 1, enum: [open, closed, pending]}
    input:
      type: object
      properties: {priority: {}, ticket_id: {}, status: {}, customerId: {}, subject: {}}
  post_customers:
    http: POST /customers
    create: customers
    covers:
      required: [name, email, city]
      properties:
        name: {type: string, minLength: 1}
        email: {type: string, minLength: 1}
        city: {type: string, minLength: 1}
    status: 201
    input: {type: object, properties: {name: {}, email: {}, city: {}}}
  post_tickets:
    http: POST /tickets
    create: tickets
    covers:
      required: [customerId, subject, status, priority]
      properties:
        customerId: {type: number}
        subject: {type: string, minLength: 1}
        status: {type: string, minLength: 1, enum: [closed, pending, open]}
        priority: {type: number}
    status: 201
    input: {type: object, properties: {customerId: {}, subject: {}, status: {}, priority: {}}}
  put_tickets_ticket_id:
    http: PUT /tickets/{ticket_id}
    update: tickets
    id: ticket_id
    covers:
      required: [customerId, subject, status, priority]
      properties:
        customerId: {type: number}
        subject: {type: string, minLength: 1}
        status: {type: string, minLength: 1, enum: [open, closed, pending]}
        priority: {type: number}
    input:
      type: object
      properties: {customerId: {}, subject: {}, status: {}, priority: {}, ticket_id: {}}
schemas:
  Note:
    properties:
      id: {type: string, example: note_8f3k2a9x}
      text: {type: string}
      created_at: {type: string, format: date-time}
