// The graph as a tree, with each stage's timings.
import { seriesColour } from "./colours.js";
import { byId, fill, make, place, setText } from "./dom.js";
import { fixed, percent, phrase, scaled } from "./format.js";

/** @typedef {import("./records.js").Feed} Feed */
/** @typedef {import("./records.js").Graph["stages"][number]} Link */

const PX = { input: 26, row: 48, indent: 13, dotX: 5, dotY: 10 };
const DEEPEST = 6;

/**
 * A stage has the same colour in every panel.
 * @param {Feed} feed
 * @param {string} id
 */
export const stageColour = (feed, id) =>
  seriesColour(
    Math.max(
      feed.stages.findIndex((stage) => stage.id === id),
      0,
    ),
  );

/**
 * Each stage comes under its source, whose place is `parent`; the input's is -1. One whose source
 * is not listed before it hangs from the input.
 * @param {Link[]} links
 */
function arrange(links) {
  const sources = links.map((link, i) => links.findIndex((l, j) => j < i && l.id === link.from));
  /** @type {{link: Link, depth: number, parent: number}[]} */
  const nodes = [];
  /** @param {number} source @param {number} parent @param {number} depth */
  function descend(source, parent, depth) {
    links.forEach((link, i) => {
      if (sources[i] !== source) return;
      descend(i, nodes.push({ link, depth, parent }) - 1, Math.min(depth + 1, DEEPEST));
    });
  }
  descend(-1, -1, 1);
  return nodes;
}

const makeStage = () =>
  make(
    "li",
    "",
    make("p", "", make("b"), make("small")),
    make("span"),
    make("i"),
    make("small"),
    make("small"),
  );

/** @param {Feed} feed */
export function drawGraph(feed) {
  const nodes = arrange(feed.graph.stages);
  byId("graph").hidden = nodes.length === 0;
  const total = feed.stages.reduce((sum, stage) => sum + (stage.total || 0), 0);
  const top = (/** @type {number} */ i) => (i < 0 ? 0 : PX.input + i * PX.row);
  const indent = (/** @type {number} */ i) => (nodes[i]?.depth ?? 0) * PX.indent;
  const elbows = nodes.map(({ parent }, i) => {
    const [from, to] = [parent, i].map((n) => ({ x: indent(n) + PX.dotX, y: top(n) + PX.dotY }));
    return `M${from.x} ${from.y}V${to.y - 5}q0 5 5 5H${to.x}`;
  });
  byId("links").setAttribute("d", elbows.join(""));

  fill(byId("stages"), [null, ...nodes.map((node) => node.link)], makeStage, (item, link, i) => {
    const stage = link && feed.stages.find(({ id }) => id === link.id);
    const share = stage ? stage.total / total : NaN;
    const [title, shareText, , times, roof] = item.children;
    place(item, { height: top(i) - top(i - 1), "--indent": indent(i - 1) });
    item.style.setProperty("--colour", stage ? stageColour(feed, stage.id) : "var(--dim)");
    item.style.setProperty("--share", `${100 * share || 0}%`);
    item.classList.toggle("limiting", link?.id === feed.run.bottleneck);
    item.title = link ? phrase(link.type, `from ${link.from}`, `gives ${link.gives}`) : "";
    setText(title.children[0], link?.id ?? "input");
    setText(
      title.children[1],
      link ? phrase(stage?.kernel ?? link.type, stage?.unit ?? "") : scaled(feed.graph.rate, "S/s"),
    );
    setText(shareText, stage ? fixed(100 * share, 1, "%") : "");
    setText(
      times,
      stage ? phrase(`p50 ${scaled(stage.p50, "s")}`, `p99 ${scaled(stage.p99, "s")}`) : "",
    );
    setText(roof, stage ? phrase(`${percent(stage.roofFraction)} roof`, stage.bound) : "");
  });
}
