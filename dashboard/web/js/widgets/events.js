import { question } from "../api.js";
import { number, time } from "../format.js";
import { Card } from "./card.js";
import { Grid } from "./grid.js";
import { opBadge } from "./rows.js";

/** @import { Live } from "../api.js" */
/** @import { ChangeEvent, Rollup, Widget } from "../types.js" */
/** @import { GridColumn } from "./grid.js" */

const DEFAULT_LIMIT = 10;

/** The latest changes, of a rollup's table or of all. @param {Live} live @param {Widget} widget @param {Rollup} [rollup] */
export function events(live, widget, rollup) {
  const card = new Card(widget, "Recent events", "Lag is the time from the commit until ClickHouse showed the change");
  card.empty = ["No changes yet", "Those that this process applies will show here."];
  const lag = (/** @type {ChangeEvent} */ event) => Math.max(0, Date.parse(event.visible_at) - Date.parse(event.committed_at));
  /** @type {GridColumn<ChangeEvent>[]} */
  const columns = [
    { label: "Committed", cell: (event) => time(event.committed_at, "moment", rollup?.timezone), order: (event) => Date.parse(event.committed_at) },
    { label: "Change", cell: (event) => opBadge(event.op) },
    ...(rollup ? [] : [{ label: "Table", cell: (/** @type {ChangeEvent} */ event) => event.table }]),
    { label: "Key", cell: (event) => event.key },
    { label: "Lag", style: "number", cell: (event) => `${number(lag(event))} ms`, order: lag },
  ];
  /** @type {Grid<ChangeEvent>} */
  const grid = new Grid();
  grid.identify = (event) => JSON.stringify(event);
  card.watch(live, question("events", { table: rollup?.table, limit: widget.limit || DEFAULT_LIMIT }), (data) => grid.show(columns, data.events));
  return card.element;
}
