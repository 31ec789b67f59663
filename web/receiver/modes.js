// The ways of listening, and which of them suits a signal.
import { clamp } from "../format.js";

/**
 * Widths are the least, the usual and the most. `side` is where the band lies from the dial.
 * @type {Record<string, {name: string, widths: number[], side: number, step: number}>}
 */
export const MODES = {
  nfm: { name: "FM", widths: [2e3, 12.5e3, 43e3], side: 0, step: 500 },
  wfm: { name: "FM stereo", widths: [50e3, 200e3, 216e3], side: 0, step: 10e3 },
  am: { name: "AM", widths: [1e3, 9e3, 43e3], side: 0, step: 500 },
  usb: { name: "USB", widths: [200, 2700, 5e3], side: 1, step: 20 },
  lsb: { name: "LSB", widths: [200, 2700, 5e3], side: -1, step: 20 },
  cw: { name: "CW", widths: [50, 300, 1e3], side: 0, step: 10 },
  raw: { name: "As it is", widths: [0, 0, 0], side: 0, step: 0 },
};

/** From the dial to the nearer edge of a sideband. */
export const SIDEBAND_GAP_HZ = 300;

/** @typedef {{hz: number, width: number, family?: string}} Heard `hz` is its middle. */

/** @param {Heard} signal @param {number} radioHz Its true frequency, or NaN. */
export function guessMode({ width, family = "" }, radioHz) {
  const sideband = radioHz < 10e6 && !(radioHz > 5.2e6 && radioHz < 5.5e6) ? "lsb" : "usb";
  const isKeyed = ["carrier", "ook"].includes(family);
  if (family === "am") return "am";
  if (family === "ssb") return sideband;
  if (width > 60e3 && !isKeyed) return "wfm";
  if (family === "fm") return "nfm";
  if (isKeyed) return width < 1000 ? "cw" : "am";
  if (width < 200) return "cw";
  if (width < 3500 && !(radioHz > 60e6)) return family ? "usb" : sideband;
  return radioHz < 29e6 || (radioHz > 108e6 && radioHz < 137e6) ? "am" : "nfm";
}

/**
 * The dial and the width that take in a signal. A narrow one goes to the middle of a sideband.
 * @param {string} mode
 * @param {Heard} signal
 */
export function tuneTo(mode, { hz, width, family }) {
  const { widths, side } = MODES[mode];
  const isSpeech = family === "ssb" || width > 1800;
  const dial = hz - side * (isSpeech ? Math.min(width, widths[1]) / 2 + SIDEBAND_GAP_HZ : 1500);
  const wanted = Number(((side ? 1 : 1.2) * width || 0).toPrecision(2));
  return { hz: dial, width: clamp(wanted, widths[1], widths[2]) };
}

const REACH_COLUMNS = 10;
const ABOVE_NOISE_DB = 6;
const BELOW_PEAK_DB = 26;

/**
 * The signal at a column or near it, from levels across the view. With none, that column alone.
 * @param {Float32Array} levels
 * @param {number} share Of the view's width.
 * @param {import("../interval.js").Interval} view
 * @returns {Heard}
 */
export function findSignal(levels, share, view) {
  const noise = levels.filter(isFinite).sort()[levels.length >> 3];
  const at = clamp(Math.floor(share * levels.length), 0, levels.length - 1);
  const strongest = (/** @type {number} */ from, /** @type {number} */ to) =>
    from + levels.subarray(from, to + 1).reduce((best, v, i, all) => (v > all[best] ? i : best), 0);
  let peak = strongest(Math.max(at - REACH_COLUMNS, 0), at + REACH_COLUMNS);
  if (!(levels[peak] > noise + ABOVE_NOISE_DB)) return { hz: view.valueAt(share), width: NaN };

  /** @param {number} step A dip of a few columns does not end it. */
  function edge(step) {
    const least = Math.max(noise + ABOVE_NOISE_DB, levels[peak] - BELOW_PEAK_DB);
    let last = peak;
    for (let x = peak; Math.abs(x - last) <= 3; x += step) if (levels[x] > least) last = x;
    return last;
  }
  peak = strongest(edge(-1), edge(1));
  const [low, high] = [edge(-1), edge(1) + 1].map((x) => view.valueAt(x / levels.length));
  return { hz: (low + high) / 2, width: high - low };
}
