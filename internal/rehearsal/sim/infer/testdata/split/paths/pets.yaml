post:
  requestBody: {required: true, content: {application/json: {schema: {$ref: ../schemas/pet.json}}}}
  responses: {201: {content: {application/json: {schema: {$ref: ../schemas/pet.json}}}}}
