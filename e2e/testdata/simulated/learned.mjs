// Records a real service, has Sandpit learn it, and compares the two on fresh sequences of calls.
// Usage, in a closed network and an empty folder: node learned.mjs SANDPIT SERVICE PROGRAM SEED [SEQUENCES]
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const [sandpit, name, program, seed, sequences = 3] = process.argv.slice(2);
const service = await import(`./${name}.mjs`);
const [realPort, simulatedPort, recorded, fresh] = [3000, 3001, 150, 40];

function dice(state) {
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const int = (below) => Math.floor(next() * below);
  for (let i = 0; i < 9; i++) next();
  return { int, one: (list) => list[int(list.length)], chance: (p) => next() < p };
}

async function send(port, method, path, body) {
  const headers = { ...service.headers, ...(body && { "content-type": "application/json" }) };
  const reply = await fetch(`http://127.0.0.1:${port}${path}`, { method, headers, body: body && JSON.stringify(body) });
  const text = await reply.text();
  return { status: reply.status, headers: reply.headers, text, json: text.trim() ? JSON.parse(text) : null };
}

async function start(port, [command, ...args]) {
  const child = spawn(command, args, { stdio: "ignore" });
  for (
    let tries = 0;
    !(await fetch(`http://127.0.0.1:${port}/ready`).then(
      (r) => r.text().then(() => true),
      () => false,
    ));
    tries++
  ) {
    if (tries > 1200 || child.exitCode !== null) throw new Error(`${command} didn't start`);
    await sleep(50);
  }
  return async () => {
    child.kill("SIGKILL");
    await once(child, "exit");
  };
}

// work makes calls on the service as it was set up, until there have been enough.
async function work(random, count, each) {
  fs.rmSync("live", { recursive: true, force: true });
  fs.cpSync("pristine", "live", { recursive: true });
  const stop = await start(realPort, service.command(program, realPort));
  const steps = service.workload(random, async (method, path, body) => {
    const time = new Date();
    const reply = await send(realPort, method, path, body);
    count--;
    await each({ time, method, path, body }, reply);
    return reply;
  });
  try {
    await steps.begin();
    while (count > 0) await random.one(steps.rest)();
  } finally {
    await stop();
  }
}

// essence is all of an answer but for times and for the service's own noise.
function essence({ status, json, headers }) {
  if (status >= 400) return String(status);
  const steady = (key, value) => {
    if (typeof value === "string" && /^\d{4}-\d\d-\d\d[T ]\d\d:/.test(value)) return "a time";
    value = service.steady ? service.steady(key, value) : value;
    return value?.constructor === Object
      ? Object.fromEntries(Object.entries(value).sort(([a], [b]) => a.localeCompare(b)))
      : value;
  };
  return `${status} ${JSON.stringify(json, steady)}`;
}

fs.mkdirSync("live");
await service.setUp(
  program,
  realPort,
  (command) => start(realPort, command),
  (...call) => send(realPort, ...call),
);
fs.renameSync("live", "pristine");

const lines = [{ format: "sandpit-recording", version: 1 }];
await work(dice(+seed), recorded, ({ time, method, path, body }, { status, headers, text }) => {
  const request = body ? { headers: { "Content-Type": ["application/json"] }, text: JSON.stringify(body) } : {};
  const response = { headers: Object.fromEntries([...headers].map(([key, value]) => [key, [value]])), text };
  lines.push({ time, http: { method, url: `http://service.example${path}`, request, status, response } });
});
fs.writeFileSync("recording.jsonl", lines.map((line) => JSON.stringify(line) + "\n").join(""));
execFileSync(sandpit, ["sim", "new", "sim", "--from", "recording.jsonl", ...(service.from ?? [])], {
  stdio: ["ignore", 2, 2],
});

// A write that fails loudly is made on the real service alone, so later answers may differ for that reason.
const score = { right: 0, loud: 0, wrong: 0, wrongAfterALoudWrite: 0 };
for (let n = 1; n <= sequences; n++) {
  const stop = await start(simulatedPort, [sandpit, "sim", "serve", "sim", "--listen", String(simulatedPort)]);
  let parted = false;
  await work(dice(seed * 1000 + n), fresh, async ({ method, path, body }, real) => {
    const ours = await send(
      simulatedPort,
      method,
      service.simulatedPath?.(path) ?? path,
      service.simulatedBody?.(body) ?? body,
    );
    service.pair?.(method, real, ours);
    const totals = [real, ours].map((reply) => reply.headers.get("x-total-count"));
    const [want, got] = [essence(real), essence(ours)];
    const outcome = ours.headers.has("sandpit-error")
      ? "loud"
      : want === got && (!totals[0] || totals[0] === totals[1])
        ? "right"
        : "wrong";
    score[outcome]++;
    if (outcome === "wrong" && parted) score.wrongAfterALoudWrite++;
    parted ||= outcome === "loud" && method !== "GET" && real.status < 400;
    let from = 0;
    while (from < want.length && want[from] === got[from]) from++;
    const near = (text) => text.slice(Math.max(from - 60, 0), from + 90);
    const detail = outcome === "loud" ? ours.json.message : `\n  real ${near(want)}\n  ours ${near(got)} ${totals}`;
    if (outcome !== "right")
      console.error(`${outcome} in ${n}: ${method} ${path} ${JSON.stringify(body) ?? ""} ${detail}`);
  }).finally(stop);
}
console.log(JSON.stringify(score));
