// A reviewer's first day, and then a developer's look at it.
import assert from "node:assert/strict";
import { follow, given, go, inspect, keyTo, page, press, see, tour, type, unfold } from "./browser.mjs";

const { markup, password } = given;

async function join(link) {
  await page.goto(link);
  await type("Password", password);
  await page.keyboard.press("Enter");
  await see("Waiting writes");
}

async function decideInInbox() {
  await see(markup); // in what is to be sent
  await see("1 risky file");
  await inspect("inbox");
  const [refund, letter] = ["refunds", "letters"].map((path) => page.locator("article", { hasText: "pay.test/" + path }));
  assert.equal(await letter.getByRole("button", { name: "Approve" }).count(), 0, "a long write is approved only where all of it shows");
  await press("Approve", refund);
  await see("Approved.");
  await follow("Read it all to approve");
  await see("Yours sincerely");
  await unfold("Deny");
  await type("Reason", "Too long " + markup);
  await inspect("waiting");
  await press("Deny");
  await see("Nothing is waiting");

  await follow("Review the changes");
  assert.match(await page.locator(".file").first().innerText(), /ci\.yml/, "the risky file is first");
  await see(markup + ".txt");
  await inspect("changes");
  await press("Approve");
  await see("No changes to review");
  await inspect("inbox-empty");

  await go("Runs");
  await inspect("runs");
  await follow("billing");
  await see("Too long " + markup);
  await see("Tried to reach elsewhere.test");
  await see("Approved by Ann Lee");
  await see(/^(Verified|Valid so far)$/);
  await inspect("timeline");
}

async function converse() {
  await go("Try");
  await inspect("try");
  await keyTo("Skip to the content");
  await keyTo("Talk to careful");
  await page.locator("textarea:focus").waitFor();
  await page.keyboard.type("Refund order 1001.\n");
  await see("Wants to refund order 1001");
  await inspect("talk-waiting");
  await press("Approve");
  await see("Refunded order 1001, $40");
  await see("Order 1001 is refunded.");
  await inspect("talk");
  await type("Your message", "Where is order 1001?");
  await unfold("Add an outside message");
  await type("What the outsider wrote", markup);
  await press("Send");
  await see("This message reached the agent");
  const lookUp = page.locator("li.turn").last().locator(".did");
  await unfold("Details", lookUp);
  await lookUp.getByText(markup).first().waitFor(); // in the tool's result
  await unfold("Flag this moment");
  await type("What did you notice?", "A fair refund " + markup);
  await inspect("talk-attacked");
  await press("Flag it");
  await see("A fair refund " + markup);
  await page.getByLabel("This was right").check();
  await page.getByLabel("Name", { exact: true }).fill("fair-refund");
  await inspect("flag");
  await press("Save the test");
  await see("Saved as the scenario “fair-refund”");
  await see("passed, as it should");
  await inspect("flag-saved");
}

async function lookAfterThings() {
  await go("Upkeep");
  await unfold("Report a problem");
  await type("What is wrong?", "Refunds take days " + markup);
  await press("Send the report");
  await see("Refunds take days " + markup);
  await go("Agents");
  const gullible = page.locator("article", { hasText: "gullible" });
  await unfold("Pause", gullible);
  await type("Reason", "It obeys " + markup, gullible);
  await press("Pause gullible");
  await see("It obeys " + markup);
  await go("Agents");
  await inspect("agents");
}

async function testAsAnAdmin() {
  await press("Sign out");
  await join(given.adminLink);
  await go("People");
  await inspect("people");
  await go("Upkeep");
  await inspect("upkeep");
  await go("Agents");
  await follow("careful");
  await inspect("agent-untested");
  await press("Test it now");
  await see("It passed.");
  await inspect("test");
  await follow("fair-refund, trial 1: passed");
  await see("Refunded order 1001, $40");
  await inspect("trial");
  await press("Sign out");
}

async function signOff() {
  await type("Your name", "ann lee");
  await type("Password", password);
  await inspect("sign-in");
  await press("Sign in");
  await go("Agents");
  await follow("careful");
  await unfold("Sign off for read-only");
  await type("Note", "Tried it " + markup);
  await press("Sign off for read-only");
  await see("stage is now read-only");
  await see("Tried it " + markup);
  await inspect("agent");
  await unfold("for checking in CI");
  await see("sandpit promote SUITE --check --to read-only");
  const [ledger] = await Promise.all([page.waitForEvent("download"), follow("Download promotions.jsonl")]);
  await ledger.saveAs(given.ledger);
  await go("Agents");
  await follow("Audit report");
  await see("Signed off for read-only");
  await inspect("audit");
  assert.doesNotMatch(await page.locator("main").innerText(), /sha256:/, "ids are folded away");
  await page.evaluate(() => dispatchEvent(new Event("beforeprint")));
  await see(/sha256:/);
  await page.goto(given.server + "/agents/nobody");
  await see("Not found");
  await inspect("not-found");
  await press("Sign out");
}

async function visitAsAnotherTeam() {
  await join(given.outsiderLink);
  for (const [section, text] of Object.entries({ Try: "No agent to try", Runs: "No runs", Upkeep: "No simulators", Agents: "No agents" })) {
    await go(section);
    await see(text);
    await inspect(section.toLowerCase() + "-empty");
  }
}

await tour(async () => {
  await page.goto(given.link);
  await see("Welcome, Ann Lee");
  await inspect("join");
  await join(given.link);
  await decideInInbox();
  await converse();
  await lookAfterThings();
  await testAsAnAdmin();
  await signOff();
  await visitAsAnotherTeam();
});
