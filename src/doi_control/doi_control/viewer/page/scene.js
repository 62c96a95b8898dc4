// Draws the floor, the trail, the goal and the robot, in the odometry frame, from far to near.

import { freshContext, trace } from "./canvas.js";
import { colour } from "./format.js";
import { circle, solids } from "./robot.js";
import { add, dot, scale, subtract, yawed } from "./vectors.js";

const CELL = 0.25; // [m] of the grid
const CELLS_A_METRE = 4;
const FINE_GRID_WITHIN = 8; // [m] from the camera
const SIGHT = 4; // how far the grid reaches, in camera distances
const TRAIL_STEP = 5; // [px] between the points that are drawn
const TO_LIGHT = [0.3, -0.42, 0.86];
const [AMBIENT, SUNLIGHT] = [0.84, 0.28]; // factors on a colour
const [FLOOR, BLUE, ORANGE, LABEL] = ["floor", "blue", "orange", "faint"].map(colour);
const [FINE_LINE, METRE_LINE, SHADOW] = ["#dbe0e6", "#b9c2cb", "#1d273326"];

// Outlines on the floor, in track widths, pointing along x
const GOAL_ARROW = [[0.95, 0], [-0.4, 0.42], [-0.1, 0], [-0.4, -0.42]];
const GOAL_RING = circle([0, 0], 0.8);
const HEADING_MARK = [[1.35, 0], [1.05, 0.24], [1.12, 0], [1.05, -0.24]];

/** `goal` and `draft`, the goal that is being chosen, are { x, y, yaw } or null. */
export function drawScene(canvas, camera, { sizes, pose, trail, goal, draft }) {
  const context = freshContext(canvas);
  camera.aim(canvas.clientWidth, canvas.clientHeight);
  const painter = new Painter(context, camera);
  painter.grid(canvas.clientWidth);
  painter.origin();
  if (!pose) return;
  painter.trail([...trail, [pose.x, pose.y]]);
  if (goal) painter.goal(goal, sizes.track, 1);
  if (draft) painter.goal(draft, sizes.track, 0.5);
  painter.fill([onFloor(HEADING_MARK, pose, sizes.track)], BLUE);
  painter.robot(sizes, pose);
}

function onFloor(outline, { x, y, yaw }, size) {
  return outline.map(([ahead, left]) => add(yawed([ahead * size, left * size, 0], yaw), [x, y, 0]));
}

class Painter {
  constructor(context, camera) {
    this.context = context;
    this.camera = camera;
  }

  /** Fill polygons as one shape. Any that reaches behind the camera is left out. */
  fill(polygons, style) {
    this.context.beginPath();
    for (const corners of polygons) {
      const pixels = corners.map((corner) => this.camera.project(corner));
      if (pixels.includes(null)) continue;
      trace(this.context, pixels);
      this.context.closePath();
    }
    this.context.fillStyle = style;
    this.context.fill();
  }

  /** Stroke straight lines, each given as [from, to]. */
  stroke(lines, style, width) {
    this.context.beginPath();
    for (const [from, to] of lines) trace(this.context, this.camera.projectLine(from, to));
    Object.assign(this.context, { strokeStyle: style, lineWidth: width });
    this.context.stroke();
  }

  grid(viewWidth) {
    const { context, camera } = this;
    const reach = SIGHT * camera.distance;
    const [x, y] = camera.target;
    const [fine, metres] = [[], []];
    const count = Math.ceil(reach / CELL);
    for (let offset = -count; offset <= count; offset++) {
      const [column, row] = [Math.round(x / CELL) + offset, Math.round(y / CELL) + offset];
      const alongY = [[column * CELL, y - reach, 0], [column * CELL, y + reach, 0]];
      const alongX = [[x - reach, row * CELL, 0], [x + reach, row * CELL, 0]];
      (column % CELLS_A_METRE ? fine : metres).push(alongY);
      (row % CELLS_A_METRE ? fine : metres).push(alongX);
    }
    if (camera.distance < FINE_GRID_WITHIN) this.stroke(fine, FINE_LINE, 1);
    this.stroke(metres, METRE_LINE, 1);

    const [hazy, clear] = [camera.floorLevel(0.8 * reach), camera.floorLevel(0.15 * reach)];
    const haze = context.createLinearGradient(0, hazy, 0, clear);
    haze.addColorStop(0, FLOOR);
    haze.addColorStop(1, `${FLOOR}00`);
    context.fillStyle = haze;
    context.fillRect(0, 0, viewWidth, clear);
  }

  /** The odometry frame's axes. */
  origin() {
    const { context, camera } = this;
    Object.assign(context, { font: "italic 13px system-ui, sans-serif", textAlign: "center" });
    for (const [name, axis] of [["x", [1, 0, 0]], ["y", [0, 1, 0]]]) {
      this.stroke([[[0, 0, 0], scale(axis, 2 * CELL)]], `${LABEL}80`, 1.5);
      const label = camera.project(scale(axis, 2.2 * CELL));
      context.fillStyle = LABEL;
      if (label) context.fillText(name, label[0], label[1] + 4);
    }
  }

  trail(places) {
    const { context, camera } = this;
    let pen = null;
    context.beginPath();
    for (const [x, y] of places) {
      const pixel = camera.project([x, y, 0]);
      if (pixel && pen && Math.hypot(...subtract(pixel, pen)) < TRAIL_STEP) continue;
      if (pixel && pen) context.lineTo(...pixel);
      else if (pixel) context.moveTo(...pixel);
      pen = pixel;
    }
    Object.assign(context, { strokeStyle: `${BLUE}b0`, lineWidth: 3 });
    context.stroke();
  }

  goal(pose, size, opacity) {
    this.context.globalAlpha = opacity;
    this.fill([onFloor(GOAL_RING, pose, size)], `${ORANGE}30`);
    this.fill([onFloor(GOAL_ARROW, pose, size)], ORANGE);
    this.context.globalAlpha = 1;
  }

  robot(sizes, pose) {
    const { context, camera } = this;
    const parts = solids(sizes, pose);
    const cast = (point) => subtract(point, scale(TO_LIGHT, Math.max(0, point[2]) / TO_LIGHT[2]));
    const lit = parts.flat().filter((face) => dot(face.normal, TO_LIGHT) > 0);
    this.fill(lit.map((face) => face.corners.map(cast)), SHADOW);

    // The solids stand in a row along the axle, so the camera's place along it gives their order.
    const [, side] = yawed(subtract(camera.eye, [pose.x, pose.y, 0]), -pose.yaw);
    const [right, body, left] = parts;
    let order = [right, left, body];
    if (side > sizes.width / 2) order = [right, body, left];
    if (side < -sizes.width / 2) order = [left, body, right];
    for (const face of order.flat()) {
      if (dot(face.normal, subtract(camera.eye, face.corners[0])) <= 0) continue;
      const light = AMBIENT + SUNLIGHT * dot(face.normal, TO_LIGHT);
      for (const shape of [face, ...face.marks]) {
        const style = `rgb(${scale(shape.colour, light).map(Math.round)})`;
        this.fill([shape.corners], style);
        Object.assign(context, { strokeStyle: style, lineWidth: 0.7 });
        context.stroke(); // which closes the seams between faces
      }
    }
  }
}
