// Listening to a run: what a click or a row means, and what a retune does to the sound.
import { byId, setText } from "../dom.js";
import { levelOf } from "../history.js";
import { say } from "../requests.js";
import { findSignal } from "./modes.js";
import { drawRadio, watchRadio } from "./radio.js";
import { Receiver } from "./receiver.js";

/** @typedef {import("../records.js").Frame} Frame */
/** @typedef {import("../signals.js").Signal} Signal */

/** A click takes in so many frames on each side of its own, in which a voice shows its width. */
const NEAR_FRAMES = 12;
const SLACK_PX = 6;

/** @param {Frame} frame A real input has an odd number of bins, and starts at its centre. */
const middleOf = ({ first, binHz, codes }) =>
  codes.length % 2 ? first : first + (binHz * codes.length) / 2;

/** @param {Frame} frame */
const edgesOf = ({ first, binHz, codes }) => [first, first + binHz * (codes.length - 1)];

export class LiveReceiver {
  /** @type {Frame | undefined} */
  #latest;
  #receiver;

  /** @param {() => void} changed */
  constructor(changed) {
    watchRadio();
    this.#receiver = new Receiver({
      isLive: true,
      origin: () => (isNaN(this.#latest?.centre ?? NaN) ? NaN : 0),
      middle: () => (this.#latest ? middleOf(this.#latest) : 0),
      band: () => (this.#latest ? edgesOf(this.#latest) : []),
      part: () => ({}),
      changed,
    });
  }

  /** @param {Signal} signal */
  hear({ hz, event }) {
    const { above, width, family, isSpot } = event;
    this.#receiver.hear({ hz: hz + above, width: isSpot ? 1000 : width, family });
  }

  /**
   * @param {number} share Of the view's width.
   * @param {Frame[]} frames
   * @param {number} index Of the frame that was clicked.
   * @param {Signal[]} signals
   * @param {import("../viewport.js").Viewport} view
   */
  hearAt(share, frames, index, signals, view) {
    const [hz, columns] = [view.valueAt(share), byId("plots").clientWidth];
    const slack = (SLACK_PX * view.span) / columns;
    const [known] = signals.filter((s) => Math.abs(s.hz - hz) < s.event.width / 2 + slack);
    if (known) return this.hear(known);
    const [levels, peaks] = [new Float32Array(columns).fill(-Infinity), new Int32Array(columns)];
    for (const frame of frames.slice(Math.max(index - NEAR_FRAMES, 0), index + NEAR_FRAMES))
      view.reduce(frame, frame.codes, peaks).forEach((bin, x) => {
        if (bin >= 0) levels[x] = Math.max(levels[x], levelOf(frame, bin));
      });
    this.#receiver.hear(findSignal(levels, share, view));
  }

  /**
   * After a retune, the same station goes on if it is still in the band.
   * @param {import("../records.js").Graph} graph
   * @param {Frame | undefined} frame
   * @param {import("../viewport.js").Viewport} view
   */
  draw(graph, frame, view) {
    const isRetuned = frame && this.#latest && frame.first !== this.#latest.first;
    this.#latest = frame;
    if (isRetuned && this.#receiver.isPlaying) {
      const bin = (this.#receiver.hz - frame.first) / frame.binHz;
      if (bin >= 0 && bin < frame.codes.length) this.#receiver.play();
      else this.#receiver.stop();
      if (!this.#receiver.isPlaying) say("The station is no longer in the band.");
    }
    setText(
      byId("how-to-listen"),
      graph.isLive ? "Click a signal or a row to hear it." : "To listen, run it with --realtime.",
    );
    drawRadio(graph, frame?.centre ?? graph.centre);
    this.#receiver.draw(view);
  }
}
