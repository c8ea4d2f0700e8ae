openapi: 3.0.3
info: {title: Orders, version: "1"}
servers: [{url: "https://{region}.example/v1", variables: {region: {default: eu}}}]
paths:
  x-internal: true
  /orders:
    get:
      parameters:
        - {name: ids, in: query, explode: false, schema: {type: array, items: {type: integer}}}
        - {name: status, in: query, style: pipeDelimited, schema: {type: array, items: {type: string}}}
        - {name: note, in: query, style: spaceDelimited, explode: false, schema: {type: array, items: {type: string}}}
        - {name: "total[]", in: query, schema: {type: array, items: {type: integer}}}
        - {name: filter, in: query, style: deepObject, schema: {properties: {status: {type: string}, mood: {type: string}}}}
        - {name: range, in: query, schema: {properties: {min_total: {type: integer}}}}
        - {name: sort, in: query, schema: {type: string}}
        - {name: q, in: query, schema: {type: string}}
        - {name: "page[size]", in: query, schema: {type: integer, default: 10}}
        - {name: "page[number]", in: query, schema: {type: integer}}
      responses:
        200:
          content:
            application/json:
              schema:
                properties:
                  data: {type: array, items: {$ref: "#/components/schemas/Order"}}
                  links: {properties: {next: {type: string, nullable: true}}}
                  meta: {properties: {total_count: {type: integer}}}
    post:
      parameters: [{name: Idempotency-Key, in: header, schema: {type: string}}]
      requestBody: {content: {application/x-www-form-urlencoded: {schema: {$ref: "#/components/schemas/Order"}}}}
      responses:
        201: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
        422: {content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}}
  /orders/{orderId}:
    parameters: [{name: orderId, in: path, required: true, schema: {type: integer}}]
    get:
      responses:
        200: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
        404: {content: {application/json: {schema: {$ref: "#/components/schemas/Problem"}}}}
    patch:
      parameters: [{name: If-Match, in: header, schema: {type: string}}]
      requestBody:
        content: {application/json: {schema: {required: [note], properties: {note: {type: string}, total: {type: integer}, notify: {type: boolean, default: false}}}}}
      responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}}
  /orders/{orderId}:cancel:
    post: {responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}}}
  /orders/{orderId}/reprice:
    post: {responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}}}
  /orders/{orderId}/notes:
    get: {responses: {200: {content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Note"}}}}}}}
    post:
      requestBody: {content: {application/json: {schema: {$ref: "#/components/schemas/Note"}}}}
      responses:
        201:
          content: {application/json: {schema: {$ref: "#/components/schemas/Note"}}}
          links: {read: {operationId: readNote, parameters: {which: "$response.body#/ticket"}}}
  /orders/{orderId}/notes/{which}:
    get:
      operationId: readNote
      parameters: [{name: which, in: path, style: matrix, schema: {type: integer}}]
      responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Note"}}}}}
  /buyers:
    servers: [{url: "https://people.example/people/v2"}]
    post:
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Buyer"}}}}
      responses: {201: {content: {application/json: {schema: {$ref: "#/components/schemas/Buyer"}}}}}
  /rates:
    get: {responses: {200: {content: {application/json: {example: [{id: 1, value: 1.1}]}}}}}
  /balance:
    get: {responses: {200: {content: {application/json: {example: {amount: 5}}}}}}
components:
  schemas:
    Problem: {properties: {title: {type: string}, status: {type: integer}}}
    Buyer: {required: [name], properties: {id: {type: string, pattern: "^BY[0-9a-f]{8}$", readOnly: true}, name: {type: string}}}
    Note: {properties: {id: {type: integer, readOnly: true}, ticket: {type: integer, readOnly: true}, text: {type: string}}}
    Order:
      properties:
        id: {type: integer, readOnly: true}
        status: {type: string, enum: [cancelled, open, paid], readOnly: true}
        buyer_id: {type: string, nullable: true}
        note: {type: string}
        total: {type: integer}
        notes_count: {type: integer, readOnly: true}
        metadata: {type: object, additionalProperties: {type: string}}
        items:
          type: array
          items: {required: [line, price], properties: {line: {type: integer, readOnly: true}, price: {type: string}, quantity: {type: integer}}}
