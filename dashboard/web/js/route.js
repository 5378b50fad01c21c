// All that a page shows is in its query string, so that a link shares it and Back undoes it.

import { searchOf } from "./api.js";

/** @import { Parameters } from "./api.js" */

/** Changes that leave any drill-down. */
export const OVERVIEW = { day: undefined, hour: undefined, minute: undefined, key: undefined };

export const route = () => new URLSearchParams(location.search);

/** The present URL with some parameters replaced; undefined removes one. @param {Parameters} changes */
export function href(changes) {
  const next = route();
  for (const name of Object.keys(changes)) next.delete(name);
  for (const [name, value] of searchOf(changes)) next.append(name, value);
  return `?${next}`;
}

/** @param {string} target @param {boolean} [replace] */
export function go(target, replace = false) {
  history[replace ? "replaceState" : "pushState"](null, "", target);
  dispatchEvent(new PopStateEvent("popstate"));
}

/** The values to which a dimension is narrowed. @param {string} dimension @returns {(string | null)[]} */
export function chosen(dimension) {
  const now = route();
  return [...now.getAll(`f.${dimension}`), ...(now.getAll("null").includes(dimension) ? [null] : [])];
}

/** The changes that narrow dimensions to some values. @param {[string, (string | null)[]][]} choices @returns {Parameters} */
export function choose(choices) {
  const nulls = new Set(route().getAll("null"));
  for (const [dimension, values] of choices) nulls[values.includes(null) ? "add" : "delete"](dimension);
  return {
    ...Object.fromEntries(choices.map(([dimension, values]) => [`f.${dimension}`, values.filter((value) => value !== null)])),
    null: [...nulls],
  };
}

/** Follows links to other views without loading the document again. @param {() => void} render */
export function startRouter(render) {
  let shown = location.search;
  addEventListener("popstate", () => {
    if (shown === location.search) return;
    shown = location.search;
    render();
  });
  document.addEventListener("click", (event) => {
    const target = event.target instanceof Element && event.target.closest("a")?.getAttribute("href");
    if (!target || !target.startsWith("?") || event.ctrlKey || event.metaKey || event.shiftKey) return;
    event.preventDefault();
    go(target);
  });
  render();
}
