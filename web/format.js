// Numbers as text. One that is unknown is a dash.

const NONE = "–";
const PREFIXES = ["n", "µ", "m", "", "k", "M", "G", "T", "P"];

/** @param {number} value @param {number} least @param {number} most */
export const clamp = (value, least, most) => Math.min(Math.max(value, least), most);

/**
 * The decimals that tell apart numbers `step` from each other.
 * @param {number} step
 */
export const decimalsFor = (step) => clamp(Math.ceil(-Math.log10(step) - 1e-6), 0, 12) || 0;

/** @param {number} value @param {number} decimals */
export function fixed(value, decimals, unit = "") {
  if (!isFinite(value)) return NONE;
  const digits = value
    .toFixed(decimals)
    .replace(/^-(?=[0.]*$)/, "")
    .replace("-", "−");
  return unit ? `${digits} ${unit}` : digits;
}

/**
 * Three figures and an SI prefix.
 * @param {number} value
 * @param {string} unit
 */
export function scaled(value, unit) {
  if (!isFinite(value)) return NONE;
  const rounded = Number(value.toPrecision(3));
  const power = rounded ? clamp(Math.floor(Math.log10(Math.abs(rounded)) / 3), -3, 5) : 0;
  const digits = `${Number((rounded / 1000 ** power).toPrecision(3))}`.replace("-", "−");
  return `${digits} ${PREFIXES[power + 3]}${unit}`.trim();
}

/** @param {number} share */
export const percent = (share) => fixed(100 * share, 0, "%");

/** @param {number} hz */
export function frequencyUnit(hz) {
  const power = clamp(Math.floor(Math.log10(Math.abs(hz)) / 3), 0, 3) || 0;
  return { size: 1000 ** power, name: `${PREFIXES[power + 3]}Hz` };
}

/** @param {number} hz @param {number} resolution */
export function frequency(hz, resolution) {
  const unit = frequencyUnit(hz);
  return fixed(hz / unit.size, decimalsFor(resolution / unit.size), unit.name);
}

/** @param {number} hz As it would be typed, to the nearest `step`: 145.5M */
export function typedHertz(hz, step = 1) {
  const unit = frequencyUnit(hz);
  const digits = (hz / unit.size).toFixed(decimalsFor(step / unit.size));
  return isFinite(hz) ? `${Number(digits)}${unit.name.slice(0, -2)}` : "";
}

/** @type {Record<string, number>} */
const FACTORS = { "": 1, us: 1e-6, µs: 1e-6, ms: 1e-3, k: 1e3, K: 1e3, M: 1e6, G: 1e9 };
const QUANTITY = /^([-+]?[\d.]+(?:e-?\d+)?)\s*([uµm]s|[kKMG]?)(?:Hz|s)?$/;

/** @param {string} text Such as 12.5k, 145,5 MHz or 20ms. Anything else is NaN. */
export function parseQuantity(text) {
  const [, digits, prefix] = text.trim().replace("−", "-").replace(",", ".").match(QUANTITY) ?? [];
  return Number((Number(digits) * FACTORS[prefix]).toPrecision(15));
}

/** @param {number} seconds */
export function duration(seconds) {
  if (!(seconds >= 60)) return scaled(seconds, "s");
  const [s, m] = [Math.floor(seconds), Math.floor(seconds / 60)];
  return m < 60 ? `${m} min ${s % 60} s` : `${Math.floor(m / 60)} h ${m % 60} min`;
}

/**
 * The time of day in UTC, or the seconds into the input if its epoch is unknown.
 * @param {number} time
 * @param {number} epoch
 */
export function clock(time, epoch, decimals = 0) {
  const date = new Date(Math.round((epoch + time) * 1000));
  if (isNaN(date.getTime())) return fixed(time, decimals, "s");
  return date.toISOString().slice(-13, decimals ? Math.min(decimals, 3) - 4 : -5);
}

/**
 * Joins the parts that are known.
 * @param {(string | false)[]} parts
 */
export const phrase = (...parts) =>
  parts.filter((part) => part && !part.includes(NONE)).join(" · ");
