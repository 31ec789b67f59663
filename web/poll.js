// Asks the viewer for news, one request at a time.
import { readFeed } from "./records.js";

const RUNNING_MS = 100;
const STOPPED_MS = 400;
const HIDDEN_MS = 2000;
const TIMEOUT_MS = 5000;

/** @param {number} from */
async function ask(from) {
  const request = new AbortController();
  const timer = setTimeout(() => request.abort(), TIMEOUT_MS);
  try {
    const answer = await fetch(`feed?from=${from}`, { signal: request.signal });
    return answer.ok ? readFeed(await answer.json()) : null;
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}

/** @param {(feed: import("./records.js").Feed | null) => void} take Gets null if none came. */
export function poll(take) {
  let from = 0;
  async function step() {
    const began = performance.now();
    const feed = await ask(from);
    from = feed?.next ?? 0; // whatever answers after a failure may be another viewer
    const period = document.hidden
      ? HIDDEN_MS
      : feed?.state === "running"
        ? RUNNING_MS
        : STOPPED_MS;
    setTimeout(step, Math.max(began + period - performance.now(), RUNNING_MS / 4));
    take(feed);
  }
  step();
}
