import { h, patch } from "../dom.js";

/** @import { Child } from "../dom.js" */

const MOST_LIT = 3;
const LIT_MS = 1500;

/**
 * @template Row
 * @typedef {object} GridColumn
 * @property {string} label
 * @property {(row: Row) => Child | Child[]} cell
 * @property {(row: Row) => string | number | null} [order] What the column sorts by; by default its text.
 * @property {"number" | "prose"} [style]
 */

/**
 * A table whose headings sort it.
 * @template Row
 */
export class Grid {
  element = h("div", { class: "scroll", "data-key": "grid", tabindex: 0 });
  /** The label of the column that sorts the rows, or "" for the order that they came in. */
  sortedBy = "";
  descending = false;
  /** Set this to sort on the server instead, where there may be more rows than came. @type {((column: number) => void) | undefined} */
  onSort;
  /** Set this to light up the rows that were not there before. @type {((row: Row) => string) | undefined} */
  identify;
  /** @type {Map<string, number> | undefined} */
  #firstSeen;

  /** @param {GridColumn<Row>[]} columns @param {Row[]} rows @returns {HTMLElement | null} null if there are no rows. */
  show(columns, rows) {
    const headings = columns.map(({ label, style }, i) => h("th", {
      scope: "col", class: style, "aria-sort": label === this.sortedBy && (this.descending ? "descending" : "ascending"),
    }, h("button", {
      onclick: () => {
        this.descending = label === this.sortedBy ? !this.descending : style === "number";
        this.sortedBy = label;
        this.onSort?.(i);
        this.show(columns, rows);
      },
    }, label)));
    const hasArrived = this.#arrivals(rows);
    const body = this.#sorted(columns, rows).map((row) =>
      h("tr", { class: hasArrived(row) && "arrived", "data-key": hasArrived(row) && this.identify?.(row) },
        columns.map(({ cell, style }) => h("td", { class: style }, cell(row)))));
    patch(this.element, h("table", {}, h("thead", {}, h("tr", {}, headings)), h("tbody", {}, body)));
    return rows.length > 0 ? this.element : null;
  }

  /** @param {Row[]} rows @returns {(row: Row) => boolean} */
  #arrivals(rows) {
    const { identify } = this;
    if (!identify) return () => false;
    const [before, now] = [this.#firstSeen, Date.now()];
    const ids = rows.map(identify);
    // When most rows are new at every update, lighting them up says nothing.
    const lit = before && ids.filter((id) => !before.has(id)).length <= MOST_LIT;
    const seen = (this.#firstSeen = new Map(ids.map((id) => [id, before?.get(id) ?? (lit ? now : 0)])));
    return (row) => now - (seen.get(identify(row)) ?? 0) < LIT_MS;
  }

  /** @param {GridColumn<Row>[]} columns @param {Row[]} rows */
  #sorted(columns, rows) {
    const column = columns.find(({ label }) => label === this.sortedBy);
    if (!column || this.onSort) return rows;
    const order = column.order ?? ((/** @type {Row} */ row) => h("td", {}, column.cell(row)).textContent);
    const { compare } = new Intl.Collator(undefined, { numeric: true });
    return rows.map((row) => ({ row, by: order(row) })).sort(({ by: a }, { by: b }) => {
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      const difference = typeof a === "number" && typeof b === "number" ? a - b : compare(String(a), String(b));
      return this.descending ? -difference : difference;
    }).map(({ row }) => row);
  }
}
