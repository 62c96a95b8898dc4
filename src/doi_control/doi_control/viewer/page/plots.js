// A plot of the last seconds of one or two signals.

import { freshContext, trace } from "./canvas.js";
import { colour, signed } from "./format.js";

const WINDOW = 10; // [s]
const LIMITS = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 45, 90, 180]; // that an axis can reach to
const MARGIN = { left: 34, right: 2, top: 7, bottom: 7 }; // [px]
const TIME_AXIS = 13; // [px] more at the bottom
const INKS = [colour("blue"), colour("orange")];
const [RULE, LABEL] = [colour("line"), colour("faint")];

/**
 * Each row is [time, ...values]. The axis is symmetric about zero, and reaches to `least` or more.
 */
export function plot(canvas, rows, { least, withTimes = false }) {
  if (!canvas.clientWidth) return;
  const context = freshContext(canvas);
  const end = rows.at(-1)?.[0];
  const recent = rows.filter(([time]) => time >= end - WINDOW);
  const largest = Math.max(least, ...recent.flatMap(([, ...values]) => values.map(Math.abs)));
  const limit = LIMITS.find((candidate) => candidate >= largest) ?? Math.ceil(largest);

  const right = canvas.clientWidth - MARGIN.right;
  const bottom = canvas.clientHeight - MARGIN.bottom - (withTimes ? TIME_AXIS : 0);
  const toX = (age) => right - (age / WINDOW) * (right - MARGIN.left);
  const toY = (value) => MARGIN.top + ((1 - value / limit) / 2) * (bottom - MARGIN.top);

  Object.assign(context, { font: "10px system-ui, sans-serif", textBaseline: "middle" });
  Object.assign(context, { textAlign: "right", fillStyle: LABEL, strokeStyle: RULE, lineWidth: 1 });
  context.beginPath();
  for (const value of [-limit, 0, limit]) {
    const y = Math.round(toY(value)) + 0.5;
    trace(context, [[MARGIN.left, y], [right, y]]);
    context.fillText(signed(value, value && limit < 1 ? 1 : 0), MARGIN.left - 5, y);
  }
  context.stroke();
  if (withTimes) {
    const marks = [[WINDOW, "left"], [WINDOW / 2, "center"], [0, "right"]];
    for (const [age, textAlign] of marks) {
      context.textAlign = textAlign;
      context.fillText(age ? `${signed(-age, 0)} s` : "now", toX(age), bottom + 11);
    }
  }

  const columns = recent[0]?.length ?? 0;
  for (let column = 1; column < columns; column++) {
    context.fillStyle = INKS[column - 1];
    const width = column < columns - 1 ? 2.5 : 1.25; // so that equal signals both show
    drawCurve(context, recent.map((row) => [toX(end - row[0]), toY(row[column])]), width);
  }
}

/** One upright bar for each pixel of width. Stroking so jagged a line costs many times more. */
function drawCurve(context, points, width) {
  let [left, top] = points[0];
  let bottom = top;
  for (const [x, y] of points) {
    [top, bottom] = [Math.min(top, y), Math.max(bottom, y)];
    if (x - left < 1) continue;
    context.fillRect(left, top - width / 2, Math.max(x - left, width), bottom - top + width);
    [left, top, bottom] = [x, y, y];
  }
}
