// Buckets are named as the API names them: dates for days, weeks and months, and otherwise times with the rollup's offset.

/** @import { Parameters } from "./api.js" */

const MINUTE = 60_000;
const HOUR = 60 * MINUTE;
const DAY = 24 * HOUR;
// More buckets than a chart has pixels for are left unfilled.
const MOST_FILLED = 3000;

/** @param {string} date @param {number} days */
export const addDays = (date, days) => new Date(Date.parse(date) + days * DAY).toISOString().slice(0, 10);

/** @param {string} grain */
export const isClockGrain = (grain) => grain === "minute" || grain === "hour";

/** The start of the bucket after the one that starts at an instant. @param {number} start @param {string} grain */
export function nextBucket(start, grain) {
  const date = new Date(start);
  if (grain === "month") return date.setUTCMonth(date.getUTCMonth() + 1);
  return start + (grain === "minute" ? MINUTE : grain === "hour" ? HOUR : grain === "day" ? DAY : 7 * DAY);
}

/** The bucket that holds a time with the rollup's offset. @param {string} when @param {string} grain */
export function bucketOf(when, grain) {
  const date = when.slice(0, 10);
  const offset = /(Z|[+-]\d\d:\d\d)$/.exec(when)?.[0] ?? "Z";
  if (grain === "minute") return `${when.slice(0, 16)}:00${offset}`;
  if (grain === "hour") return `${when.slice(0, 13)}:00:00${offset}`;
  if (grain === "week") return addDays(date, -((new Date(date).getUTCDay() + 6) % 7));
  return grain === "month" ? `${date.slice(0, 8)}01` : date;
}

/** The range that one bucket covers. @param {string} bucket @param {string} grain @returns {Parameters} */
export function rangeOf(bucket, grain) {
  const end = new Date(nextBucket(Date.parse(bucket), grain)).toISOString();
  return { from: bucket, to: isClockGrain(grain) ? end : end.slice(0, 10) };
}

/**
 * Lists the starts of all buckets up to the present, since an answer leaves out those with no rows.
 * @param {{from?: string, to?: string, now: string}} range
 * @param {number[]} present
 * @param {string} grain
 */
export function allBuckets({ from, to, now }, present, grain) {
  const first = from ? Date.parse(bucketOf(from, grain)) : Math.min(...present);
  const end = to ? Date.parse(isClockGrain(grain) ? to : to.slice(0, 10)) : Infinity;
  const last = Math.min(end - 1, Date.parse(bucketOf(now, grain)));
  const filled = [];
  for (let start = first; start <= last && filled.length <= MOST_FILLED; start = nextBucket(start, grain)) filled.push(start);
  return [...new Set(filled.length > MOST_FILLED ? present : [...filled, ...present])].sort((a, b) => a - b);
}

/** The grain that gives a range a readable number of buckets. @param {Parameters} parameters */
export function grainFor({ range, from, to }) {
  if (range === "all") return "day";
  const span = String(range ?? "");
  const length = span ? parseInt(span) * (span.endsWith("m") ? MINUTE : span.endsWith("h") ? HOUR : DAY) : Date.parse(String(to)) - Date.parse(String(from));
  return length <= 3 * HOUR ? "minute" : length <= 3 * DAY ? "hour" : length <= 400 * DAY ? "day" : "month";
}
