// Asks the viewer to do things, and shows the command that did each, or why it was refused.
import { byId, setText } from "./dom.js";

/** It is in the address that the program printed. Without it, the page can only watch a run. */
export const token = new URLSearchParams(location.search).get("token") ?? "";

export class Refusal extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} path @param {object} body @param {AbortSignal} [signal] */
export async function post(path, body, signal) {
  const headers = { "X-Iqflow-Token": token };
  const answer = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal });
  if (answer.ok) return answer;
  throw new Refusal((await answer.text()).replace(/^iqflow: /gm, ""), answer.status);
}

/** @param {Response} answer @returns {string} */
export const commandOf = (answer) => JSON.parse(answer.headers.get("X-Iqflow-Command") ?? '""');

/** @param {Response} answer */
export async function* chunksOf(answer) {
  const reader = /** @type {ReadableStream<Uint8Array>} */ (answer.body).getReader();
  for (let next; !(next = await reader.read()).done; ) yield next.value;
}

/**
 * Gives the lines of JSON that have come, a few at a time.
 * @param {Response} answer
 * @returns {AsyncGenerator<Record<string, unknown>[]>}
 */
export async function* recordsOf(answer) {
  const decoder = new TextDecoder();
  let rest = "";
  for await (const chunk of chunksOf(answer)) {
    const lines = (rest + decoder.decode(chunk, { stream: true })).split("\n");
    rest = lines.pop() ?? "";
    yield lines.map((line) => JSON.parse(line));
  }
}

/** @param {string} text @param {"good" | "bad" | "plain"} tone */
export function say(text, tone = "plain") {
  setText(byId("message"), text);
  byId("message").dataset.tone = tone;
  byId("message").hidden = !text;
}

/** @param {unknown} error */
export function sayFault(error) {
  if (error instanceof Refusal) say(error.message, "bad");
  else if (error instanceof TypeError) say("The viewer did not answer, or its run failed.", "bad");
  else if (!(error instanceof DOMException && error.name === "AbortError")) throw error;
}

/** @param {string} command */
export function showCommand(command) {
  setText(byId("command"), command);
}

/** One request at a time: starting the next gives up the last. */
export class Errand {
  #controller = new AbortController();

  cancel() {
    this.#controller.abort();
  }

  /** @param {(signal: AbortSignal) => Promise<unknown>} work */
  start(work) {
    this.cancel();
    const { signal } = (this.#controller = new AbortController());
    return work(signal).catch((error) => signal.aborted || sayFault(error));
  }
}
