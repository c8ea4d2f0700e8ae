# What sandpit mask does to each field. Edit it and commit it.
#   keep      leave as it is
#   scan      replace only e-mail addresses, cards and the like, and what is known from other fields
#   product   scan, and leave these values in text too
#   row-id    leave plain ids, in text too, and replace other values
#   code      leave repeated codes, and replace other values
#   plain     leave flags, amounts and dates, and replace other values
#   text      leave ordinary words, and replace the rest
#   replace   replace every word and number
# These replace every value as one kind: name, username, email, phone, address, postcode, birth-date,
# birth-date-dmy, card, iban, national-id, ip, secret, coordinate, id.
version: 2
fields:
  people.csv:
    name: name                               # by its name
    email: email                             # by its name
    plan: product                            # by its name
