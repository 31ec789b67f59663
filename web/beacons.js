// A card for each beacon's level, and for its Doppler shift, all on one span of time.
import { seriesColour } from "./colours.js";
import { byId, fill, make, setText } from "./dom.js";
import { clock, fixed, frequency } from "./format.js";
import { clockStep, labelAxis, multiples } from "./ticks.js";
import { drawTrace, LEVEL, SHIFT } from "./trace.js";

/** @typedef {import("./records.js").Row} Row */

const LABELS_APART_PX = 62;

function makeCard() {
  return make(
    "div",
    "trace",
    make("header", "", make("b"), make("small"), make("span")),
    make("div", "axis upright"),
    make("div", "frame", make("canvas")),
    make("div", "axis level"),
  );
}

/** @param {import("./logs.js").Log[]} logs @param {number} width */
function spanTimes(logs, width) {
  const first = Math.min(...logs.map(({ rows }) => rows[0].time));
  const last = Math.max(...logs.map(({ rows }) => rows[rows.length - 1].time));
  const { epoch, time, end } = logs[0].rows[0];
  const span = 1.06 * Math.max(last - first, 4 * (end - time), 1);
  const [start, zero] = [first - 0.028 * span, epoch || 0];
  const shareOf = (/** @type {number} */ t) => (t - start) / span;
  const step = clockStep((span * LABELS_APART_PX) / Math.max(width, 100));
  const ticks = multiples(zero + start, zero + start + 0.96 * span, step).map((t) => {
    const text = clock(t - zero, epoch);
    if (isNaN(epoch) || step < 60) return { at: shareOf(t - zero), text };
    const isMidnight = t % 86400 === 0;
    return {
      at: shareOf(t - zero),
      text: isMidnight ? new Date(1000 * t).toISOString().slice(5, 10) : text.slice(0, 5),
    };
  });
  return { shareOf, ticks };
}

/** @param {Row} row @param {import("./trace.js").Measure} measure */
function describe(row, measure) {
  if (!isNaN(measure.limit(row))) return `< ${fixed(row.limit, 1, "dB")}`;
  if (isNaN(measure.value(row))) return row.isMissed ? "not heard" : "no reading";
  return measure === SHIFT ? fixed(row.shift, 3, "Hz") : fixed(row.snr, 1, "dB");
}

export class Beacons {
  /** Where the pointer is along the time axis, or NaN. */
  #pointer = NaN;
  #drawn = "";

  /** @param {() => void} changed */
  constructor(changed) {
    /** @param {PointerEvent} event */
    const point = ({ type, target, offsetX, pointerType }) => {
      if (type === "pointerleave" && pointerType === "touch") return;
      const isOnPlot = type !== "pointerleave" && target instanceof HTMLCanvasElement;
      this.#pointer = isOnPlot ? offsetX / target.clientWidth : NaN;
      changed();
    };
    for (const type of /** @type {const} */ (["pointerdown", "pointermove", "pointerleave"]))
      byId("traces").addEventListener(type, point);
  }

  /** @param {import("./logs.js").Logs} all @param {number} run */
  draw(all, run) {
    const traces = byId("traces");
    byId("beacons").hidden = all.count === 0;
    const key = [run, all.count, this.#pointer, traces.clientWidth, devicePixelRatio].join();
    if (key === this.#drawn) return;
    this.#drawn = key;
    const logs = all.list();
    const cards = logs.flatMap((log, i) =>
      (log.hasShift ? [SHIFT, LEVEL] : [LEVEL]).map((measure) => ({
        log,
        measure,
        colour: seriesColour(i),
      })),
    );
    /** @type {ReturnType<typeof spanTimes> | undefined} */
    let shared;
    fill(traces, cards, makeCard, (card, { log, measure, colour }) => {
      const [header, axis, frame, timeAxis] = /** @type {HTMLElement[]} */ ([...card.children]);
      const canvas = /** @type {HTMLCanvasElement} */ (frame.firstChild);
      const times = (shared ??= spanTimes(logs, frame.clientWidth));
      const away = (/** @type {Row} */ row) => Math.abs(times.shareOf(row.time) - this.#pointer);
      const chosen = isNaN(this.#pointer)
        ? undefined
        : log.rows.reduce((a, b) => (away(b) < away(a) ? b : a));
      const subject = measure === SHIFT ? "Doppler shift" : log.freq ? frequency(log.freq, 1) : "";
      card.style.setProperty("--colour", colour);
      setText(header.children[0], log.name);
      setText(header.children[1], chosen ? clock(chosen.time, chosen.epoch) : subject);
      setText(header.children[2], describe(chosen ?? log.rows[log.rows.length - 1], measure));
      labelAxis(timeAxis, times.ticks);
      drawTrace({ canvas, axis, colour }, log.rows, measure, { ...times, chosen });
    });
  }
}
