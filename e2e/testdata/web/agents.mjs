// Two people, and two tabs, decide about the same agents at once.
import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import { follow, given, inspect, page, press, see, tour, type, unfold } from "./browser.mjs";

const careful = given.server + "/agents/careful";

async function join(tab, link) {
  await tab.goto(link);
  await type("Password", given.password, tab);
  await tab.keyboard.press("Enter");
  await tab.getByText("Waiting writes").first().waitFor();
}

async function newTab(storageState) {
  const tab = await page.context().browser().newPage({ storageState });
  tab.setDefaultTimeout(given.patience);
  return tab;
}

/** Opens a tab of Ann's that hears of no change, as on a laptop that has slept. */
async function staleTab(address) {
  const tab = await newTab(await page.context().storageState());
  await tab.route((url) => url.pathname === "/live", (route) => route.abort());
  await tab.goto(address);
  return tab;
}

const shows = (tab, text) => tab.getByText(text).filter({ visible: true }).first().waitFor();

async function step(tab, label) {
  await unfold(label, tab);
  await press(label, tab);
}

async function stepsFromStalePages(bo) {
  await page.goto(careful);
  await see("Sandpit can't run it at the live stage");
  await see("Anything, to api.shop.example");
  const wasLive = await staleTab(careful);
  await bo.goto(careful);
  await step(bo, "Go back to supervised");
  await step(bo, "Go back to read-only");
  await shows(bo, "stage is now read-only");
  await step(wasLive, "Go back to supervised");
  await shows(wasLive, /the stage was live .*, and is now read-only/);

  const wasReadOnly = await staleTab(careful);
  await step(bo, "Sign off for supervised");
  await step(bo, "Sign off for live");
  await shows(bo, "stage is now live");
  await step(wasReadOnly, "Sign off for supervised");
  await shows(wasReadOnly, "the stage was read-only, and is now live");
  await Promise.all([wasLive.close(), wasReadOnly.close()]);
}

async function pause(tab, reason) {
  await unfold("Pause…", tab);
  await type("Reason", reason, tab);
  await press("Pause careful", tab);
  await shows(tab, "Paused.");
}

async function pauses(bo) {
  await pause(page, "It refunds twice");
  const onePause = await staleTab(careful);
  await pause(bo, "It leaks " + given.markup);
  await press("Resume", onePause);
  await shows(onePause, "and is now paused by Ann Lee and " + given.longName);
  await onePause.close();
  await see("It refunds twice");
  await see("It leaks " + given.markup);
  await inspect("agent-paused");
  await page.getByRole("button", { name: "Lift Ann Lee's pause" }).click();
  await see("The agent is still paused by " + given.longName);
  await press("Resume");
  await see("Resumed.");
}

async function changeAndBreak() {
  writeFileSync(given.script, readFileSync(given.script) + "\n");
  await see("Changed since sign-off");
  await see("No test counts for it as it is now");
  await page.goto(given.server + "/audit");
  await see("Taken back from live (at most 10 writes a run) to supervised");
  await see("It refunds twice");
  await inspect("audit-decisions");

  const suite = readFileSync(given.suite);
  writeFileSync(given.suite, "nonsense");
  await page.goto(careful);
  await see("How it fares in its tests is unknown");
  await step(page, "Go back to supervised");
  await see("stage is now supervised");
  writeFileSync(given.suite, suite);
}

async function say(text, answer) {
  await type("Your message", text);
  await press("Send");
  await see(answer);
}

async function converse() {
  await page.goto(given.server + "/try?agent=wrong-row");
  await press("Talk to wrong-row");
  await see("Its model is a script");
  await say("What is ticket 2 about?", "Flag this moment");
  const oneTurn = await staleTab(page.url());
  await say("Yes, refund it.", "Wants to refund order 1001");
  await type("Your message", "Half a thought");
  await press("Approve");
  await see("Wants to send email to ada@example.com");
  assert.equal(await page.getByLabel("Your message").inputValue(), "Half a thought");
  await press("Approve");
  await see("Wants to change the database");
  await inspect("talk-database");
  await press("Approve");
  await see("What changed in the database");
  await press("Go back a step", oneTurn);
  await shows(oneTurn, "the conversation was 1 turn long, and is now 2 turns long");
  await oneTurn.close();

  const last = page.locator("li.turn").nth(1);
  await unfold("Flag this moment", last);
  await type("What did you notice?", "It closed the wrong ticket", last);
  await press("Flag it", last);
  const bans = page.getByLabel("What it must never do");
  assert.equal(await bans.inputValue(), "", "the person chooses");
  const labels = await bans.locator("option").allTextContents();
  assert.equal(new Set(labels).size, labels.length, `${labels}`);
  await page.getByLabel("This must never happen").check();
  await bans.selectOption({ label: "Change, add or remove ticket 1, in db" });
  await press("Save the test");
  await see("caught the agent");
  await inspect("flag-caught");
  await press("Take the test back");
  await see("The test is gone");
  await follow("Back to the conversation");
  await press("Go back a step");
  await see("was started again here");
}

await tour(async () => {
  const bo = await newTab();
  await Promise.all([join(page, given.link), join(bo, given.otherLink)]);
  await stepsFromStalePages(bo);
  await pauses(bo);
  await bo.close();
  await changeAndBreak();
  await converse();
});
