// The slider and the box for λ. Both follow the controller, except while the user is at them.

import { signed } from "./format.js";
import { notify } from "./notices.js";

const SETTLE_TIME = 1000; // [ms] for a change to reach the controller and come back

export class LambdaControl {
  #slider;
  #box;
  #sliding = false;
  #changed = -Infinity;

  constructor(slider, box, send) {
    this.#slider = slider;
    this.#box = box;
    const choose = (value) => {
      this.#changed = performance.now();
      this.#display(value);
      send(value);
    };
    slider.onpointerdown = () => (this.#sliding = true);
    slider.oninput = () => (box.value = signed(slider.valueAsNumber, 2));
    slider.onchange = () => choose(slider.valueAsNumber);
    for (const end of ["pointerup", "pointercancel"]) {
      addEventListener(end, () => {
        if (!this.#sliding) return;
        this.#sliding = false;
        this.#changed = performance.now();
        setTimeout(() => slider.blur()); // so that the arrow keys drive again
      });
    }
    box.onfocus = () => box.select();
    box.onkeydown = (event) => {
      if (event.key === "Enter") box.blur();
    };
    box.onchange = () => {
      const value = parse(box.value);
      if (Math.abs(value) <= 1) choose(value);
      else notify("lambda", `λ must be a number from −1 to 1, not “${box.value}”.`);
    };
  }

  /** Take the value that the controller is using, if there is one. */
  follow(value) {
    const busy = this.#sliding || document.activeElement === this.#box;
    const settled = performance.now() - this.#changed > SETTLE_TIME;
    if (value !== null && settled && !busy) this.#display(value);
  }

  #display(value) {
    this.#slider.value = value;
    this.#box.value = signed(value, 2);
  }
}

/** Takes a true minus sign and a decimal comma too. NaN for anything that is no number. */
function parse(text) {
  const plain = text.trim().replace(/[−–]/, "-").replace(",", ".");
  return plain ? Number(plain) : NaN;
}
