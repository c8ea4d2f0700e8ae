// What the scripts beside this one share: Chromium, and the checks that every page must pass.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

export const given = JSON.parse(process.argv[2]);
const require = createRequire(given.modules + "/");
const axe = readFileSync(require.resolve("axe-core/axe.min.js"), "utf8");

// Playwright turns Chromium's own sandbox off unless it is asked for, and root can't have it.
const browser = await require("playwright-core").chromium.launch({
  executablePath: given.chromium,
  chromiumSandbox: process.getuid() !== 0,
  args: ["--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-component-update", "--disable-sync"],
});
const wide = { width: 1280, height: 800 }, narrow = { width: 390, height: 800 };
const context = await browser.newContext({ viewport: wide });
context.setDefaultTimeout(given.patience);
/** Another tab of the same person. */
export const newTab = () => context.newPage();
export const page = await newTab();

const problems = [];
/** Every address that was visited or offered, with its method. */
const addresses = new Set();
page.on("pageerror", (error) => problems.push(`${page.url()}: ${error}`));
page.on("console", (message) => /Content Security Policy/.test(message.text()) && problems.push(`${page.url()}: ${message.text()}`));
page.on("request", (request) => {
  const url = new URL(request.url());
  if (url.origin !== given.server && url.protocol !== "file:") problems.push(`it fetched ${url}`);
  addresses.add(`${request.method()} ${url.pathname}`);
});

export const see = (text) => page.getByText(text).filter({ visible: true }).first().waitFor();
export const press = (name, within = page) => within.getByRole("button", { name, exact: true }).first().click();
export const follow = (name, within = page) => within.getByRole("link", { name }).first().click();
export const go = (name) => follow(name, page.getByRole("navigation", { name: "Main" }));
export const unfold = (text, within = page) => within.locator("summary", { hasText: text }).first().click();
export const type = (label, text, within = page) => within.getByLabel(label).filter({ visible: true }).first().fill(text);

/** Tabs to a control, and presses Enter. */
export async function keyTo(name) {
  for (let tabs = 0; await page.evaluate(() => document.activeElement.textContent) !== name; tabs++) {
    assert.ok(tabs < 30, `the keyboard doesn't reach ${name}`);
    await page.keyboard.press("Tab");
  }
  await page.keyboard.press("Enter");
}

async function violations(options) {
  const found = await page.evaluate((options) => window.axe.run(document, { resultTypes: ["violations"], ...options }), options);
  return found.violations.filter((v) => ["serious", "critical"].includes(v.impact)).map((v) => `${v.id} at ${v.nodes[0].html}`);
}

/** Makes the window as tall as the page, so that the bars which are fixed to its edges cover nothing. */
async function screenshot(path) {
  const size = page.viewportSize();
  await page.setViewportSize({ ...size, height: Math.min(await page.evaluate(() => document.documentElement.scrollHeight), 3000) });
  await page.screenshot({ path });
  await page.setViewportSize(size);
}

/** Checks the page as it is now: light, dark and narrow. With a folder for them, it takes screenshots. */
export async function inspect(name) {
  const shoot = (look) => given.screenshots && screenshot(`${given.screenshots}/${name}-${look}.png`);
  const note = (look, found) => problems.push(...found.map((problem) => `${name}, ${look}: ${problem}`));
  await page.waitForLoadState();
  await page.evaluate(() => scrollTo(0, 0));
  await page.waitForFunction(() => !document.querySelector("[data-from][aria-busy]"));
  const seen = await page.evaluate(() => ({
    injected: document.querySelectorAll(".injected").length,
    offered: [...document.querySelectorAll("a[href^='/'], form, [data-from]")].map((e) =>
      e.tagName === "FORM" ? `${e.method.toUpperCase()} ${e.getAttribute("action")}` : "GET " + (e.dataset.from ?? e.pathname)),
  }));
  seen.offered.forEach((address) => addresses.add(address));
  note("any", seen.injected ? ["an agent's markup became an element"] : []);

  await page.evaluate(axe);
  note("light", await violations({}));
  await shoot("wide");
  await page.emulateMedia({ colorScheme: "dark" });
  note("dark", await violations({ runOnly: ["color-contrast", "link-in-text-block"] }));
  await shoot("dark");
  await page.setViewportSize(narrow);
  await shoot("narrow-dark");
  await page.emulateMedia({ colorScheme: "light" });
  note("narrow", await page.evaluate(() => document.documentElement.scrollWidth > innerWidth ? ["it scrolls sideways"] : []));
  await shoot("narrow");
  await page.setViewportSize(wide);
}

/** Runs the steps, and prints the addresses that they came across. */
export async function tour(steps) {
  try {
    await steps();
    assert.deepEqual(problems, []);
    console.log(JSON.stringify([...addresses]));
  } catch (error) {
    console.error(`at ${page.url()}, which says:\n${await page.locator("body").innerText()}\n`, problems);
    throw error;
  } finally {
    await browser.close();
  }
}
