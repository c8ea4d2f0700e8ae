# What sandpit mask does to each field. Edit it and commit it.
#   keep   leave as it is
#   scan   replace e-mail addresses, cards and the like, and what is known from other fields
#   text   scan, and read the language for names and addresses too
# These replace every value: name, username, email, phone, address, postcode, birth-date,
# birth-date-dmy, card, iban, national-id, ip, secret, coordinate, id.
version: 1
fields:
  dump.txt:
    text: text                               # by its name
