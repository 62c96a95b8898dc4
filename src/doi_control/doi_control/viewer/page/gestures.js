// What fingers and the mouse do on the scene.
//
//                           finger              mouse
//   a goal                  tap                 click
//   a goal with a heading   drag                shift-drag
//   face a point                                shift-click
//   turn the view           two fingers         drag
//   zoom                    pinch               scroll
//   move the view                               right-drag

import { subtract } from "./vectors.js";

const DRAG_FROM = { finger: 14, mouse: 5 }; // [px] Anything shorter is a tap or a click.
const TURN_RATE = 0.007; // [rad/px]
const SCROLL_RATE = 0.0015; // of the zoom's logarithm, for each pixel
const LINE_HEIGHT = 30; // [px] for a wheel that counts in lines
const LEFT_BUTTON = 0;

export class Gestures {
  /** The goal that is being chosen: { x, y }, with a yaw once it has been dragged. Or null. */
  draft = null;

  #canvas;
  #camera;
  #handlers;
  #pointers = new Map(); // by id: where each is [px]
  #gesture = null; // from the first pointer down to the last one up

  /** `onGoal(draft)` and `onFace(place)` get null for a point in the sky. */
  constructor(canvas, camera, handlers) {
    this.#canvas = canvas;
    this.#camera = camera;
    this.#handlers = handlers;
    canvas.onpointerdown = (event) => this.#down(event);
    canvas.onpointermove = (event) => this.#move(event);
    canvas.onpointerup = (event) => this.#up(event);
    canvas.onpointercancel = (event) => {
      this.cancel();
      this.#pointers.delete(event.pointerId);
    };
    canvas.oncontextmenu = (event) => event.preventDefault();
    canvas.addEventListener("wheel", (event) => this.#scroll(event), { passive: false });
  }

  /** The gesture that is under way will send no goal. */
  cancel() {
    this.draft = null;
    if (this.#gesture) this.#gesture = { ...this.#gesture, kind: "view", dragged: true };
  }

  #down(event) {
    const start = [event.offsetX, event.offsetY];
    this.#canvas.setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, start);
    if (this.#pointers.size > 1) return this.cancel();
    const finger = event.pointerType !== "mouse";
    let kind = finger || event.shiftKey ? "aim" : "view";
    if (event.button !== LEFT_BUTTON) kind = "shift";
    const slack = finger ? DRAG_FROM.finger : DRAG_FROM.mouse;
    const place = this.#camera.floorAt(start);
    this.#gesture = { kind, start, place, slack, dragged: false, facing: event.shiftKey };
    this.draft = kind === "aim" ? place : null;
  }

  #move(event) {
    const before = this.#pointers.get(event.pointerId);
    if (!before) return;
    const pixel = [event.offsetX, event.offsetY];
    const [dx, dy] = subtract(pixel, before);
    this.#pointers.set(event.pointerId, pixel);
    const gesture = this.#gesture;
    gesture.dragged ||= Math.hypot(...subtract(pixel, gesture.start)) > gesture.slack;
    if (!gesture.dragged) return;

    const other = [...this.#pointers].find(([id]) => id !== event.pointerId)?.[1];
    if (other) {
      this.#pinch(subtract(before, other), subtract(pixel, other));
      this.#camera.turn((-TURN_RATE * dx) / 2, (TURN_RATE * dy) / 2);
    } else if (gesture.kind === "view") {
      this.#camera.turn(-TURN_RATE * dx, TURN_RATE * dy);
    } else if (gesture.kind === "shift") {
      this.#camera.shift([dx / this.#canvas.clientWidth, dy / this.#canvas.clientHeight]);
    } else {
      // Both ends are taken in the present view, which moves with the robot.
      const [from, to] = [gesture.start, pixel].map((end) => this.#camera.floorAt(end));
      if (this.draft && from && to) this.draft.yaw = Math.atan2(to.y - from.y, to.x - from.x);
    }
  }

  #up(event) {
    if (!this.#pointers.delete(event.pointerId) || this.#pointers.size) return;
    const { kind, place, dragged, facing } = this.#gesture;
    this.#gesture = this.draft = null;
    if (kind === "shift" || (kind === "view" && dragged)) return;
    if (facing && !dragged) this.#handlers.onFace(place);
    else this.#handlers.onGoal(place);
  }

  /** Zoom and twist by the change in the line between two fingers. */
  #pinch([x0, y0], [x1, y1]) {
    const [before, after] = [Math.hypot(x0, y0), Math.hypot(x1, y1)];
    if (!before || !after) return;
    this.#camera.zoom(after / before);
    this.#camera.turn(Math.atan2(x0 * y1 - y0 * x1, x0 * x1 + y0 * y1), 0);
  }

  #scroll(event) {
    event.preventDefault();
    const pixels = event.deltaY * (event.deltaMode ? LINE_HEIGHT : 1);
    this.#camera.zoom(Math.exp(-SCROLL_RATE * pixels));
  }
}
