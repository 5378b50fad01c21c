import { question } from "./api.js";
import { addDays, isClockGrain } from "./calendar.js";
import { h } from "./dom.js";
import { decimalsOf, money, NO_VALUE, number, plural, quantity, time, words } from "./format.js";
import { choose, chosen, href, OVERVIEW, route } from "./route.js";

/** @import { Live, Parameters } from "./api.js" */
/** @import { Measure, Page, Result, Rollup, Site, Value, Widget } from "./types.js" */

/** One page at one URL: what its widgets ask, and how they spell the answers. */
export class View {
  /** @param {Site} site @param {Page} page @param {Live} live */
  constructor(site, page, live) {
    this.site = site;
    this.page = page;
    this.live = live;
    this.rollup = /** @type {Rollup} */ (site.rollups.find((rollup) => rollup.name === page.rollup));
    this.dimensions = [...new Set([...(page.pick ?? []), ...(page.filters ?? [])])];
    const [from, through] = [route().get("from") ?? "", route().get("through") ?? ""];
    /** The page's range. A drill-down replaces it. @type {Parameters} */
    this.range = isDate(from) && isDate(through) ? { from, to: addDays(through, 1) } : { range: route().get("range") ?? page.range };
  }

  /** @param {Widget} widget @returns {Parameters} */
  rangeOf(widget) {
    return widget.range ? { range: widget.range } : this.range;
  }

  /** @param {Widget} widget */
  describeRange(widget) {
    const { range, from, to } = this.rangeOf(widget);
    if (range === undefined && String(from).length > 10) return `${this.time(String(from), "minute")} to ${this.time(String(to), "clock")}`;
    if (range === undefined) return [...new Set([String(from), addDays(String(to), -1)])].map((date) => time(date, "date")).join(" to ");
    const [, count, unit] = /^(\d+)([mhd])$/.exec(String(range)) ?? [];
    if (range === "1d" || !count) return range === "all" ? "All time" : range === "1d" ? "Today" : String(range);
    return `Last ${plural(Number(count), unit === "m" ? "minute" : unit === "h" ? "hour" : "day")}`;
  }

  /**
   * A widget that compares the values of a picked dimension is not narrowed to the one picked.
   * @param {string} endpoint
   * @param {Parameters} parameters
   */
  question(endpoint, parameters) {
    const compared = [parameters.by ?? []].flat().filter((name) => this.page.pick?.includes(String(name)));
    const narrowed = this.dimensions.filter((name) => !compared.includes(name));
    const filters = choose(narrowed.map((name) => [name, chosen(name)]));
    return question(endpoint, { rollup: this.rollup.name, ...filters, null: narrowed.filter((name) => chosen(name).includes(null)), ...parameters });
  }

  /** @param {string} name */
  measure(name) {
    return /** @type {Measure} */ (this.rollup.measures.find((measure) => measure.name === name));
  }

  /** @param {string} name */
  label(name) {
    return own(this.page.labels, name) ?? words(this.measure(name) ? name.replace(/_(cents|ms)$/, "") : name);
  }

  /** A column of money is shown in whole units, whatever its name says. @param {Result} result @param {number} index */
  heading(result, index) {
    const { name, minor_units: minor } = result.columns[index];
    return own(this.page.labels, name) ?? words(minor ? name.replace(/_cents$/, "") : name);
  }

  /** @param {string | number} when @param {string} style */
  time(when, style) {
    return time(when, style, this.rollup.timezone);
  }

  /** Where a click on a bucket leads. @param {string} bucket @param {string} grain */
  drill(bucket, grain) {
    return href({ ...OVERVIEW, [isClockGrain(grain) ? grain : "day"]: bucket });
  }

  /**
   * Spells a value in the unit of a result's column.
   * @param {Result} result
   * @param {Value[]} row It supplies the currency.
   * @param {number} index
   * @param {Value | number} value By default the row's own.
   * @param {boolean} brief
   */
  text(result, row, index, value = row[index], brief = false) {
    const column = result.columns[index];
    const name = column.measure ?? column.name;
    if (value === null) return column.role === "measure" ? NO_VALUE : "NULL";
    if (column.kind === "time") return this.time(value, "moment");
    if (column.kind === "date") return time(String(value), "date");
    if (!["integer", "decimal", "float"].includes(column.kind) || !Number.isFinite(Number(value))) return String(value) || "(empty)";
    if (column.currency || column.currency_column) return money(value, currencyOf(result, row, index), Boolean(column.minor_units), brief);
    const isMeasure = column.role === "measure";
    const format = own(this.page.formats, name) ?? (isMeasure && (this.measure(name).share ? "percent" : name.endsWith("_ms") ? "ms" : "number"));
    // A row's whole numbers are mostly identifiers, which take no separators.
    if (!format && column.kind !== "decimal") return String(value);
    if (brief || (format && format !== "number")) return quantity(value, format || "number", brief);
    // A decimal shows all its digits. A quotient shows two, so that a column of them lines up.
    const digits = column.kind === "float" ? 2 : String(value).split(".")[1]?.length ?? 0;
    return column.kind === "float" && Math.abs(Number(value)) < 0.1 ? quantity(value, "number") : number(value, { minimumFractionDigits: digits, maximumFractionDigits: digits });
  }

  /** Like text, but sets NULL and the empty string apart from values so spelled. @param {Result} result @param {Value[]} row @param {number} index */
  cell(result, row, index) {
    const text = this.text(result, row, index);
    return !row[index] && result.columns[index].role !== "measure" ? h("span", { class: "absent" }, text) : text;
  }

  /** Like cell, but a dimension that the page filters by links to its value. @param {Result} result @param {Value[]} row @param {number} index */
  linkedCell(result, row, index) {
    const { name, role } = result.columns[index];
    const cell = this.cell(result, row, index);
    return role === "dimension" && this.dimensions.includes(name) ? h("a", { href: href(choose([[name, [row[index]]]])) }, cell) : cell;
  }
}

/** @param {Result} result @param {string | undefined} name */
export const position = (result, name) => result.columns.findIndex((column) => column.name === name);

/** The positions of the columns that have a role. @param {Result} result @param {string} role */
export const positions = (result, role) => result.columns.flatMap((column, i) => (column.role === role ? [i] : []));

/**
 * The dimensions that tell a result's rows apart: those asked for, and a currency that takes several values.
 * @param {Result} result
 * @param {string[]} [asked]
 */
export function telling(result, asked = []) {
  const varies = (/** @type {number} */ i) => result.rows.some((row) => row[i] !== result.rows[0][i]);
  return positions(result, "dimension").filter((i) => asked.includes(result.columns[i].name) || varies(i));
}

/** @param {Result} result @param {Value[]} row @param {number} index */
export function currencyOf(result, row, index) {
  const { currency, currency_column: column } = result.columns[index];
  return currency || (row[position(result, column)] ?? null);
}

/** How many of a column's units make one dollar, yen or dinar; 1 if it is not money. @param {Result} result @param {Value[]} row @param {number} index */
export const unitOf = (result, row, index) => (result.columns[index].minor_units ? 10 ** (decimalsOf(currencyOf(result, row, index)) ?? 0) : 1);

/** @param {string} text */
export const isDate = (text) => /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(Date.parse(text));

/** @param {Record<string, string> | undefined} map @param {string} key */
const own = (map, key) => (map && Object.hasOwn(map, key) ? map[key] : undefined);
