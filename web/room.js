// Keeps labels off each other.

/** @typedef {{left: number, top: number, width: number, height: number}} Rectangle */

/** @param {Rectangle} a @param {Rectangle} b */
const overlap = (a, b) =>
  a.left < b.left + b.width &&
  b.left < a.left + a.width &&
  a.top < b.top + b.height &&
  b.top < a.top + a.height;

/** @param {Rectangle[]} places @param {Rectangle[]} taken */
export const firstFree = (places, taken) =>
  places.find((place) => !taken.some((t) => overlap(place, t)));
