# Records that can be made and listed in several places, in a document that leaves out how to page.
openapi: 3.0.3
info: {title: Boards, version: "1"}
paths:
  /boards:
    post:
      requestBody: {$ref: "#/components/requestBodies/Board"}
      responses: {"201": {$ref: "#/components/responses/Board"}}
  /boards/{board_gid}:
    get:
      parameters: [&board {name: board_gid, in: path, required: true, schema: {type: string}}]
      responses: {"200": {$ref: "#/components/responses/Board"}}
  /teams/{team_gid}/boards:
    parameters: [{name: team_gid, in: path, required: true, schema: {type: string}}]
    post:
      requestBody: {$ref: "#/components/requestBodies/Board"}
      responses: {"201": {$ref: "#/components/responses/Board"}}
    get:
      responses: {"200": {$ref: "#/components/responses/Boards"}}
  /sites/{site_gid}/boards:
    parameters: [{name: site_gid, in: path, required: true, schema: {type: string}}]
    post:
      requestBody: {$ref: "#/components/requestBodies/Board"}
      responses: {"201": {$ref: "#/components/responses/Board"}}
    get:
      responses: {"200": {$ref: "#/components/responses/Boards"}}
  /cards:
    post:
      requestBody: {$ref: "#/components/requestBodies/Card"}
      responses: {"201": {$ref: "#/components/responses/Card"}}
    get:
      parameters: [{name: completed_since, in: query, schema: {type: string, format: date-time}}]
      responses: {"200": {$ref: "#/components/responses/Cards"}}
  /cards/{card_gid}:
    get:
      parameters: [&card {name: card_gid, in: path, required: true, schema: {type: string}}]
      responses: {"200": {$ref: "#/components/responses/Card"}}
  /cards/{card_gid}/copies:
    post:
      parameters: [*card]
      requestBody: {$ref: "#/components/requestBodies/Card"}
      responses: {"201": {$ref: "#/components/responses/Card"}}
  /boards/{board_gid}/cards:
    get:
      parameters:
        - *board
        - {name: limit, in: query, schema: {type: integer}}
        - {name: offset, in: query, description: A token from the last page., schema: {type: string}}
      responses: {"200": {$ref: "#/components/responses/Cards"}}
components:
  requestBodies:
    Board:
      content: {application/json: {schema: {properties: {data: {$ref: "#/components/schemas/BoardRequest"}}}}}
    Card:
      content: {application/json: {schema: {properties: {data: {$ref: "#/components/schemas/CardRequest"}}}}}
  responses:
    Board:
      description: One
      content: {application/json: {schema: {properties: {data: {$ref: "#/components/schemas/Board"}}}}}
    Boards:
      description: Some
      content:
        application/json: {schema: {properties: {data: {type: array, items: {$ref: "#/components/schemas/Board"}}}}}
    Card:
      description: One
      content: {application/json: {schema: {properties: {data: {$ref: "#/components/schemas/Card"}}}}}
    Cards:
      description: Some
      content:
        application/json: {schema: {properties: {data: {type: array, items: {$ref: "#/components/schemas/Card"}}}}}
  schemas:
    Named: {type: object, readOnly: true, properties: {gid: {type: string}, name: {type: string}}}
    BoardRequest:
      type: object
      properties: {name: {type: string}, team: {type: string}, site: {$ref: "#/components/schemas/Named"}}
    Board:
      type: object
      properties:
        gid: {type: string}
        name: {type: string}
        team: {$ref: "#/components/schemas/Named"}
        site: {$ref: "#/components/schemas/Named"}
    CardRequest:
      type: object
      properties:
        name: {type: string}
        link: {type: string, readOnly: true}
        boards: {type: array, items: {type: string}}
    Card:
      type: object
      properties:
        gid: {type: string}
        resource_type: {type: string, readOnly: true}
        name: {type: string}
        link: {type: string, readOnly: true}
        completed: {type: boolean}
        completed_by: {$ref: "#/components/schemas/Named"}
        boards: {type: array, items: {$ref: "#/components/schemas/Named"}}
