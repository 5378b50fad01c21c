import { h } from "../dom.js";
import { route } from "../route.js";
import { position, positions } from "../view.js";
import { Card } from "./card.js";

/** @import { Child } from "../dom.js" */
/** @import { Result, Widget } from "../types.js" */
/** @import { View } from "../view.js" */

const DEFAULT_LIMIT = 20;

/** @param {string} label @param {Child} before Nothing, if the value is new. @param {Child} after */
export const change = (label, before, after) =>
  h("li", {}, h("span", { class: "muted" }, label), " ", before && h("del", {}, before), h("b", {}, after));

/** Changes to sealed days, newest first. @param {View} view @param {Widget} widget */
export function restatements(view, widget) {
  const measures = widget.measures ?? view.rollup.measures.filter(({ agg }) => agg === "count" || agg === "sum").map(({ name }) => name);
  const card = new Card(widget, "Recent restatements", "Sealed figures that a later change corrected").withActions(view, measures);
  card.empty = ["Nothing has been restated", "A change to a sealed day will show here, before and after."];
  const path = view.question("restatements", { measures, ...view.range, limit: widget.limit || DEFAULT_LIMIT });

  card.watch(view.live, path, (/** @type {Result} */ result) => {
    const entries = result.rows.map((row) => {
      const day = String(row[position(result, "bucket")]);
      const changes = result.columns.flatMap(({ name, measure }, before) => {
        const after = position(result, `${measure}_after`);
        if (!measure || name !== `${measure}_before` || row[before] === row[after]) return [];
        return [change(view.label(measure), view.text(result, row, before), view.text(result, row, after))];
      });
      return h("li", {},
        h("div", { class: "entry-head" },
          !route().has("day") && h("a", { class: "link", href: view.drill(day, "day") }, view.time(day, "day")),
          h("span", {}, positions(result, "dimension").map((i) => view.text(result, row, i)).join(" · ")),
          h("time", {}, view.text(result, row, position(result, "restated_at")))),
        h("ul", { class: "changes" }, changes.length ? changes : h("li", { class: "muted" }, "Only other measures changed")));
    });
    return entries.length > 0 && h("div", { class: "scroll short", tabindex: 0 }, h("ul", { class: "entries" }, entries));
  });
  return card.element;
}
