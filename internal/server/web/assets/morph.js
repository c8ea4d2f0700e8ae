// Brings a part of the page up to date in place, so that focus, typed text and open folds survive.

/** Attributes that the visitor or a script sets, and the server's markup mustn't reset. */
const local = new Set(["open", "aria-busy", "aria-disabled"]);

/**
 * What makes a node the same one in the next drawing. Nodes that have no key of their own are matched in order.
 * @param {Node} node
 * @returns {string}
 */
function key(node) {
  if (!(node instanceof HTMLElement)) return node.nodeName;
  const summary = node.matches("details.unfold") ? node.querySelector("summary")?.textContent : "";
  const own = ["id", "action", "name", "data-key", "data-from"].map((name) => node.getAttribute(name));
  const choice = node.matches("[type=checkbox], [type=radio], option") ? node.getAttribute("value") : "";
  return JSON.stringify([node.nodeName, node.classList[0], summary, choice, own]);
}

/**
 * @param {Element} form
 * @returns {string | null | undefined} what the form's decision is bound to
 */
function binding(form) {
  return form.querySelector("[name=shown]")?.getAttribute("value");
}

/**
 * Whether the visitor has begun on a form.
 * @param {HTMLFormElement} form
 * @returns {boolean}
 */
function begun(form) {
  const typed = (/** @type {Element} */ field) => field instanceof HTMLTextAreaElement && field.value !== field.defaultValue;
  return form.closest("details.unfold[open]") !== null || [...form.elements].some(typed);
}

/**
 * @param {Node} node
 * @param {Node} fresh
 * @returns {void}
 */
function morphNode(node, fresh) {
  if (!(node instanceof Element && fresh instanceof Element)) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue;
    return;
  }
  if (node.hasAttribute("data-from") || node.isEqualNode(fresh)) return;
  if (node instanceof HTMLFormElement && binding(node) !== binding(fresh)) {
    // A decision under way stays bound to what it began with, and the server will say what has changed.
    if (begun(node)) return;
    node.dispatchEvent(new Event("sandpit:rebound", { bubbles: true }));
  }
  for (const { name } of [...node.attributes]) {
    if (!local.has(name) && !fresh.hasAttribute(name)) node.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (!local.has(name) && node.getAttribute(name) !== value) node.setAttribute(name, value);
  }
  morph(node, fresh);
}

/**
 * Makes an element's children like those of fresh, which it takes apart.
 * @param {Element} parent
 * @param {ParentNode} fresh
 * @returns {void}
 */
export function morph(parent, fresh) {
  /** @type {Map<string, ChildNode[]>} */
  const unmatched = new Map();
  for (const child of [...parent.childNodes].reverse()) {
    const alike = unmatched.get(key(child)) ?? [];
    unmatched.set(key(child), alike);
    alike.push(child);
  }
  const wanted = [...fresh.childNodes].map((child) => {
    const match = unmatched.get(key(child))?.pop();
    if (match) morphNode(match, child);
    return match ?? child;
  });
  for (const gone of [...unmatched.values()].flat()) gone.remove();
  // Moving a node drops its focus, so the others move around the one that has it.
  let next = parent.firstChild;
  for (const child of wanted) {
    if (child === next || (next && child.contains(document.activeElement))) next = child.nextSibling;
    else parent.insertBefore(child, next);
  }
}
