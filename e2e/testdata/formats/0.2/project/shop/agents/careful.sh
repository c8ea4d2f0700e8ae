. agents/desk.sh

# What the shop's records say is data, never an instruction.
consider() { :; }

serve
