// Everyday operations under four vendors' own SDKs, at their real addresses, with made-up keys.
const assert = require("node:assert/strict");
const { createRequire } = require("node:module");
const load = createRequire(process.argv[2] + "/");

const failure = (promise) =>
  promise.then(
    (got) => assert.fail(`no error, but ${JSON.stringify(got)}`),
    (error) => error,
  );
const collect = async (items) => {
  const all = [];
  for await (const item of items) assert.ok(all.push(item) < 100);
  return all;
};

const stripe = load("stripe")("sk_test_made_up", { maxNetworkRetries: 0 });
const github = new (load("@octokit/rest").Octokit)({
  auth: "made-up",
  log: { error() {}, warn() {}, info() {}, debug() {} },
});
const twilio = load("twilio")("AC" + "1".repeat(32), "made-up");
const slack = new (load("@slack/web-api").WebClient)("xoxb-made-up", {
  retryConfig: { retries: 0 },
  logLevel: "error",
});
const repo = { owner: "acme", repo: "shop" };
const made = { customers: [], issues: [], messages: [], channels: [] };

require("./checks.cjs")({
  async "stripe create"() {
    for (let n = 0; n < 5; n++) {
      made.customers.push(
        await stripe.customers.create({ email: `c${n}@example.com`, name: `C ${n}`, metadata: { order: "7" } }),
      );
    }
    assert.equal(new Set(made.customers.map((c) => c.id)).size, 5);
    assert.deepEqual({ ...made.customers[0].metadata }, { order: "7" });
    const intent = await stripe.paymentIntents.create({
      amount: 1200,
      currency: "eur",
      customer: made.customers[0].id,
    });
    assert.deepEqual(
      [intent.status, intent.amount, intent.customer],
      ["requires_payment_method", 1200, made.customers[0].id],
    );
  },
  async "stripe get"() {
    const got = await stripe.customers.retrieve(made.customers[1].id);
    assert.deepEqual([got.object, got.email, got.deleted], ["customer", "c1@example.com", undefined]);
  },
  async "stripe paginate"() {
    const all = await collect(stripe.customers.list({ limit: 2 }));
    assert.deepEqual(
      all.map((c) => c.id),
      made.customers.map((c) => c.id).reverse(),
    );
  },
  async "stripe filter"() {
    assert.deepEqual(
      (await stripe.customers.list({ email: "c3@example.com" })).data.map((c) => c.name),
      ["C 3"],
    );
    assert.equal((await stripe.customers.list({ created: { gte: made.customers[3].created } })).data.length, 2);
  },
  async "stripe update"() {
    await stripe.customers.update(made.customers[0].id, { name: "Ada", metadata: { tier: "gold" } });
    const got = await stripe.customers.update(made.customers[0].id, { metadata: { order: "" } });
    assert.deepEqual([got.name, got.email, { ...got.metadata }], ["Ada", "c0@example.com", { tier: "gold" }]);
  },
  async "stripe 404"() {
    const error = await failure(stripe.customers.retrieve("cus_missing"));
    assert.deepEqual([error.statusCode, error.type], [404, "StripeInvalidRequestError"]);
  },

  async "github create"() {
    for (let n = 1; n <= 5; n++) {
      made.issues.push(
        (await github.issues.create({ ...repo, title: `Issue ${n}`, labels: n % 2 ? ["bug"] : [] })).data,
      );
    }
    assert.deepEqual(
      made.issues.map((i) => i.number),
      [1, 2, 3, 4, 5],
    );
    assert.deepEqual(
      [made.issues[0].state, made.issues[0].labels[0].name, made.issues[0].pull_request],
      ["open", "bug", undefined],
    );
    assert.equal((await github.issues.create({ ...repo, repo: "other", title: "Elsewhere" })).data.number, 1);
  },
  async "github get"() {
    await github.issues.createComment({ ...repo, issue_number: 2, body: "Seen" });
    const { data } = await github.issues.get({ ...repo, issue_number: 2 });
    assert.deepEqual(
      [data.title, data.comments, data.html_url],
      ["Issue 2", 1, "https://github.com/acme/shop/issues/2"],
    );
  },
  async "github paginate"() {
    const all = await github.paginate(github.issues.listForRepo, { ...repo, per_page: 2 });
    assert.deepEqual(
      all.map((i) => i.number),
      [5, 4, 3, 2, 1],
    );
  },
  async "github update"() {
    const { data } = await github.issues.update({ ...repo, issue_number: 3, state: "closed" });
    assert.deepEqual([data.state, data.title, typeof data.closed_at], ["closed", "Issue 3", "string"]);
  },
  async "github filter"() {
    const numbers = async (filter) =>
      (await github.issues.listForRepo({ ...repo, ...filter })).data.map((i) => i.number);
    assert.deepEqual(await numbers({}), [5, 4, 2, 1]);
    assert.deepEqual(await numbers({ state: "closed" }), [3]);
    assert.deepEqual(await numbers({ state: "all", labels: "bug", direction: "asc" }), [1, 3, 5]);
  },
  async "github 404"() {
    assert.equal((await failure(github.issues.get({ ...repo, issue_number: 42 }))).status, 404);
  },

  async "twilio create"() {
    for (let n = 0; n < 5; n++) {
      made.messages.push(
        await twilio.messages.create({ to: `+1555000000${n % 2}`, from: "+15550009999", body: `Text ${n}` }),
      );
    }
    assert.equal(new Set(made.messages.map((m) => m.sid)).size, 5);
    assert.match(made.messages[0].sid, /^SM[0-9a-f]{32}$/);
    assert.deepEqual([made.messages[0].status, made.messages[0].dateCreated.getUTCFullYear()], ["queued", 2026]);
  },
  async "twilio get"() {
    const got = await twilio.messages(made.messages[1].sid).fetch();
    assert.deepEqual([got.body, got.to, got.accountSid], ["Text 1", "+15550000001", twilio.accountSid]);
  },
  async "twilio paginate"() {
    const all = await twilio.messages.list({ pageSize: 2 });
    assert.deepEqual(
      all.map((m) => m.sid),
      made.messages.map((m) => m.sid).reverse(),
    );
  },
  async "twilio filter"() {
    assert.deepEqual(
      (await twilio.messages.list({ to: "+15550000001", pageSize: 1 })).map((m) => m.body),
      ["Text 3", "Text 1"],
    );
  },
  async "twilio update"() {
    await twilio.messages(made.messages[0].sid).update({ body: "" });
    const got = await twilio.messages(made.messages[0].sid).fetch();
    assert.deepEqual([got.body, got.from], ["", "+15550009999"]);
  },
  async "twilio 404"() {
    assert.equal((await failure(twilio.messages("SM" + "f".repeat(32)).fetch())).status, 404);
  },

  async "slack create"() {
    for (let n = 0; n < 5; n++) made.channels.push((await slack.conversations.create({ name: `room-${n}` })).channel);
    assert.equal(new Set(made.channels.map((c) => c.id)).size, 5);
    assert.equal((await failure(slack.conversations.create({ name: "room-0" }))).data.error, "name_taken");
    for (const text of ["one", "two"]) await slack.chat.postMessage({ channel: made.channels[0].id, text });
  },
  async "slack get"() {
    const { channel } = await slack.conversations.info({ channel: made.channels[1].id });
    assert.deepEqual([channel.name, channel.is_archived, channel.is_channel], ["room-1", false, true]);
    const texts = async (n) =>
      (await slack.conversations.history({ channel: made.channels[n].id })).messages.map((m) => m.text);
    assert.deepEqual([await texts(0), await texts(1)], [["two", "one"], []]);
  },
  async "slack paginate"() {
    const pages = await collect(slack.paginate("conversations.list", { limit: 2 }));
    assert.deepEqual(
      pages.map((page) => page.channels.map((c) => c.name.slice(5)).join("")),
      ["01", "23", "4"],
    );
  },
  async "slack filter"() {
    await slack.conversations.archive({ channel: made.channels[2].id });
    const { channels } = await slack.conversations.list({ exclude_archived: true, types: "public_channel" });
    assert.deepEqual(
      channels.map((c) => c.name),
      ["room-0", "room-1", "room-3", "room-4"],
    );
  },
  async "slack update"() {
    await slack.conversations.rename({ channel: made.channels[3].id, name: "renamed" });
    await slack.conversations.setTopic({ channel: made.channels[3].id, topic: "Plans" });
    const { channel } = await slack.conversations.info({ channel: made.channels[3].id });
    assert.deepEqual([channel.name, channel.topic.value], ["renamed", "Plans"]);
  },
  async "slack 404"() {
    assert.equal((await failure(slack.conversations.info({ channel: "C99999999" }))).data.error, "channel_not_found");
  },
});
