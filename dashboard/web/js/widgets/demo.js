// What only `waltide demo` shows: buttons that change the source, and the source's own rows.

import { ask } from "../api.js";
import { h, icon } from "../dom.js";
import { explain } from "../freshness.js";
import { chosen } from "../route.js";
import { position, positions } from "../view.js";
import { Card } from "./card.js";
import { Grid } from "./grid.js";
import { rowColumns, rowsQuestion } from "./rows.js";

/** @import { Answer, Result, Value, Widget } from "../types.js" */
/** @import { View } from "../view.js" */

/** @param {View} view */
export function demoConsole(view) {
  const card = new Card({ type: "buttons" }, "Change the source", "Each button runs its SQL on PostgreSQL alone. All that follows comes through the log.");
  const sql = h("pre", { tabindex: 0, "aria-label": "The button's SQL" });
  const outcome = h("p", { role: "status" });
  const buttons = view.site.buttons.map(({ label }, index) => h("button", {
    class: "button", "data-button": index, onfocus: () => show(index), onpointerenter: () => show(index),
    async onclick() {
      const { error } = await ask(`demo/buttons/${index}`, { method: "POST" });
      outcome.className = error ? "bad" : "good";
      outcome.textContent = error ? explain(error) : `Committed: ${label}`;
    },
  }, icon("play"), label));
  /** @param {number} index */
  function show(index) {
    buttons.forEach((button, i) => button.classList.toggle("shown", i === index));
    sql.textContent = view.site.buttons[index].sql;
  }
  show(0);
  card.show({ data: true }, () => h("div", { class: "console" }, h("ul", {}, [...buttons, outcome].map((item) => h("li", {}, item))), sql));
  return card.element;
}

/** The source's rows in the copy's order and formats, so that the two can be compared by eye. @param {View} view @param {Widget} widget */
export function sourceRows(view, widget) {
  const card = new Card({ type: "source", width: 6 }, "Source", "Current rows in PostgreSQL");
  /** @type {Grid<Value[]>} */
  const grid = new Grid();
  grid.identify = (row) => JSON.stringify(row);
  grid.element.classList.add("tall");
  /** @type {Answer<{columns: string[], rows: Value[][]}> | undefined} */
  let source;
  /** @type {Result | undefined} */
  let copy;

  function draw() {
    const like = copy;
    if (!source || !like) return;
    card.show(source, ({ columns, rows }) => {
      const keyOf = (/** @type {Value[]} */ row) => JSON.stringify(positions(like, "key").map((i) => row[i]));
      const order = like.rows.map(keyOf);
      const aligned = rows.map((row) => like.columns.map(({ name }) => row[columns.indexOf(name)] ?? null));
      const narrowed = aligned.filter((row) => {
        const at = Date.parse(String(row[position(like, view.rollup.time)]));
        const isOutside = at < Date.parse(like.from ?? "") || at >= Date.parse(like.to ?? "");
        return !isOutside && view.dimensions.every((name) => !chosen(name).length || chosen(name).includes(row[position(like, name)]));
      });
      return grid.show(rowColumns(view, like, widget), narrowed.sort((a, b) => order.indexOf(keyOf(a)) - order.indexOf(keyOf(b))));
    });
  }
  view.live.watch((answer) => {
    source = answer;
    draw();
  }, "demo/source?");
  view.live.watch((answer) => {
    copy = answer.data;
    draw();
  }, rowsQuestion(view, widget));
  return card.element;
}
