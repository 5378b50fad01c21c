// Everything on a page is built here, from nodes and text. Nothing is ever parsed as HTML.

/** @typedef {Node | string | null | undefined | false} Child */
/** @typedef {Record<string, string | number | boolean | undefined | null | ((event: any) => void)>} Attributes */

/**
 * Makes an element. Attributes that are false or missing are left out, and functions become handlers.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
export function h(tag, attributes = {}, ...children) {
  const element = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") Object.assign(element, { [name]: value });
    else if (value !== false && value != null) setAttribute(element, name, value === true ? "" : String(value));
  }
  element.append(...nodes(children));
  return element;
}

/**
 * Gives a parent new children, changing only what differs, so that an update keeps focus, selection and scrolling.
 * @param {Element} parent
 * @param {(Child | Child[])[]} children
 */
export function patch(parent, ...children) {
  const wanted = nodes(children);
  wanted.forEach((node, i) => {
    const present = parent.childNodes[i];
    if (!present) parent.append(node);
    else if (present === node) return;
    else if (present instanceof Text && node instanceof Text) {
      if (present.data !== node.data) present.data = node.data;
    } else if (present instanceof HTMLElement && node instanceof HTMLElement && alike(present, node)) {
      for (const name of present.getAttributeNames()) if (!node.hasAttribute(name)) present.removeAttribute(name);
      for (const { name, value } of node.attributes) if (present.getAttribute(name) !== value) setAttribute(present, name, value);
      present.onclick = node.onclick;
      patch(present, [...node.childNodes]);
    } else if (!present.isEqualNode(node)) present.replaceWith(node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild?.remove();
}

/** An element with a data-key is only ever updated from one with the same key. @param {HTMLElement} a @param {HTMLElement} b */
const alike = (a, b) => a.tagName === b.tagName && a.dataset.key === b.dataset.key;

/** @param {(Child | Child[])[]} children @returns {Node[]} */
const nodes = (children) => children.flat().flatMap((child) => (!child ? [] : [typeof child === "string" ? new Text(child) : child]));

/** @param {HTMLElement} element @param {string} name @param {string} value */
function setAttribute(element, name, value) {
  if (name === "style") element.style.cssText = value; // The content security policy forbids the attribute.
  else element.setAttribute(name, value);
}

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} tone @param {string} text */
export const badge = (tone, text) => h("span", { class: `badge ${tone}` }, text);

/** A list of names and values, less those that have no value. @param {[string, Child][]} pairs */
export const facts = (pairs) =>
  h("dl", { class: "facts" }, pairs.flatMap(([name, value]) => (value ? [h("dt", {}, name), h("dd", {}, value)] : [])));

const ICONS = {
  about: "M8 14a6 6 0 1 0 0-12 6 6 0 0 0 0 12ZM8 7.5V11M8 5.2v.01",
  alert: "M8 2.2 14.3 13.3H1.7ZM8 6.5v3M8 11.4v.01",
  close: "M4 4l8 8M12 4l-8 8",
  down: "M4.5 6.5 8 10l3.5-3.5",
  download: "M8 2.5V10M5 7.2l3 3 3-3M3 13.2h10",
  next: "M13 8a5 5 0 1 1-1.6-3.7M12 1.8v3H9",
  play: "M5 3.5v9L12.5 8Z",
  theme: "M13.5 9.6A6 6 0 0 1 6.4 2.5a5.8 5.8 0 1 0 7.1 7.1Z",
};

/** @param {keyof typeof ICONS} name */
export function icon(name) {
  const namespace = "http://www.w3.org/2000/svg";
  const svg = document.createElementNS(namespace, "svg");
  svg.setAttribute("class", "icon");
  svg.setAttribute("viewBox", "0 0 16 16");
  svg.setAttribute("aria-hidden", "true");
  svg.appendChild(document.createElementNS(namespace, "path")).setAttribute("d", ICONS[name]);
  return svg;
}

/** @param {keyof typeof ICONS} name @param {string} label @param {() => void} onclick */
export const iconButton = (name, label, onclick) =>
  h("button", { class: "icon-button", "data-action": name, title: label, "aria-label": label, onclick }, icon(name));
