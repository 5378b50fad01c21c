import { h, iconButton, patch } from "../dom.js";
import { NO_VALUE, sentence } from "../format.js";
import { position, telling } from "../view.js";
import { showAbout } from "./about.js";
import { hasFigures } from "./card.js";

/** @import { Answer, Result, Widget } from "../types.js" */
/** @import { View } from "../view.js" */

/** One total for each measure, with today's part of it beneath. @param {View} view @param {Widget} widget */
export function tiles(view, widget) {
  const names = widget.measures ?? [];
  const made = new Map(names.map((name) => [name, tile(view, name)]));
  const range = view.rangeOf(widget);
  const days = /^(\d+)d$/.exec(String(range.range));

  // Slow exact measures are asked apart, so as not to hold up the rest. So is money, which comes by currency.
  const groups = Map.groupBy(names, (name) => JSON.stringify([view.measure(name).exact, view.measure(name).currencies]));
  for (const measures of groups.values()) {
    view.live.watch((answer) => measures.forEach((name) => made.get(name)?.showTotal(answer)), view.question("query", { measures, ...range }));
    if (days && Number(days[1]) > 1) {
      view.live.watch((answer) => measures.forEach((name) => made.get(name)?.showToday(answer)), view.question("query", { measures, range: "1d" }));
    }
  }
  return h("div", { class: "tiles", style: `--width: ${widget.width || 12}`, role: "group", "aria-label": widget.title || "Totals" },
    [...made.values()].map(({ element }) => element));
}

/** @param {View} view @param {string} name */
function tile(view, name) {
  const label = view.label(name);
  const figure = h("div", { class: "figure" }, h("div", { class: "skeleton" }));
  const [today, trouble] = [h("p", { class: "today" }), h("p")];
  let sql = "";
  const element = h("section", { class: "tile", "data-measure": name, "data-state": "loading", title: view.measure(name).description || undefined },
    h("h2", {}, label), figure, today, trouble, iconButton("about", `Definition and SQL of ${label}`, () => showAbout(view, label, [name], sql)));

  /** One line for each currency. @param {Result} result */
  const lines = (result) => result.rows.map((row) => {
    const index = position(result, name);
    const isMoney = result.columns[index].currency_column;
    return [view.text(result, row, index), ...(isMoney ? [] : telling(result).map((i) => view.text(result, row, i)))].join(" · ");
  });

  return {
    element,
    /** @param {Answer<Result>} answer */
    showTotal({ data, error, waiting }) {
      const isStale = error && hasFigures(element);
      element.dataset.state = data ? "ready" : isStale ? "stale" : waiting ? "waiting" : "error";
      trouble.className = element.dataset.state === "waiting" ? "" : "bad";
      trouble.title = sentence(error?.cause ?? "");
      patch(trouble, error && (isStale ? "Not up to date" : waiting ? "Getting ready" : "Could not be read"));
      if (isStale) return;
      sql = data?.sql ?? "";
      patch(figure, (data?.rows.length ? lines(data) : [NO_VALUE]).map((line) => h("div", {}, line)));
    },
    /** @param {Answer<Result>} answer */
    showToday({ data }) {
      patch(today, data?.rows.length === 1 && data.columns[position(data, name)].kind !== "time" && [h("span", { class: "dot good" }), `${lines(data)[0]} today`]);
    },
  };
}
