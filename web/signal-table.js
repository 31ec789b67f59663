// The table of signals.
import { signalColour } from "./colours.js";
import { byId, fill, setText } from "./dom.js";
import { clock, duration, fixed, frequency, percent, scaled } from "./format.js";
import { makeRow, watchRows } from "./rows.js";

/** @typedef {import("./signals.js").Signal} Signal */

/** Events come some seconds late, so a signal is dimmed only after this long. */
const PAST_S = 10;
const COLUMNS = 8;

export class SignalTable {
  /** @type {Signal[]} */
  #shown = [];

  /** @param {(signal: Signal) => void} choose */
  constructor(choose) {
    watchRows((index) => choose(this.#shown[index]));
  }

  /** @param {Signal[]} signals @param {import("./records.js").Frame} [latest] */
  draw(signals, latest) {
    this.#shown = signals;
    byId("signals").hidden = signals.length === 0;
    setText(byId("signal-count"), `${signals.length} heard, the strongest first`);
    fill(
      byId("signal-rows"),
      signals,
      () => makeRow(COLUMNS),
      (row, signal) => {
        const { event } = signal;
        row.classList.toggle("past", !!latest && latest.end - signal.end > PAST_S);
        row.style.setProperty("--colour", signalColour(event));
        setText(row.children[0].children[0], signal.name);
        [
          frequency(signal.hz, latest?.binHz ?? 1),
          fixed(event.snr, 1, "dB"),
          scaled(event.width, "Hz"),
          percent(event.confidence),
          scaled(event.symbolRate, "Bd"),
          `${signal.burstCount}`,
          duration(signal.onAir),
          clock(signal.end, event.epoch),
        ].forEach((text, i) => setText(row.children[i + 1], text));
      },
    );
  }
}
