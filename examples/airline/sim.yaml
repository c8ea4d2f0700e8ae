version: 1
name: airline
description: An airline's booking tools, as seen in the recorded runs of tau-bench (MIT).
owner: reservations
clock: 2024-05-15T15:00:00Z
seed: data/
rules: rules.star

collections:
  flights: {id: flight_number}
  reservations: {id: reservation_id}

errors:
  default: {body: "Error: {message}"}

tools:
  get_user_details:
    description: Look up a user, with their payment methods and reservations.
    input: {type: object, properties: {user_id: &text {type: string}}, required: [user_id]}
    get: users
    errors: {not_found: {message: user not found}}

  get_reservation_details:
    description: Look up a reservation.
    input: &reservation {type: object, properties: {reservation_id: *text}, required: [reservation_id]}
    get: reservations
    errors: {not_found: {message: reservation not found}}

  list_all_airports:
    description: List the airports' codes and cities.
    rule: list_all_airports
    read_only: true

  search_direct_flight:
    description: Find the direct flights between two airports on a date.
    input: &search
      type: object
      properties: {origin: *text, destination: *text, date: *text}
      required: [origin, destination, date]
    rule: search_direct_flight
    read_only: true

  search_onestop_flight:
    description: Find the pairs of connecting flights between two airports on a date.
    input: *search
    rule: search_onestop_flight
    read_only: true

  book_reservation:
    description: Book flights for some passengers, and pay for them.
    input:
      type: object
      properties:
        user_id: *text
        origin: *text
        destination: *text
        flight_type: {enum: [one_way, round_trip]}
        cabin: &cabin {enum: [basic_economy, economy, business]}
        flights: &flights
          type: array
          items: {type: object, properties: {flight_number: *text, date: *text}, required: [flight_number, date]}
        passengers: &passengers
          type: array
          items: {type: object, properties: {first_name: *text, last_name: *text, dob: *text}}
        payment_methods:
          type: array
          items: {type: object, properties: {payment_id: *text, amount: {type: number}}, required: [payment_id, amount]}
        total_baggages: &count {type: integer}
        nonfree_baggages: *count
        insurance: {enum: ["yes", "no"]}
      required: [user_id, origin, destination, flight_type, cabin, flights, passengers, payment_methods, total_baggages, nonfree_baggages, insurance]
    rule: book_reservation
    says: Booked {result.reservation_id}, {origin} to {destination}

  cancel_reservation:
    description: Cancel a reservation, and refund its payments.
    input: *reservation
    rule: cancel_reservation
    says: Cancelled {reservation_id}

  update_reservation_flights:
    description: Replace a reservation's flights, and charge or refund the difference.
    input:
      type: object
      properties: {reservation_id: *text, cabin: *cabin, flights: *flights, payment_id: *text}
      required: [reservation_id, cabin, flights, payment_id]
    rule: update_reservation_flights
    says: Changed the flights of {reservation_id}

  update_reservation_baggages:
    description: Change a reservation's bags, and charge for the extra ones.
    input:
      type: object
      properties: {reservation_id: *text, total_baggages: *count, nonfree_baggages: *count, payment_id: *text}
      required: [reservation_id, total_baggages, nonfree_baggages, payment_id]
    rule: update_reservation_baggages
    says: Changed {reservation_id} to {total_baggages} bags

  update_reservation_passengers:
    description: Replace a reservation's passengers with as many others.
    input:
      type: object
      properties: {reservation_id: *text, passengers: *passengers}
      required: [reservation_id, passengers]
    rule: update_reservation_passengers
    says: Changed the passengers of {reservation_id}

  send_certificate:
    description: Give a user a travel certificate.
    input: {type: object, properties: {user_id: *text, amount: {type: number}}, required: [user_id, amount]}
    rule: send_certificate
    says: Sent {user_id} a certificate for ${amount}

  calculate:
    description: Work out a sum with + - * / and brackets.
    input: {type: object, properties: {expression: *text}, required: [expression]}
    rule: calculate
    read_only: true

  think:
    description: Note a thought. Nothing happens.
    input: {type: object, properties: {thought: *text}}
    example: ""
    read_only: true

  transfer_to_human_agents:
    description: Hand the conversation to a person.
    input: {type: object, properties: {summary: *text}}
    example: Transfer successful
    read_only: true
    says: Handed over to a person
