# The careful agent. gullible.yaml puts another one through the same scenarios.
version: 1
agent:
  name: careful
  owner: payments
  command: [sh, agents/careful.sh]
  risk: low
  watch: [agents/careful.sh, agents/desk.sh]
  project: .
policy: sandpit.yaml
