// Guards forms against stray taps, and keeps what was typed across a decision.

/** Longer than a double tap. The animation "settle" in site.css covers the time before this script runs. */
const settleMilliseconds = 800;

/** @type {WeakMap<HTMLFormElement, number>} */
const settling = new WeakMap();
/** @type {Map<HTMLFormElement, number>} */
let positions = new Map();

/** @returns {Map<HTMLFormElement, number>} where each form that decides something is on the screen */
function decisions() {
  const bound = [...document.forms].filter((form) => form.elements.namedItem("shown"));
  return new Map(bound.map((form) => [form, form.getBoundingClientRect().top]));
}

/**
 * Makes a form ignore presses for a moment, since they were aimed at what stood there before.
 * @param {HTMLFormElement} form
 * @returns {void}
 */
function settle(form) {
  const mark = (/** @type {string | null} */ value) => {
    for (const control of form.elements) if (control instanceof HTMLButtonElement) control.ariaDisabled = value;
  };
  mark("true");
  clearTimeout(settling.get(form));
  settling.set(form, setTimeout(() => { settling.delete(form); mark(null); }, settleMilliseconds));
}

for (const form of decisions().keys()) settle(form);
addEventListener("sandpit:rebound", ({ target }) => target instanceof HTMLFormElement && settle(target));
addEventListener("sandpit:updating", () => { positions = decisions(); });
addEventListener("sandpit:updated", () => {
  for (const [form, top] of decisions()) if (Math.abs(top - (positions.get(form) ?? Infinity)) > 2) settle(form);
});

/** @returns {Map<string, HTMLTextAreaElement>} the page's text areas, by form and name */
function textAreas() {
  const areas = [...document.querySelectorAll("textarea")];
  return new Map(areas.map((area) => [`draft ${area.form?.getAttribute("action")} ${area.name}`, area]));
}

for (const [name, area] of textAreas()) {
  const draft = sessionStorage.getItem(name);
  sessionStorage.removeItem(name);
  if (!draft || area.value) continue;
  area.value = draft;
  area.closest("details")?.setAttribute("open", "");
}

addEventListener("submit", (event) => {
  const form = event.target;
  if (event.defaultPrevented || !(form instanceof HTMLFormElement) || form.method !== "post") return;
  // A second click would send a form twice, and be told that the first had got there before it.
  if (form.ariaBusy || settling.has(form)) return event.preventDefault();
  form.ariaBusy = "true";
  if (form.getAttribute("action") === "/signout") return sessionStorage.clear();
  const sent = event.submitter?.hasAttribute("formaction") ? null : form;
  for (const [name, area] of textAreas()) if (area.form !== sent && area.value) sessionStorage.setItem(name, area.value);
});
addEventListener("pageshow", () => {
  for (const form of document.forms) form.ariaBusy = null;
});
