// Shows the marks: as boxes on the waterfall, and as a table.
import { placeBoxes } from "../boxes.js";
import { signalColour } from "../colours.js";
import { byId, fill, setText } from "../dom.js";
import { duration, fixed, frequency, scaled } from "../format.js";
import { makeRow, watchRows } from "../rows.js";

/** @typedef {import("./marks.js").Mark} Mark */

const MOST_BOXES = 300;
const MOST_NAMED = 20; // of the survey's, whose names would hide a busy band
const MOST_ROWS = 200;
const MARGIN_PX = 2;
const SLACK_PX = 6;

/** @param {Mark} mark */
const nameOf = ({ label, state }) =>
  (label || "unnamed") + { found: "", saved: " ✓", unsaved: " *" }[state];

/**
 * The one at a place on the waterfall: the strongest for its width, and a label before all.
 * @param {Mark[]} marks
 * @param {import("./view.js").View} view
 * @param {import("./scope.js").Cursor} at
 * @returns {Mark | undefined}
 */
export function markAt(marks, view, at) {
  const fall = byId("waterfall");
  const [x, y] = [at.x * fall.clientWidth, Math.max(at.y, 0) * fall.clientHeight];
  const near = marks
    .filter((mark) => view.overlaps(mark))
    .map((mark) => ({ mark, ...view.rectangle(mark, fall) }))
    .filter(({ left, width }) => x > left - SLACK_PX && x < left + width + SLACK_PX)
    .filter(({ top, height }) => at.y < 0 || (y > top - SLACK_PX && y < top + height + SLACK_PX));
  const claim = (/** @type {Mark} */ { state, snr, low, high }) =>
    (state === "found" || high - low > view.hz.span / 2 ? snr || 0 : 200) -
    10 * Math.log10(high - low);
  near.sort((a, b) => claim(b.mark) - claim(a.mark));
  return near[0]?.mark;
}

/** @param {Mark[]} marks @param {import("./view.js").View} view */
export function drawMarks(marks, view) {
  const shown = marks.filter((mark) => view.overlaps(mark)).slice(0, MOST_BOXES);
  placeBoxes(
    shown.map((mark, rank) => {
      const { left, top, width, height } = view.rectangle(mark, byId("waterfall"));
      const [pad, both] = [MARGIN_PX, 2 * MARGIN_PX];
      const box = { left: left - pad, top: top - pad, width: width + both, height: height + both };
      const name = mark.state !== "found" || rank < MOST_NAMED ? nameOf(mark) : "";
      return { name, colour: signalColour(mark), outlines: [box] };
    }),
  );
}

export class MarkTable {
  /** @type {Mark[]} */
  #marks = [];

  /** @param {(mark: Mark) => void} choose */
  constructor(choose) {
    watchRows((index) => choose(this.#marks[index]));
  }

  /** @param {Mark[]} marks @param {number} origin */
  draw(marks, origin) {
    if (marks === this.#marks) return;
    this.#marks = marks;
    fill(
      byId("signal-rows"),
      marks.slice(0, MOST_ROWS),
      () => makeRow(5),
      (row, mark) => {
        const width = mark.high - mark.low;
        row.style.setProperty("--colour", signalColour(mark));
        setText(row.children[0].children[0], nameOf(mark));
        [
          frequency((origin || 0) + mark.low + width / 2, width / 20),
          fixed(mark.snr, 0, "dB"),
          fixed(mark.time, 2, "s"),
          scaled(width, "Hz"),
          duration(mark.end - mark.time),
        ].forEach((text, i) => setText(row.children[i + 1], text));
      },
    );
  }
}
