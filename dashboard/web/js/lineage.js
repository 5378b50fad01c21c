import { question } from "./api.js";
import { h } from "./dom.js";
import { plural, words } from "./format.js";
import { Card } from "./widgets/card.js";

/** @import { Live } from "./api.js" */
/** @import { Site, Status } from "./types.js" */

const MOST_TABLES = 12;

/** @param {string} state A table's. */
export const toneOfState = (state) => (state === "streaming" ? "good" : state === "snapshot" ? "info" : state === "stopped" ? "bad" : "plain");

/**
 * @param {{kind: string, name: string, detail: string, tone?: string, link?: string}} node
 * @param {HTMLElement[]} branches
 */
function branch({ kind, name, detail, tone, link }, branches = []) {
  return h("li", {},
    h(link ? "a" : "div", { class: "node", href: link },
      h("span", { class: "muted" }, kind), h("b", {}, tone && h("span", { class: `dot ${tone}` }), name), h("span", { class: "muted" }, detail)),
    branches.length > 0 && h("ul", {}, branches));
}

/** Draws the way from each source table to its copy, its rollups and their pages. @param {Site} site @param {Live} live */
export function lineageGraph(site, live) {
  const card = new Card({ type: "lineage" }, "Lineage", "From the source's tables to the pages");
  card.empty = ["No tables yet"];
  /** @param {string} table */
  const rollupsOf = (table) => site.rollups.filter((rollup) => rollup.table === table);

  card.watch(live, "status?", (/** @type {Status} */ status) => {
    const tables = (status.tables ?? []).toSorted((a, b) => rollupsOf(b.name).length - rollupsOf(a.name).length);
    const trees = tables.slice(0, MOST_TABLES).map((table) => {
      const rollups = rollupsOf(table.name).map(({ name, measures }) => {
        const pages = site.pages.filter((page) => page.rollup === name).map((page) =>
          branch({ kind: "Page", name: page.title || words(page.name), detail: plural(page.widgets.length, "widget"), link: question("", { page: page.name }) }));
        const tone = status.rollups?.find((rollup) => rollup.name === name)?.problem ? "bad" : toneOfState(table.state);
        return branch({ kind: "Rollup", name, detail: `${plural(measures.length, "measure")} by minute, hour and day`, tone }, pages);
      });
      const copy = branch({ kind: "ClickHouse view", name: table.view ?? "Not loaded yet", detail: table.view ? `over ${table.view}__versions` : "", tone: toneOfState(table.state) }, rollups);
      return branch({ kind: "PostgreSQL table", name: table.name, detail: `through the slot ${status.slot.name}` }, [copy]);
    });
    const rest = tables.length - trees.length;
    return trees.length > 0 && [
      h("div", { class: "lineage", tabindex: 0 }, h("ul", {}, trees)),
      rest > 0 && h("p", { class: "note" }, `And ${plural(rest, "more table")}, listed below.`),
    ];
  });
  return card.element;
}
