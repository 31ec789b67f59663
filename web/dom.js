// Finds, makes and updates elements. Text only ever reaches the page as a text node.

/** @param {string} id */
export const byId = (id) => /** @type {HTMLElement} */ (document.getElementById(id));

/** @param {string} id */
export const canvasById = (id) => /** @type {HTMLCanvasElement} */ (byId(id));

/** @param {string} id An input, or a select. */
export const inputById = (id) => /** @type {HTMLInputElement} */ (byId(id));

/**
 * Leaves a field alone while it is being typed in.
 * @param {string} id
 * @param {string} value
 */
export function showValue(id, value, isForced = false) {
  if (isForced || document.activeElement !== byId(id)) inputById(id).value = value;
}

/** @param {string[]} choice Its value and its text. */
export const makeOption = ([value, text]) => new Option(text, value);

/** @param {string} text @param {HTMLElement} control */
export const labelled = (text, control) => make("label", "", new Text(text), control);

/**
 * Gives a function that has `draw` called before the next frame, once however often it is asked.
 * @param {() => void} draw
 */
export function onEachFrame(draw) {
  let isDue = false;
  return () => {
    if (isDue) return;
    isDue = true;
    requestAnimationFrame(() => {
      isDue = false;
      draw();
    });
  };
}

/** @param {string} tag @param {Node[]} children */
export function make(tag, className = "", ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} tag @param {Node[]} children */
export function makeSvg(tag, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  element.append(...children);
  return element;
}

/**
 * Leaves the same text alone, so that it can be selected.
 * @param {Element} element
 * @param {string} text
 */
export function setText(element, text) {
  if (element.textContent !== text) element.textContent = text;
}

/** @param {Element} element @param {Record<string, string | number>} attributes */
export function setAttributes(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, `${value}`);
}

/** @param {HTMLElement} element @param {Record<string, number>} pixels */
export function place(element, pixels) {
  for (const [name, value] of Object.entries(pixels)) element.style.setProperty(name, `${value}px`);
}

/**
 * Gives `parent` a child for each item, and keeps those that it has.
 * @template T
 * @template {Element} E
 * @param {Element} parent
 * @param {T[]} items
 * @param {() => E} create
 * @param {(child: E, item: T, index: number) => void} update
 */
export function fill(parent, items, create, update) {
  for (let extra = parent.children.length - items.length; extra > 0; extra--)
    parent.lastElementChild?.remove();
  for (let missing = items.length - parent.children.length; missing > 0; missing--)
    parent.append(create());
  items.forEach((item, i) => update(/** @type {E} */ (parent.children[i]), item, i));
}

/**
 * Clears a canvas, and gives it one pixel for each of the screen's.
 * @param {HTMLCanvasElement} canvas
 */
export function prepare(canvas) {
  const ratio = devicePixelRatio;
  const width = Math.max(Math.round(canvas.clientWidth * ratio), 1);
  const height = Math.max(Math.round(canvas.clientHeight * ratio), 1);
  if (canvas.width !== width || canvas.height !== height) Object.assign(canvas, { width, height });
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.clearRect(0, 0, width, height);
  return { pen, width, height, ratio };
}
