// Figures arrive as exact text. Intl formats such text digit for digit, so nothing shown passes through a float.

/** The decimals of ISO 4217, where they are not 2. Intl's own follow local habit, and would misplace some points. */
const DECIMALS = new Map(
  Object.entries({
    0: "BIF CLP DJF GNF ISK JPY KMF KRW PYG RWF UGX UYI VND VUV XAF XOF XPF",
    3: "BHD IQD JOD KWD LYD OMR TND",
    4: "CLF UYW",
  }).flatMap(([decimals, codes]) => codes.split(" ").map((code) => [code, Number(decimals)])),
);

export const NO_VALUE = "–";

/**
 * Making an Intl formatter takes far longer than using one.
 * @template Options, Formatter
 * @param {(options: Options) => Formatter} make
 * @returns {(options: Options) => Formatter}
 */
function cached(make) {
  const made = new Map();
  return (options) => {
    const key = JSON.stringify(options);
    if (!made.has(key)) made.set(key, make(options));
    return made.get(key);
  };
}
const numberFormat = cached((/** @type {Intl.NumberFormatOptions} */ options) => new Intl.NumberFormat(undefined, options));
const timeFormat = cached((/** @type {Intl.DateTimeFormatOptions} */ options) => new Intl.DateTimeFormat(undefined, options));

/** @param {string | number} value @param {Intl.NumberFormatOptions} [options] */
export function number(value, options = { maximumFractionDigits: 0 }) {
  return numberFormat(options).format(/** @type {number} */ (value));
}

/** @type {Intl.NumberFormatOptions} */
const COMPACT = { notation: "compact", maximumSignificantDigits: 4 };

/** The decimals of a currency; undefined if the text is no code. @param {string | null} currency */
export function decimalsOf(currency) {
  const code = currency?.trim().toUpperCase() ?? "";
  return /^[A-Z]{3}$/.test(code) ? DECIMALS.get(code) ?? 2 : undefined;
}

/**
 * @param {string | number} value
 * @param {string | null} currency
 * @param {boolean} minorUnits
 * @param {boolean} brief
 */
export function money(value, currency, minorUnits, brief) {
  const decimals = decimalsOf(currency);
  if (decimals === undefined) {
    // Without a known currency there is no telling where the point goes.
    return `${number(value, brief ? COMPACT : { maximumFractionDigits: 4 })} ${currency || "(no currency)"}`;
  }
  const [digits, exponent = "0"] = String(value).split(/e/i);
  const amount = `${digits}e${Number(exponent) - (minorUnits ? decimals : 0)}`;
  const precision = brief ? COMPACT : { minimumFractionDigits: decimals, maximumFractionDigits: decimals };
  return number(amount, { style: "currency", currency: currency?.trim(), ...precision });
}

/**
 * @param {string | number} value
 * @param {string} format One of a dashboard's `formats`.
 * @param {boolean} [brief] For an axis.
 */
export function quantity(value, format, brief = false) {
  const size = Math.abs(Number(value));
  const digits = size < 1 ? { maximumSignificantDigits: 3 } : { maximumFractionDigits: format === "number" ? 2 : 1 };
  switch (format) {
    case "percent":
      return number(value, { style: "percent", minimumFractionDigits: brief ? 0 : 2, maximumFractionDigits: 2 });
    case "bytes":
      return bytes(Number(value));
    case "ms":
      return `${number(value, brief ? COMPACT : digits)} ms`;
    case "seconds":
      return duration(Number(value));
  }
  return number(value, brief ? COMPACT : digits);
}

/** @param {number} count */
export function bytes(count) {
  const power = Math.min(4, Math.floor(Math.log2(Math.max(Math.abs(count), 1)) / 10));
  return `${number(count / 1024 ** power, { maximumFractionDigits: 1 })} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

/** @param {number} seconds */
export function duration(seconds) {
  /** @type {[number, string][]} */
  const units = [[86_400, "d"], [3600, "h"], [60, "min"], [1, "s"]];
  const [size, unit] = units.find(([size]) => Math.abs(seconds) >= size) ?? [0.001, "ms"];
  return `${number(seconds / size, { maximumFractionDigits: unit === "ms" ? 0 : 1 })} ${unit}`;
}

/** @param {number} count @param {string} noun */
export const plural = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @type {Record<string, Intl.DateTimeFormatOptions>} */
const TIME_STYLES = {
  month: { month: "short", year: "numeric" },
  day: { month: "short", day: "numeric" },
  date: { month: "short", day: "numeric", year: "numeric" },
  weekday: { weekday: "short", month: "short", day: "numeric", year: "numeric" },
  clock: { hour: "2-digit", minute: "2-digit" },
  seconds: { hour: "2-digit", minute: "2-digit", second: "2-digit" },
  minute: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit" },
  moment: { month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" },
  full: { year: "numeric", month: "short", day: "numeric", hour: "2-digit", minute: "2-digit", second: "2-digit" },
};

/**
 * @param {string | number} when An instant, or a date, which is the same day in every zone.
 * @param {string} style A key of TIME_STYLES.
 * @param {string} [zone] By default the browser's.
 */
export function time(when, style, zone) {
  const instant = new Date(when);
  if (Number.isNaN(instant.getTime())) return String(when);
  if (style === "moment" && instant.getFullYear() !== new Date().getFullYear()) style = "full";
  const timeZone = typeof when === "string" && when.length === 10 ? "UTC" : zone;
  return timeFormat({ ...TIME_STYLES[style], hourCycle: "h23", timeZone }).format(instant);
}

/** Turns a name from the config or the catalog into words. @param {string} name */
export function words(name) {
  return sentence(name.replaceAll("_", " ").trim().replace(/\b(id|usd|eur|url|ip)\b/g, (word) => word.toUpperCase()));
}

/** @param {string} text */
export const sentence = (text) => text.charAt(0).toUpperCase() + text.slice(1);
