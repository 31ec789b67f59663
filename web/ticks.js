// Round numbers for axes, and their labels.
import { fill, make, setText } from "./dom.js";

const CLOCK_STEPS = [
  1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 10800, 21600, 43200,
];

/**
 * The least of 1, 2 or 5 times a power of ten that is no less.
 * @param {number} least
 */
export function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}

/**
 * The same for seconds on a clock.
 * @param {number} least
 */
export const clockStep = (least) =>
  CLOCK_STEPS.find((step) => step >= least) ?? 86400 * Math.ceil(least / 86400);

/** @param {number} low @param {number} high @param {number} step */
export function multiples(low, high, step) {
  const first = Math.ceil(low / step);
  const length = Math.min(Math.floor(high / step) - first + 1, 100);
  return Array.from({ length }, (_, i) => (first + i) * step);
}

/** @typedef {{at: number, text: string}} Tick `at` is a share of the axis, from its left or top. */

/** @param {HTMLElement} axis @param {Tick[]} ticks */
export function labelAxis(axis, ticks) {
  fill(
    axis,
    ticks,
    () => make("span"),
    (label, tick) => {
      setText(label, tick.text);
      label.style.setProperty("--at", `${100 * tick.at}%`);
    },
  );
}
