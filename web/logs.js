// The rows of each beacon.

/** @typedef {import("./records.js").Row} Row */
/** @typedef {{name: string, freq: number, hasShift: boolean, rows: Row[]}} Log */

const MOST_LOGS = 200;
const MOST_ROWS = 4000;
const REACH_S = 30 * 86400;

export class Logs {
  /** @type {Map<string, Log>} */
  #logs = new Map();
  /** Grows with every row, so that a painter can tell when there is nothing new. */
  count = 0;
  #now = 0;

  /** @param {Row} row */
  add(row) {
    const key = `${row.stage}\n${row.name}`;
    if (!this.#logs.has(key) && this.#logs.size >= MOST_LOGS) return;
    const log = this.#logs.get(key) ?? { name: row.name, freq: NaN, hasShift: false, rows: [] };
    this.#logs.set(key, log);
    let place = log.rows.length;
    while (place > 0 && log.rows[place - 1].time > row.time) place--;
    log.rows.splice(place, 0, row);
    if (log.rows.length > MOST_ROWS) log.rows.shift();
    log.freq = row.freq || log.freq;
    log.hasShift ||= !isNaN(row.shift);
    this.#now = row.time;
    this.count++;
  }

  /** Only with rows near the last to come, so that one wild time cannot squeeze the rest. */
  list() {
    const isNear = (/** @type {Row} */ row) => Math.abs(row.time - this.#now) < REACH_S;
    return [...this.#logs.values()]
      .map((log) => ({ ...log, rows: log.rows.filter(isNear) }))
      .filter((log) => log.rows.length > 0);
  }
}

/**
 * The usual time from one row to the next, which can be longer than a row.
 * @param {Row[]} rows
 */
export function cadence(rows) {
  const steps = Float64Array.from(rows.slice(1), (row, i) => row.time - rows[i].time).sort();
  return steps[steps.length >> 2] ?? 0;
}
