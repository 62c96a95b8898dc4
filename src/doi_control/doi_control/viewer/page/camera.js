// A camera in perspective that circles the robot and never loses it.

import { add, dot, scale, subtract, tilted, yawed } from "./vectors.js";

const FOCAL_LENGTH = 1.25; // in the view's shorter sides
const USUAL = { bearing: 2.1, pitch: 0.62, zoom: 7, shift: [0, 0] };
const PITCHES = [0.15, Math.PI / 2]; // [rad] below the horizon
const ZOOMS = [3, 60]; // the distance, in robot sizes
const MAX_SHIFT = 0.22; // of the view's width and height
const SLACK = 0.02; // of the distance: the robot may sway this far before the camera follows,
const LEASH = 0.13; // and gets no farther than this from the point that it looks at
const FOLLOW_TIME = 1.2; // [s]
const NEAR = 0.05; // [m] Nothing closer is drawn.

const clamp = (value, [low, high]) => Math.min(high, Math.max(low, value));

export class Camera {
  /** The robot's size [m], which sets the scale. */
  size = 0.3;
  /** The point that it looks at. */
  target = [0, 0, 0];

  #view = { ...USUAL };
  #ahead; #left; #up; // unit vectors
  #centre; // [px]
  #focal; // [px]

  get distance() {
    return this.#view.zoom * this.size;
  }

  reset() {
    this.#view = { ...USUAL };
  }

  turn(bearing, pitch) {
    this.#view.bearing += bearing;
    this.#view.pitch = clamp(this.#view.pitch + pitch, PITCHES);
  }

  zoom(factor) {
    this.#view.zoom = clamp(this.#view.zoom / factor, ZOOMS);
  }

  /** Move the picture by fractions of the view's width and height. */
  shift(fractions) {
    const moved = add(this.#view.shift, fractions);
    this.#view.shift = moved.map((value) => clamp(value, [-MAX_SHIFT, MAX_SHIFT]));
  }

  /** Trail the robot, `elapsed` seconds after the last call. */
  follow({ x, y }, elapsed) {
    const robot = [x, y, this.size / 3];
    const lag = subtract(this.target, robot);
    const gap = Math.hypot(...lag) / this.distance;
    if (gap <= SLACK) return;
    const closer = Math.min(LEASH, SLACK + (gap - SLACK) * Math.exp(-elapsed / FOLLOW_TIME));
    this.target = add(robot, scale(lag, closer / gap));
  }

  /** Fix the projection for a view of this size [px]. Call it before each drawing. */
  aim(width, height) {
    const { bearing, pitch, shift } = this.#view;
    const turned = (axis) => yawed(tilted(axis, pitch), bearing);
    [this.#ahead, this.#left, this.#up] = [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map(turned);
    this.eye = subtract(this.target, scale(this.#ahead, this.distance));
    this.#centre = [width * (0.5 + shift[0]), height * (0.5 + shift[1])];
    this.#focal = FOCAL_LENGTH * Math.min(width, height);
  }

  /** Where a point appears [px], or null if it is behind the camera. */
  project(point) {
    const ray = subtract(point, this.eye);
    const depth = dot(ray, this.#ahead);
    if (depth < NEAR / 2) return null;
    const [x, y] = this.#centre;
    const size = this.#focal / depth;
    return [x - size * dot(ray, this.#left), y - size * dot(ray, this.#up)];
  }

  /** The ends [px] of the part of a line that is in front of the camera: two, or none. */
  projectLine(from, to) {
    const [start, end] = [from, to].map((point) => dot(subtract(point, this.eye), this.#ahead));
    if (start < NEAR && end < NEAR) return [];
    const crossing = () => add(from, scale(subtract(to, from), (NEAR - start) / (end - start)));
    const ends = [start < NEAR ? crossing() : from, end < NEAR ? crossing() : to];
    return ends.map((point) => this.project(point));
  }

  /** The height in the view [px] of the floor that lies `reach` metres beyond the target. */
  floorLevel(reach) {
    const [x, y] = add(this.target, yawed([reach, 0, 0], this.#view.bearing));
    return this.project([x, y, 0])[1];
  }

  /** The place on the floor under a pixel, or null for the sky. */
  floorAt([x, y]) {
    const sideways = scale(this.#left, (this.#centre[0] - x) / this.#focal);
    const upwards = scale(this.#up, (this.#centre[1] - y) / this.#focal);
    const ray = add(this.#ahead, add(sideways, upwards));
    if (ray[2] >= 0) return null;
    const place = add(this.eye, scale(ray, -this.eye[2] / ray[2]));
    return { x: place[0], y: place[1] };
  }
}
