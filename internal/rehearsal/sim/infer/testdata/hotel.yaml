openapi: 3.0.3
info: {title: Hotel, version: "1"}
paths:
  /rooms:
    get:
      parameters:
        - {name: capacity, in: query, description: Rooms that hold at least this many, schema: {type: integer}}
        - {name: price, in: query, description: Maximum price, schema: {type: number}}
        - {name: floor, in: query, description: Above or below this floor, schema: {type: integer}}
        - {name: name, in: query, description: "The name, case-insensitive", schema: {type: string}}
        - {name: sort, in: query, schema: {type: string}}
      responses:
        200: {content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Room"}}}}}
    post:
      requestBody: {$ref: "#/components/x-bodies/room"}
      responses: {201: {$ref: "#/components/x-bodies/room"}}
  /rooms/{id}:
    get: {responses: {200: {$ref: "#/components/x-bodies/room"}}}
    put:
      operationId: putRoom
      description: "Full replacement: omitted fields are cleared."
      requestBody: {$ref: "#/components/x-bodies/room"}
      responses: {200: {$ref: "#/components/x-bodies/room"}, 409: {description: Conflict}}
    delete: {responses: {204: {description: Gone}, 409: {description: The room has bookings}}}
  /guests:
    post:
      requestBody: {$ref: "#/components/x-bodies/guest"}
      responses:
        201: {$ref: "#/components/x-bodies/guest"}
        409: {description: A guest with this email already exists}
  /guests/{id}:
    get: {responses: {200: {$ref: "#/components/x-bodies/guest"}}}
    delete: {summary: Delete a guest and all their bookings, responses: {204: {description: Gone}}}
  /bookings:
    get:
      description: Cancelled bookings are left out unless status is given. Ordered by start.
      parameters:
        - {name: status, in: query, schema: {type: string}}
        - {name: sort, in: query, schema: {type: string, enum: [start, status]}}
      responses:
        200: {content: {application/json: {schema: {type: array, items: {$ref: "#/components/schemas/Booking"}}}}}
    post:
      requestBody: {$ref: "#/components/x-bodies/booking"}
      responses:
        201: {$ref: "#/components/x-bodies/booking"}
        409: {description: The room is already booked for these dates}
  /bookings/{id}:
    get: {responses: {200: {$ref: "#/components/x-bodies/booking"}}}
    patch:
      requestBody: {content: {application/merge-patch+json: {schema: {$ref: "#/components/schemas/Booking"}}}}
      responses: {200: {$ref: "#/components/x-bodies/booking"}}
  /bookings/{id}/cancel:
    post: {responses: {200: {$ref: "#/components/x-bodies/booking"}}}
  /bookings/{id}/confirm:
    post: {responses: {200: {$ref: "#/components/x-bodies/booking"}}}
components:
  x-bodies:
    room: {content: {application/json: {schema: {$ref: "#/components/schemas/Room"}}}}
    guest: {content: {application/json: {schema: {$ref: "#/components/schemas/Guest"}}}}
    booking: {content: {application/json: {schema: {$ref: "#/components/schemas/Booking"}}}}
  schemas:
    Room:
      properties:
        id: {type: integer, readOnly: true}
        created_at: {type: string, format: date-time, readOnly: true}
        name: {type: string}
        capacity: {type: integer}
        floor: {type: integer}
        price: {type: number}
        grade: {type: string, enum: [low, medium, high]}
    Guest:
      required: [points]
      properties:
        id: {type: integer, readOnly: true}
        email: {type: string}
        password: {type: string, writeOnly: true}
        points: {type: integer, readOnly: true}
    Booking:
      properties:
        id: {type: integer, readOnly: true}
        room_id: {type: integer}
        guest_id: {type: integer}
        start: {type: string, format: date}
        total: {type: number, readOnly: true}
        status: {type: string, enum: [pending, confirmed, cancelled]}
        extras: {properties: {a: {type: string}, b: {type: string}}}
