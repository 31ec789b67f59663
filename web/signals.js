// Gathers events into signals: one that goes on, or that comes back with the same label, is one.

/** @typedef {import("./records.js").Detection} Detection */
/** @typedef {{time: number, end: number, hz: number, width: number}} Burst */

const MOST_SIGNALS = 200;
const MOST_BURSTS = 300;

/** Events this close in time are parts of one burst. */
const SEAM_S = 0.005;

export class Signal {
  /**
   * The latest, oldest first.
   * @type {Burst[]}
   */
  bursts = [];
  burstCount = 0;
  onAir = 0;
  /**
   * How long each label has been given.
   * @type {Map<string, number>}
   */
  #votes = new Map();

  /** @param {Detection} event @param {number} hz */
  constructor(event, hz) {
    /** The latest event with the label that has been given longest. */
    this.event = event;
    this.hz = hz;
    this.end = event.end;
    this.add(event, hz);
  }

  get name() {
    return this.event.label || this.event.stage || "signal";
  }

  /** @param {Detection} event */
  goesOnIn(event) {
    const last = this.bursts.at(-1);
    return !!last && !event.isSpot && event.time >= last.time && event.time <= last.end + SEAM_S;
  }

  /** @param {Detection} event @param {number} hz */
  add(event, hz) {
    const last = this.bursts.at(-1);
    const burst = {
      time: event.time,
      end: event.end,
      hz: hz + event.above,
      width: event.width || 0,
    };
    if (last && this.goesOnIn(event)) {
      this.onAir += Math.max(event.end - last.end, 0);
      Object.assign(last, burst, { time: last.time, end: Math.max(last.end, event.end) });
    } else {
      this.onAir += event.end - event.time;
      this.burstCount++;
      if (this.bursts.push(burst) > MOST_BURSTS) this.bursts.shift();
    }
    const votes = (this.#votes.get(event.label) ?? 0) + event.end - event.time;
    this.#votes.set(event.label, votes);
    if (votes >= (this.#votes.get(this.event.label) ?? 0)) [this.event, this.hz] = [event, hz];
    this.end = this.bursts[this.bursts.length - 1].end;
  }
}

export class Signals {
  /**
   * The one heard longest ago comes first.
   * @type {Set<Signal>}
   */
  #all = new Set();

  /** @param {Detection} event @param {import("./records.js").Frame} [frame] Of its time. */
  add(event, frame) {
    const hz = isNaN(event.freq) ? (frame?.centre || 0) + event.offset : event.freq;
    let signal = this.#match(event, hz, 2 * (frame?.binHz ?? 0));
    if (signal) signal.add(event, hz);
    else signal = new Signal(event, hz);
    this.#all.delete(signal);
    this.#all.add(signal);
    if (this.#all.size > MOST_SIGNALS) this.#all.delete(this.#all.values().next().value);
  }

  /** @param {Detection} event @param {number} hz @param {number} leastHz */
  #match(event, hz, leastHz) {
    let [best, nearest] = [/** @type {Signal | null} */ (null), Infinity];
    for (const signal of this.#all) {
      const known = signal.event;
      if (known.stage !== event.stage) continue;
      if (known.label !== event.label && !signal.goesOnIn(event)) continue;
      const apart = isNaN(hz) && isNaN(signal.hz) ? 0 : Math.abs(hz - signal.hz);
      const reach = Math.max(Math.min(known.width, event.width) / 2 || 0, leastHz);
      if (apart <= reach && apart < nearest) [best, nearest] = [signal, apart];
    }
    return best;
  }

  /**
   * The strongest first. Where `classify` passes on what `detect` found, only the later counts.
   * @param {import("./records.js").Graph} graph
   */
  list(graph) {
    const all = [...this.#all];
    const heard = new Set(all.map((signal) => signal.event.stage));
    const passedOn = new Set(graph.stages.flatMap((s) => (heard.has(s.id) ? s.inputs : [])));
    return all
      .filter((signal) => !passedOn.has(signal.event.stage))
      .sort((a, b) => (b.event.snr || 0) - (a.event.snr || 0) || (a.hz || 0) - (b.hz || 0));
  }
}
