// Two tabs on one's own sandboxes: each keeps up with the other, and neither decides what it hasn't shown.
import assert from "node:assert/strict";
import { follow, given, go, inspect, newTab, page, press, see, tour, type, unfold } from "./browser.mjs";

const card = (tab, path) => tab.locator("article", { hasText: "api.test/" + path });

async function decideWrites(other) {
  await Promise.all([card(page, "one"), card(page, "two"), card(other, "two")].map((one) => one.waitFor()));
  await see("1. sku: A, count: 2");
  await see(/waits for another 9 minutes.*denied in 29 minutes/);
  await unfold("Deny", card(other, "two"));
  await type("Reason", "Half a thought", card(other, "two"));

  // The second half of a double tap lands on the next card, as soon as that is there.
  await page.addInitScript(() => addEventListener("DOMContentLoaded", () => {
    const button = document.querySelector("article form button");
    if (!button || !document.querySelector(".notice.good")) return;
    addEventListener("submit", (event) => { window.secondTap = event.defaultPrevented ? "ignored" : "taken"; });
    button.click();
  }));
  await press("Approve", card(page, "one"));
  await see("Approved.");
  assert.equal(await (await page.waitForFunction(() => window.secondTap)).jsonValue(), "ignored");

  await card(other, "three").waitFor();
  await card(other, "one").waitFor({ state: "detached" });
  assert.equal(await other.locator("textarea:focus").inputValue(), "Half a thought");
  await press("Approve", card(other, "three"));
  await other.getByText("Approved.").waitFor();
  assert.equal(await card(other, "two").getByLabel("Reason").inputValue(), "Half a thought");
  await press("Deny", other);
  await see("Nothing is waiting");
}

async function pickChanges(other) {
  await follow("Review the changes", page.locator("article", { hasText: "as dev" }));
  await other.goto(page.url());
  const files = page.getByRole("list", { name: "Changed files" });
  assert.match(await files.innerText(), /old\.txt → new\.txt\s+renamed/);
  assert.match(await files.innerText(), /run\.sh\s+added\s+executable/);
  assert.doesNotMatch(await page.locator(".file", { hasText: "A link replaces" }).innerText(), /\/dev\/null/);
  await unfold("Rename it");
  await page.locator(".commit").getByText("new.txt").waitFor();
  await inspect("changes-pick");
  await press("Untick all");
  assert.equal(await files.getByRole("checkbox", { checked: true }).count(), 0);
  await press("Tick them again");
  await page.getByLabel("Apply part 2 of 2").uncheck();
  await page.getByLabel("Apply run.sh").uncheck();
  await follow("Go to the decision");
  await unfold("Land as a branch");
  await page.getByLabel("Branch").press("Enter");
  await press("Apply to the project");
  await see("run.sh: not ticked");
  await see("long.txt: the parts that weren't ticked");

  await other.getByText("This page is out of date:").waitFor();
  await press("Apply to the project", other);
  await other.getByText("the content of the files has changed").waitFor();
}

async function findRuns() {
  await go("Runs");
  await type("Search", "curl");
  await page.getByLabel("Status").selectOption("Denials");
  await press("Find");
  await see("of 1 match");
  await see("1 denied");
  await inspect("runs-found");
  await page.locator(".runs a").click();
  await follow("Denials");
  await see("Half a thought");
}

async function loseTouch(other) {
  await go("Inbox");
  await other.goto(page.url());
  const cookies = await page.context().cookies();
  await page.context().clearCookies();
  await other.evaluate(() => document.dispatchEvent(new Event("visibilitychange")));
  await other.getByText("You are signed out").waitFor();
  await page.context().addCookies(cookies);
  process.kill(given.serverPID, "SIGINT");
  await see("The server can't be reached");
  assert.equal(await page.getByText("Nothing is waiting").isVisible(), false);
}

await tour(async () => {
  await page.goto(given.link);
  await press("Open Sandpit");
  await see("Waiting writes");
  const other = await newTab();
  await other.goto(page.url());
  await decideWrites(other);
  await pickChanges(other);
  await findRuns();
  await loseTouch(other);
});
