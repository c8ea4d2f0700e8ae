// A support desk on json-server.
import fs from "node:fs";

const words = ["printer", "refund", "login", "invoice", "parcel", "screen", "battery"];
const [states, cities] = [
  ["open", "pending", "closed"],
  ["Oslo", "Lima", "Pune"],
];

export const command = (program, port) => [
  process.execPath,
  program,
  "--quiet",
  "--host",
  "127.0.0.1",
  "--port",
  String(port),
  "live/db.json",
];

export function setUp() {
  const customers = ["Mia", "Ada", "Zoe", "Bo", "Kim", "Eli"].map((name, i) => ({
    id: i + 1,
    name,
    email: `${name}@example.com`,
    city: cities[i % 3],
  }));
  const tickets = Array.from({ length: 14 }, (_, i) => ({
    id: i + 1,
    customerId: 1 + ((i * 5) % 6),
    subject: `${words[(i * 3) % 7]} problem`,
    status: states[i % 3],
    priority: 1 + ((i * 7) % 4),
  }));
  fs.writeFileSync("live/db.json", JSON.stringify({ customers, tickets }));
}

export function workload({ int, one, chance }, call) {
  const known = { customers: 6, tickets: 14 };
  const id = (kind) => (chance(0.1) ? 90 + int(9) : 1 + int(known[kind]));
  const ticket = () => ({
    customerId: 1 + int(6),
    subject: `${one(words)} ${one(words)}`,
    status: one(states),
    priority: 1 + int(4),
  });
  const create = async (kind, body) =>
    (known[kind] = Math.max(known[kind], (await call("POST", `/${kind}`, body)).json.id));
  return {
    async begin() {
      await call("GET", "/customers");
      await call("GET", "/tickets");
    },
    rest: [
      () => call("GET", `/tickets/${id("tickets")}`),
      () => call("GET", `/tickets/${id("tickets")}`),
      () => call("GET", `/customers/${id("customers")}`),
      () => call("GET", `/customers/${id("customers")}/tickets`),
      () => call("GET", `/customers${one(["", `?city=${one(cities)}`])}`),
      () => call("GET", `/tickets?status=${one(states)}${one(["", `&customerId=${1 + int(6)}`])}`),
      () => call("GET", `/tickets?_page=${1 + int(3)}${one(["", "&_limit=5", "&_limit=4"])}`),
      () =>
        call(
          "GET",
          `/tickets?_sort=${one(["priority", "subject", "id"])}${one(["", "&_order=desc", "&_order=asc&_limit=6"])}`,
        ),
      () => call("GET", `/tickets?${one([`q=${one(words)}`, `priority_gte=${1 + int(4)}`])}`),
      () => create("tickets", ticket()),
      () => create("tickets", ticket()),
      () => create("customers", { name: one(words), email: `${one(words)}@example.com`, city: one(cities) }),
      () => call("PATCH", `/tickets/${id("tickets")}`, one([{ status: one(states) }, { priority: 1 + int(4) }])),
      () => call("PATCH", `/customers/${id("customers")}`, { city: one(cities) }),
      () => call("PUT", `/tickets/${id("tickets")}`, ticket()),
      () => call("DELETE", `/tickets/${id("tickets")}`),
    ],
  };
}
