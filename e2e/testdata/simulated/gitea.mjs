// An issue tracker on Gitea. An older repository has issues too, so that ids and numbers differ.
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";

const words = ["printer", "refund", "login", "invoice", "parcel", "screen", "battery"];
const repo = "/api/v1/repos/ada/shop";
const options = ["--config", path.resolve("live/app.ini"), "--work-path", path.resolve("live")];

export const headers = {};
export const from = process.env.DOCUMENT ? ["--from", process.env.DOCUMENT] : [];
export const command = (program) => [program, ...options, "web"];

// Gitea shows more or less of a user from one route to the next.
export const steady = (key, value) => value?.login ?? value;

export async function setUp(program, port, start, call) {
  fs.writeFileSync(
    "live/app.ini",
    `I_AM_BEING_UNSAFE_RUNNING_AS_ROOT = true
[server]\nHTTP_ADDR = 127.0.0.1\nHTTP_PORT = ${port}
ROOT_URL = http://service.example/\nDISABLE_SSH = true\nOFFLINE_MODE = true
[database]\nDB_TYPE = sqlite3\nPATH = ${path.resolve("live/gitea.db")}\nSQLITE_JOURNAL_MODE = WAL
[security]\nINSTALL_LOCK = true\n[cron]\nENABLED = false
[indexer]\nISSUE_INDEXER_TYPE = db\n[queue]\nTYPE = channel\n`,
  );
  const gitea = (...args) =>
    execFileSync(program, [...options, ...args], { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });
  gitea("migrate");
  const made = gitea(
    ..."admin user create --username ada --password made-up-word --email ada@example.com --access-token".split(" "),
  );
  headers.authorization = `token ${made.match(/[0-9a-f]{40}/)[0]}`;
  const stop = await start(command(program));
  for (const name of ["older", "shop"]) {
    await call("POST", "/api/v1/user/repos", { name });
    for (const word of words.slice(0, 3))
      await call("POST", `/api/v1/repos/ada/${name}/issues`, { title: `${word} is broken` });
  }
  for (const name of ["urgent", "bug"]) await call("POST", `${repo}/labels`, { name, color: "#ee0701" });
  await stop();
}

export function workload({ int, one, chance }, call) {
  const [labels, comments] = [[1, 2], []];
  let issues = 3;
  const issue = () => `${repo}/issues/${chance(0.08) ? 90 + int(9) : 1 + int(issues)}`;
  const existing = () => `${repo}/issues/${1 + int(issues)}`;
  const text = () => `${one(words)} ${one(words)}`;
  const create = async () => {
    const body = { title: text(), ...(chance(0.5) && { body: text() }), ...(chance(0.3) && { labels: [one(labels)] }) };
    issues = (await call("POST", `${repo}/issues`, body)).json.number;
  };
  const comment = async () => comments.push((await call("POST", `${existing()}/comments`, { body: text() })).json.id);
  return {
    async begin() {
      await call("GET", `${repo}/issues?state=all`);
      await call("GET", `${repo}/labels`);
    },
    rest: [
      create,
      create,
      comment,
      comment,
      () => call("GET", issue()),
      () => call("GET", issue()),
      () => call("GET", `${repo}/issues${one(["", "?state=closed", "?state=open", "?state=all"])}`),
      () => call("GET", `${repo}/issues?state=all&limit=${2 + int(3)}&page=${1 + int(3)}`),
      () => call("GET", `${repo}/issues?labels=${one(["bug", "urgent"])}`),
      () => call("PATCH", issue(), { state: one(["closed", "closed", "open"]) }),
      () => call("PATCH", existing(), one([{ title: text() }, { body: text() }])),
      () => call("GET", `${existing()}/comments`),
      () => comments.length && call("PATCH", `${repo}/issues/comments/${one(comments)}`, { body: text() }),
      () => call("POST", `${existing()}/labels`, { labels: [one(labels)] }),
      async () =>
        labels.push(
          (
            await call("POST", `${repo}/labels`, {
              name: `${one(words)}-${labels.length}`,
              color: one(["#00aabb", "#112233"]),
            })
          ).json.id,
        ),
      () => call("GET", `${repo}/labels`),
      () =>
        one([
          () => call("POST", `${repo}/issues`, { body: text() }),
          () => call("POST", `${existing()}/comments`, { body: "" }),
        ])(),
    ],
  };
}
