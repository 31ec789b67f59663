// Draws one measure of one beacon against time.
import { GRID, LIMIT } from "./colours.js";
import { prepare } from "./dom.js";
import { decimalsFor, fixed } from "./format.js";
import { cadence } from "./logs.js";
import { labelAxis, multiples, roundStep } from "./ticks.js";

/** @typedef {import("./records.js").Row} Row */
/** @typedef {(row: Row) => number} Field */
/** @typedef {{value: Field, limit: Field, leastSpan: number}} Measure */

/** @type {Measure} */
export const LEVEL = { value: (row) => row.snr, limit: (row) => row.limit, leastSpan: 6 };
/** @type {Measure} */
export const SHIFT = { value: (row) => row.shift, limit: () => NaN, leastSpan: 0.1 };

/** @param {Row[]} rows @param {Measure} measure */
function fit(rows, measure) {
  const known = [...rows.map(measure.value), ...rows.map(measure.limit)].filter(isFinite);
  const [least, most] = known.length ? [Math.min(...known), Math.max(...known)] : [0, 0];
  const span = 1.35 * Math.max(most - least, measure.leastSpan);
  return { top: (least + most + span) / 2, span };
}

/**
 * The line breaks at a row without a value, and where rows are missing.
 * @param {{canvas: HTMLCanvasElement, axis: HTMLElement, colour: string}} plot
 * @param {Row[]} rows
 * @param {Measure} measure
 * @param {{shareOf: (time: number) => number, ticks: {at: number}[], chosen?: Row}} times
 */
export function drawTrace({ canvas, axis, colour }, rows, measure, times) {
  const { pen, width, height, ratio } = prepare(canvas);
  const { top, span } = fit(rows, measure);
  const step = roundStep(span / 4.5);
  const ticks = multiples(top - 0.95 * span, top - 0.05 * span, step).map((value) => ({
    at: (top - value) / span,
    text: fixed(value, decimalsFor(step)),
  }));
  labelAxis(axis, ticks);
  pen.fillStyle = GRID;
  for (const { at } of ticks) pen.fillRect(0, Math.round(at * height), width, 1);
  for (const { at } of times.ticks) pen.fillRect(Math.round(at * width), 0, 1, height);
  pen.fillStyle = "#fff8";
  if (times.chosen) pen.fillRect(times.shareOf(times.chosen.time) * width, 0, ratio, height);

  const [line, dots, limits] = [new Path2D(), new Path2D(), new Path2D()];
  const longest = 1.5 * cadence(rows);
  const isSparse = rows.length * 6 * ratio < width;
  const joins = (/** @type {number} */ i) =>
    i > 0 &&
    i < rows.length &&
    rows[i].time - rows[i - 1].time <= longest &&
    !isNaN(measure.value(rows[i - 1]) + measure.value(rows[i]));
  rows.forEach((row, i) => {
    const x = times.shareOf(row.time) * width;
    const [y, ceiling] = [measure.value(row), measure.limit(row)].map(
      (v) => ((top - v) / span) * height,
    );
    if (joins(i)) line.lineTo(x, y);
    else if (!isNaN(y)) line.moveTo(x, y);
    if (!isNaN(y) && (isSparse || !(joins(i) || joins(i + 1)))) {
      dots.moveTo(x, y);
      dots.arc(x, y, 2 * ratio, 0, 2 * Math.PI);
    }
    if (!isNaN(ceiling)) {
      limits.moveTo(x - 3 * ratio, ceiling);
      limits.lineTo(x + 3 * ratio, ceiling);
      limits.lineTo(x, ceiling + 6 * ratio);
      limits.closePath();
    }
  });
  pen.lineJoin = "round";
  pen.lineWidth = ratio;
  pen.strokeStyle = LIMIT;
  pen.stroke(limits);
  pen.lineWidth = (isSparse ? 1.5 : 1) * ratio;
  pen.strokeStyle = pen.fillStyle = colour;
  pen.stroke(line);
  pen.fill(dots);
}
