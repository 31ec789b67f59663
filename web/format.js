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
  return `${Number((rounded / 1000 ** power).toPrecision(3))} ${PREFIXES[power + 3]}${unit}`.trim();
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
