// Keeps the page current from one event stream, and says when it can't.
import { morph } from "./morph.js";

/** The server sends something every two seconds. */
const silenceMilliseconds = 7000;
const retryMilliseconds = 1500;

/** @typedef {{from?: string, html?: string, failed?: boolean, signedOut?: boolean}} Update */

/** @type {EventSource | undefined} */
let stream;
let timer = 0;
let followed = "";

/** @returns {HTMLElement[]} */
function parts() {
  return [...document.querySelectorAll("[data-from]")].filter((part) => part instanceof HTMLElement);
}

/** @returns {string} */
function streamAddress() {
  return "/live?" + new URLSearchParams(parts().map((part) => ["part", part.dataset.from ?? ""]));
}

/**
 * Shows the banner for a state of the connection, or none for "".
 * @param {"" | "lost" | "signed-out"} state
 * @returns {void}
 */
function setConnection(state) {
  document.body.toggleAttribute("data-stale", state !== "");
  for (const banner of document.querySelectorAll("[data-connection]")) {
    banner.toggleAttribute("hidden", banner.getAttribute("data-connection") !== state);
  }
}

/**
 * @param {HTMLElement} part
 * @param {Update} update
 * @returns {void}
 */
function apply(part, update) {
  const parsed = document.createElement("template");
  parsed.innerHTML = update.html ?? ""; // the server has escaped all text in it
  part.removeAttribute("aria-busy");
  const reason = part.id === "page" ? document.getElementById("page-failure") : null;
  if (reason) {
    // What the page last showed stays below the reason, with anything that was typed.
    part.toggleAttribute("data-stale", update.failed === true);
    if (update.failed) return morph(reason, parsed.content);
    reason.replaceChildren();
  }
  dispatchEvent(new Event("sandpit:updating"));
  morph(part, parsed.content);
  dispatchEvent(new Event("sandpit:updated"));
}

/** @returns {void} */
function disconnect() {
  stream?.close();
  clearTimeout(timer);
}

/** @returns {void} */
function retry() {
  disconnect();
  setConnection("lost");
  timer = setTimeout(connect, retryMilliseconds);
}

/**
 * @param {MessageEvent<string>} event
 * @returns {void}
 */
function receive(event) {
  const update = /** @type {Update} */ (JSON.parse(event.data));
  clearTimeout(timer);
  if (update.signedOut) {
    disconnect();
    setConnection("signed-out");
    timer = setTimeout(connect, silenceMilliseconds); // they may sign in again in another tab
    return;
  }
  timer = setTimeout(retry, silenceMilliseconds);
  if (!update.from) return;
  setConnection("");
  for (const part of parts()) if (part.dataset.from === update.from) apply(part, update);
  if (streamAddress() !== followed) connect();
}

/**
 * A hidden tab lets go of its stream, since a browser opens only six connections to a server.
 * @returns {void}
 */
function connect() {
  disconnect();
  if (document.hidden || parts().length === 0) return;
  followed = streamAddress();
  stream = new EventSource(followed);
  stream.onmessage = receive;
  stream.onerror = () => {
    // Leaving the page ends the stream too, which is no news.
    disconnect();
    timer = setTimeout(retry, 300);
  };
  timer = setTimeout(retry, silenceMilliseconds);
}

document.addEventListener("visibilitychange", connect);
addEventListener("pagehide", disconnect);
addEventListener("pageshow", (event) => event.persisted && connect());
connect();
