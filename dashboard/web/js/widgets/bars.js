import { h } from "../dom.js";
import { number } from "../format.js";
import { currencyOf, positions, telling } from "../view.js";
import { Card } from "./card.js";

/** @import { Result, Widget } from "../types.js" */
/** @import { View } from "../view.js" */

const DEFAULT_LIMIT = 8;

/** One measure by dimensions, or several measures against each other. @param {View} view @param {Widget} widget */
export function bars(view, widget) {
  const measures = widget.measures ?? [];
  const by = widget.by ?? [];
  const names = (/** @type {string[]} */ list) => list.map((name) => view.label(name)).join(", ");
  const card = new Card(widget, by.length ? `${names(measures)} by ${names(by).toLowerCase()}` : names(measures), view.describeRange(widget))
    .withActions(view, measures);
  const limit = widget.limit || DEFAULT_LIMIT;
  const path = view.question("query", { measures, by, ...view.rangeOf(widget), sort: `-${measures[0]}`, limit });

  card.watch(view.live, path, (/** @type {Result} */ result) => {
    const dimensions = telling(result, by);
    const entries = result.rows.flatMap((row) => positions(result, "measure").map((index) => ({
      row, index, size: Number(row[index]) || 0, currency: currencyOf(result, row, index),
    })));
    if (entries.every(({ size }) => size === 0) && by.length === 0 || entries.length === 0) return null;
    // Shares make sense only of a whole: every group of a count or a sum.
    const isWhole = by.length > 0 && !result.truncated && ["count", "sum"].includes(view.measure(measures[0]).agg) && entries.every(({ size }) => size >= 0);

    // Amounts are compared only within a currency.
    const list = [...Map.groupBy(entries, ({ currency }) => currency).values()].flatMap((peers) => {
      const longest = Math.max(...peers.map(({ size }) => Math.abs(size))) || 1;
      const total = peers.reduce((sum, { size }) => sum + size, 0);
      return peers.map(({ row, index, size }) => {
        const name = [...(by.length ? [] : [view.label(result.columns[index].name)]), ...dimensions.map((i) => view.linkedCell(result, row, i))];
        return h("li", {},
          h("span", { class: "name" }, name.flatMap((part, i) => (i ? [" · ", part] : [part]))),
          h("b", {}, view.text(result, row, index)),
          h("span", { class: "share" }, isWhole && total > 0 && number(size / total, { style: "percent" })),
          h("div", { class: "track" }, h("div", { style: `width: ${(100 * Math.abs(size)) / longest}%` })));
      });
    });
    return [h("ul", { class: "bars" }, list), result.truncated && h("p", { class: "note" }, `The largest ${limit}. The download has them all.`)];
  });
  return card.element;
}
