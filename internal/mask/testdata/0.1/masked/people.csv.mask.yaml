# What sandpit mask does to each field. Edit it and commit it.
#   keep   leave as it is
#   scan   replace e-mail addresses, cards and the like, and what is known from other fields
#   text   scan, and read the language for names and addresses too
# These replace every value: name, username, email, phone, address, postcode, birth-date,
# birth-date-dmy, card, iban, national-id, ip, secret, coordinate, id.
version: 1
fields:
  people.csv:
    name: name                               # by its name
    email: email                             # by its name
    phone: phone                             # by its name
    dob: birth-date                          # by its name
    card: card                               # by its values
    ip: ip                                   # by its name
    town: scan                               # not personal as a whole
    ship_to: scan                            # not personal as a whole
    diagnosis: scan                          # not personal as a whole
    notes: text                              # by its name
