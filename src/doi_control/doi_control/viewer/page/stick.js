// The thumb stick, and the keys that do the same. The robot drives only while one is held.

import { notify, withdraw } from "./notices.js";

const REPEAT_PERIOD = 80; // [ms] The server brakes when the repeats stop.
const DEAD_ZONE = 0.12; // of the stick's travel
const TRAVEL = 0.36; // of the pad's width
const KEY_STRENGTH = 0.7;

const KEYS = {
  ArrowUp: { forward: 1 },
  ArrowDown: { forward: -1 },
  ArrowLeft: { left: 1 },
  ArrowRight: { left: -1 },
  KeyW: { forward: 1 },
  KeyS: { forward: -1 },
  KeyA: { left: 1 },
  KeyD: { left: -1 },
};
const CENTRE = { forward: 0, left: 0 };

export class Stick {
  #link;
  #pad;
  #pointer = null; // the id of the one on the pad
  #keys = new Set();
  #position = CENTRE; // each part in [-1, 1]
  #grip = null; // the id of the orders of this drive, or of the last one
  #timer = null; // repeats them while the stick is held

  constructor(pad, link) {
    this.#pad = pad;
    this.#link = link;
    pad.onpointerdown = (event) => {
      if (this.#pointer !== null || event.button !== 0) return;
      this.#pointer = event.pointerId;
      pad.setPointerCapture(event.pointerId);
      this.#follow(event);
    };
    pad.onpointermove = (event) => this.#follow(event);
    pad.onpointerup = pad.onpointercancel = pad.onlostpointercapture = (event) => {
      if (event.pointerId === this.#pointer) this.release();
    };
    pad.oncontextmenu = (event) => event.preventDefault();
    addEventListener("keydown", (event) => this.#keyDown(event));
    addEventListener("keyup", (event) => this.#keyUp(event));
    addEventListener("blur", () => this.release()); // after which no key is reported as let go
    document.addEventListener("visibilitychange", () => this.release());
  }

  /** Brake. A thumb or a key that is still down drives no further. */
  release() {
    if (this.#timer !== null) this.#link.order("release");
    clearInterval(this.#timer);
    this.#timer = this.#pointer = null;
    this.#keys.clear();
    this.#show(CENTRE);
  }

  /** Take one of a snapshot's answers. The server answers the stick only to end its drive. */
  hear({ id, text }) {
    if (id !== this.#grip) return;
    this.release();
    notify("stick", `Not driving. ${text}`);
  }

  #follow(event) {
    if (event.pointerId !== this.#pointer) return;
    const box = this.#pad.getBoundingClientRect();
    const forward = (box.top + box.height / 2 - event.clientY) / (TRAVEL * box.width);
    const left = (box.left + box.width / 2 - event.clientX) / (TRAVEL * box.width);
    const excess = Math.max(1, Math.hypot(forward, left));
    this.#move({ forward: forward / excess, left: left / excess });
  }

  #keyDown(event) {
    if (event.ctrlKey || event.altKey || event.metaKey) return this.release();
    if (!(event.code in KEYS) || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    if (event.repeat) return;
    this.#keys.add(event.code);
    this.#moveByKeys();
  }

  #keyUp(event) {
    if (!this.#keys.delete(event.code)) return;
    if (this.#keys.size) this.#moveByKeys();
    else this.release();
  }

  #moveByKeys() {
    const held = [...this.#keys].map((code) => KEYS[code]);
    const along = (axis) => Math.sign(held.reduce((sum, key) => sum + (key[axis] ?? 0), 0));
    this.#move({ forward: KEY_STRENGTH * along("forward"), left: KEY_STRENGTH * along("left") });
  }

  #move(position) {
    this.#show(position);
    if (this.#timer !== null) return;
    this.#grip = this.#link.order("stick", this.#wish());
    if (this.#grip === null) {
      this.release();
      notify("stick", "Not driving. There was no connection.");
    } else {
      withdraw("stick");
      const repeat = () => this.#link.order("stick", { ...this.#wish(), id: this.#grip });
      this.#timer = setInterval(repeat, REPEAT_PERIOD);
    }
  }

  /** The position, less a dead zone on each axis, so that a thumb can drive straight. */
  #wish() {
    const trim = (value) =>
      Math.sign(value) * Math.min(1, Math.max(0, Math.abs(value) - DEAD_ZONE) / (1 - DEAD_ZONE));
    return { forward: trim(this.#position.forward), left: trim(this.#position.left) };
  }

  #show(position) {
    this.#position = position;
    this.#pad.style.setProperty("--right", -position.left);
    this.#pad.style.setProperty("--down", -position.forward);
  }
}
