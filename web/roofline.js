// The device's ceilings on logarithmic axes, with a point for each stage.
import { byId, fill, makeSvg, setAttributes, setText } from "./dom.js";
import { scaled } from "./format.js";
import { stageColour } from "./graph.js";
import { firstFree } from "./room.js";
import { multiples } from "./ticks.js";

/** @typedef {{x: number, y: number, text: string, anchor: string, turn?: number}} Words */

/** The plot within the drawing's viewBox. */
const PLOT = { left: 36, right: 350, top: 18, bottom: 220 };
const LETTER_PX = 6.4;
const LINE_PX = 12;

/**
 * Whole decades round the values.
 * @param {number[]} values
 * @param {number} from
 * @param {number} to
 */
function logScale(values, from, to) {
  const low = Math.floor(Math.log10(Math.min(...values) / 1.2));
  const high = Math.ceil(Math.log10(Math.max(...values) * 1.5));
  return {
    least: 10 ** low,
    decades: multiples(low, high, Math.ceil((high - low) / 7)).map((power) => 10 ** power),
    at: (/** @type {number} */ value) =>
      from + ((Math.log10(value) - low) / (high - low)) * (to - from),
  };
}

/** @param {number} value */
const brief = (value) =>
  value >= 1e-3 && value < 1e3 ? `${+value.toPrecision(1)}` : scaled(value, "").replace(" ", "");

/**
 * A name goes above its roof, or below it if the next roof up or that one's name is in the way.
 * @param {{unit: string, gflops: number}[]} roofs
 * @param {(gflops: number) => number} heightOf
 * @returns {Words[]}
 */
function nameRoofs(roofs, heightOf) {
  let taken = -Infinity;
  return [...roofs]
    .sort((a, b) => b.gflops - a.gflops)
    .map(({ unit, gflops }) => {
      const line = heightOf(gflops);
      const y = line - 6 - LINE_PX > taken ? line - 6 : Math.max(line, taken + 2) + LINE_PX;
      taken = Math.max(line, y);
      const text = `${unit.toUpperCase()} ${scaled(1e9 * gflops, "FLOP/s")}`;
      return { x: PLOT.right - 2, y, anchor: "end", text };
    });
}

/** @param {import("./records.js").Feed} feed */
export function drawRoofline(feed) {
  const { name, memoryGbs, roofs } = feed.device;
  const stages = feed.stages.filter((stage) => stage.intensity > 0 && stage.gflops > 0);
  const isShown = memoryGbs > 0 && roofs.length > 0 && stages.length > 0;
  byId("roofline").hidden = !isShown;
  if (!isShown) return;
  setText(byId("device"), name);

  const { left, right, top, bottom } = PLOT;
  const peaks = roofs.map((roof) => roof.gflops);
  const ridges = peaks.flatMap((peak) => [peak / memoryGbs / 5, (peak / memoryGbs) * 4]);
  const x = logScale([...ridges, ...stages.map((stage) => stage.intensity)], left, right);
  const y = logScale(
    [...peaks, x.least * memoryGbs, ...stages.map((stage) => stage.gflops)],
    bottom,
    top,
  );
  const [foot, highest] = [y.at(x.least * memoryGbs), Math.max(...peaks)];
  const corner = (/** @type {number} */ peak) => `${x.at(peak / memoryGbs)} ${y.at(peak)}`;
  const outline = `M${left} ${foot}L${corner(highest)}H${right}`;
  byId("roof-grid").setAttribute(
    "d",
    [
      ...x.decades.map((value) => `M${x.at(value)} ${top}V${bottom}`),
      ...y.decades.map((value) => `M${left} ${y.at(value)}H${right}`),
    ].join(""),
  );
  byId("roof-area").setAttribute("d", `${outline}V${bottom}H${left}Z`);
  byId("roof-lines").setAttribute(
    "d",
    outline + peaks.map((peak) => `M${corner(peak)}H${right}`).join(""),
  );

  const [run, rise] = [x.at(highest / memoryGbs) - left, y.at(highest) - foot];
  /** @type {Words[]} */
  const words = [
    ...x.decades.map((value) => ({
      x: x.at(value),
      y: bottom + 13,
      text: brief(value),
      anchor: "middle",
    })),
    ...y.decades.map((value) => ({
      x: left - 5,
      y: y.at(value) + 3,
      text: brief(value),
      anchor: "end",
    })),
    ...nameRoofs(roofs, y.at),
    { x: 0, y: 8, text: "GFLOP/s", anchor: "start" },
    { x: (left + right) / 2, y: bottom + 27, text: "FLOP per byte", anchor: "middle" },
    {
      x: left + run / 2 - 3,
      y: foot + rise / 2 - 5,
      anchor: "middle",
      text: scaled(1e9 * memoryGbs, "B/s"),
      turn: (Math.atan2(rise, run) * 180) / Math.PI,
    },
  ];
  fill(
    byId("roof-words"),
    words,
    () => makeSvg("text"),
    (element, w) => {
      setAttributes(element, {
        transform: `translate(${w.x} ${w.y}) rotate(${w.turn ?? 0})`,
        "text-anchor": w.anchor,
      });
      setText(element, w.text);
    },
  );
  drawPoints(
    feed,
    stages.map((stage) => ({ stage, px: x.at(stage.intensity), py: y.at(stage.gflops) })),
  );
}

/**
 * A label goes beside its point, or failing that below it, clear of other points and labels.
 * @param {import("./records.js").Feed} feed
 * @param {{stage: import("./records.js").Stage, px: number, py: number}[]} points
 */
function drawPoints(feed, points) {
  const taken = points.map(({ px, py }) => ({ left: px - 5, top: py - 5, width: 10, height: 10 }));
  const makePoint = () => makeSvg("g", makeSvg("circle"), makeSvg("text"), makeSvg("title"));
  fill(byId("roof-points"), points, makePoint, (point, { stage, px, py }) => {
    const id = stage.id.slice(0, 16);
    const width = LETTER_PX * id.length;
    const places = [-2, 6, 18, 30]
      .flatMap((drop) =>
        [px + 7, px - 7 - width].map((left) => ({ left, top: py + drop, width, height: LINE_PX })),
      )
      .filter(({ left }) => left >= PLOT.left && left + width <= PLOT.right);
    const room = firstFree(places, taken) ?? places[0];
    taken.push(room);
    const [dot, label, title] = point.children;
    point.style.transform = `translate(${px}px, ${py}px)`;
    point.style.setProperty("--colour", stageColour(feed, stage.id));
    dot.setAttribute("r", "5");
    setAttributes(label, { x: room.left - px, y: room.top + 9 - py });
    setText(label, id);
    const speed = scaled(1e9 * stage.gflops, "FLOP/s");
    setText(title, `${stage.id}: ${speed} at ${stage.intensity.toPrecision(3)} FLOP/B`);
  });
}
