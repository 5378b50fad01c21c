import { badge, h } from "../dom.js";
import { number } from "../format.js";
import { href } from "../route.js";
import { position, positions } from "../view.js";
import { Card } from "./card.js";
import { Grid } from "./grid.js";

/** @import { Result, Value, Widget } from "../types.js" */
/** @import { View } from "../view.js" */
/** @import { GridColumn } from "./grid.js" */

const DEFAULT_LIMIT = 50;
const DOWNLOAD_LIMIT = 10_000;

/** @param {Value} op */
export const toneOf = (op) => (op === "INSERT" ? "good" : op === "UPDATE" ? "info" : op === "DELETE" ? "bad" : "plain");

/** @param {Value} op */
export const opBadge = (op) => badge(toneOf(op), String(op));

/** The positions of the table's own columns that a widget shows. @param {Result} result @param {Widget} widget */
export function shownColumns(result, widget) {
  const own = result.columns.flatMap(({ name }, i) => (name.startsWith("_cdc_") ? [] : [i]));
  const named = (/** @type {string} */ name) => own.find((i) => result.columns[i].name.toLowerCase() === name.toLowerCase()) ?? [];
  return widget.columns?.flatMap(named) ?? own;
}

/** Only the server knows a table's columns, so a misspelt one shows up here. @param {Result} result @param {Widget} widget */
export function unknownColumns(result, widget) {
  const unknown = widget.columns?.filter((name) => shownColumns(result, { ...widget, columns: [name] }).length === 0) ?? [];
  return unknown.length > 0 && h("p", { class: "note" }, `The copy has no column ${unknown.join(" or ")}. Correct this widget's columns in the config.`);
}

/** @param {View} view @param {Result} result @param {Widget} widget @returns {GridColumn<Value[]>[]} */
export function rowColumns(view, result, widget) {
  const key = positions(result, "key");
  return shownColumns(result, widget).map((index) => {
    const { kind, role } = result.columns[index];
    const isNumber = ["integer", "decimal", "float"].includes(kind);
    return {
      label: view.heading(result, index),
      style: isNumber && role !== "key" ? "number" : undefined,
      order: (row) => (row[index] === null ? null : isNumber ? Number(row[index]) : kind === "time" ? Date.parse(row[index]) : row[index]),
      cell(row) {
        const cell = view.cell(result, row, index);
        return role === "key" ? h("a", { class: "link", href: href({ key: key.map((i) => String(row[i])) }) }, cell) : cell;
      },
    };
  });
}

/** @param {View} view @param {Widget} widget */
export const rowsQuestion = (view, widget) => view.question("rows", { ...view.rangeOf(widget), limit: widget.limit || DEFAULT_LIMIT });

/** The copy's current rows, the latest change first. A key leads to the row's versions. @param {View} view @param {Widget} widget */
export function rows(view, widget) {
  const card = new Card(widget, "Rows", "Current rows in ClickHouse, the latest change first").withActions(view, []);
  card.downloadLimit = DOWNLOAD_LIMIT;
  /** @type {Grid<Value[]>} */
  const grid = new Grid();
  grid.identify = (row) => JSON.stringify(row);
  grid.element.classList.add("tall");
  card.watch(view.live, rowsQuestion(view, widget), (/** @type {Result} */ result) => {
    const op = position(result, "_cdc_op");
    const element = grid.show([...rowColumns(view, result, widget), { label: "Last change", cell: (row) => opBadge(row[op]) }], result.rows);
    return element && [element, unknownColumns(result, widget), result.truncated && h("p", { class: "note" }, `The latest ${result.rows.length} rows. The download has up to ${number(DOWNLOAD_LIMIT)}.`)];
  });
  return card.element;
}
