// All that has been heard of one run.
import { History } from "./history.js";
import { Logs } from "./logs.js";
import { Signals } from "./signals.js";

/** More than the viewer holds, and so can send again. */
const REMEMBERED = 4000;

/** Tells a record from a replay of it. */
class Novelty {
  /** @type {Set<string>} */
  #recent = new Set();
  /** @type {Set<string>} */
  #older = new Set();

  /** @param {(string | number)[]} parts */
  isNew(...parts) {
    const key = parts.join("\n");
    if (this.#recent.has(key) || this.#older.has(key)) return false;
    if (this.#recent.size >= REMEMBERED) [this.#older, this.#recent] = [this.#recent, new Set()];
    this.#recent.add(key);
    return true;
  }
}

export class Session {
  history = new History();
  signals = new Signals();
  logs = new Logs();
  #frames = new Novelty();
  #events = new Novelty();
  #rows = new Novelty();

  /** @param {import("./records.js").Graph} graph */
  constructor(graph) {
    this.graph = graph;
  }

  /** @param {import("./records.js").Feed} feed */
  add(feed) {
    this.graph = feed.graph;
    for (const f of feed.frames) if (this.#frames.isNew(f.segment, f.time)) this.history.add(f);
    for (const e of feed.events)
      if (this.#events.isNew(e.stage, e.time, e.offset, e.label))
        this.signals.add(e, this.history.at(e.time));
    for (const r of feed.rows) if (this.#rows.isNew(r.stage, r.name, r.time)) this.logs.add(r);
  }
}
