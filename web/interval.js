// The part of an axis that is in view.
import { clamp } from "./format.js";

export class Interval {
  low = 0;
  span = 1;
  #edge = 0;
  #whole = 1;
  #least = 1;

  get high() {
    return this.low + this.span;
  }

  get middle() {
    return this.low + this.span / 2;
  }

  get isWhole() {
    return this.span >= this.#whole;
  }

  /** @param {number} edge @param {number} whole @param {number} least The narrowest span. */
  limit(edge, whole, least) {
    [this.#edge, this.#whole, this.#least] = [edge, whole, least];
  }

  /**
   * Puts `value` at the share `at` of the span, as far as the limits allow.
   * @param {number} value
   * @param {number} span
   */
  show(value, span, at = 0.5) {
    if (isNaN(value + span + at)) return;
    this.span = clamp(span, this.#least, this.#whole);
    this.low = clamp(value - at * this.span, this.#edge, this.#edge + (this.#whole - this.span));
  }

  showAll() {
    this.show(0, Infinity);
  }

  /** @param {number} factor Above 1 zooms in. */
  zoom(factor, at = 0.5) {
    this.show(this.valueAt(at), this.span / factor, at);
  }

  /** @param {number} share Of the span, towards higher values. */
  pan(share) {
    this.show(this.valueAt(share), this.span, 0);
  }

  /** @param {number} value */
  shareOf(value) {
    return (value - this.low) / this.span;
  }

  /** @param {number} share */
  valueAt(share) {
    return this.low + share * this.span;
  }

  /** @param {number} value The nearest to it that is within the limits. */
  within(value) {
    return clamp(value, this.#edge, this.#edge + this.#whole);
  }
}
