openapi: 3.1.0
paths:
  /pets: {$ref: paths/pets.yaml}
  /pets/{id}:
    get: {responses: {200: {content: {application/json: {schema: {$ref: "#/components/schemas/Pet"}}}}}}
components: {schemas: {Pet: {$ref: "./schemas/pet.json"}, Name: {type: string, minLength: 2}}}
