// Connects the parts: snapshots go to scene, plots and panel, and gestures become orders.

import { Camera } from "./camera.js";
import { degrees } from "./format.js";
import { Gestures } from "./gestures.js";
import { LambdaControl } from "./lambda.js";
import { Link } from "./link.js";
import { clearNotices, notify } from "./notices.js";
import { Orders } from "./orders.js";
import { element, showHeadline, showReadings, showSimulatorButtons } from "./panel.js";
import { plot } from "./plots.js";
import { drawScene } from "./scene.js";
import { Stick } from "./stick.js";

const PANEL_PERIOD = 100; // [ms] Numbers that change faster cannot be read.
const NO_CONNECTION = {
  tone: "trouble",
  title: "No connection",
  reason: "Disconnected. If the robot had a goal, it may still be driving there.",
  advice: location.pathname === "/"
    ? "Check that `mip up` is running."
    : "Check the Wi-Fi. After a new `mip up`, scan its new code.",
};
const PAUSED = { tone: "calm", title: "View paused", reason: "It was hidden.", advice: "" };

// What the snapshots have told so far
const world = { sizes: null, pose: null, goal: null, trail: [], motion: [], commands: [] };
let inTrouble = false;
let drawingDue = false;
let drawn = -Infinity; // [ms] when the robot was last drawn,
let panelShown = -Infinity; // and the numbers and plots

const camera = new Camera();
const link = new Link({ onSnapshot: takeSnapshot, onDown: showNoConnection });
const orders = new Orders(link);
const stick = new Stick(element("stick"), link);
const gestures = new Gestures(element("scene"), camera, { onGoal: driveTo, onFace: face });
const lambda = new LambdaControl(element("lambda-slider"), element("lambda-text"), (value) =>
  orders.send("lambda", { value }),
);

// From the robot

function takeSnapshot(snapshot) {
  if (snapshot.robot) { // which comes with the first of each connection
    orders.resume();
    world.sizes = snapshot.robot;
    element("command-name").textContent = snapshot.robot.command;
    camera.size = Math.max(snapshot.robot.height + snapshot.robot.radius, snapshot.robot.track);
  }
  for (const name of ["trail", "motion", "commands"]) {
    const rows = world[name];
    rows.push(...snapshot[name].add);
    rows.splice(0, rows.length - snapshot[name].keep);
  }
  if (inTrouble && snapshot.headline.tone !== "trouble") clearNotices(); // Their cause is gone.
  inTrouble = snapshot.headline.tone === "trouble";
  for (const answer of snapshot.answers) {
    orders.hear(answer);
    stick.hear(answer);
  }
  for (const text of snapshot.notices.add) notify(text, text);
  if (!link.live) return;

  world.pose = snapshot.pose;
  world.goal = snapshot.goal && { x: snapshot.goal[0], y: snapshot.goal[1], yaw: snapshot.goal[2] };
  redraw();
  if (performance.now() - panelShown < PANEL_PERIOD) return;
  panelShown = performance.now();
  showHeadline(snapshot.headline, world.sizes.name);
  showReadings(snapshot.reporting ? snapshot.pose : null);
  showSimulatorButtons(snapshot.buttons);
  lambda.follow(snapshot.lambda);
  drawPlots();
}

function showNoConnection() {
  stick.release();
  const advice = link.complaint || NO_CONNECTION.advice;
  showHeadline(document.hidden ? PAUSED : { ...NO_CONNECTION, advice }, world.sizes?.name ?? "");
  showReadings(null);
}

function redraw() {
  if (drawingDue) return;
  drawingDue = true;
  requestAnimationFrame((now) => {
    drawingDue = false;
    if (world.pose) {
      camera.follow(world.pose, (now - drawn) / 1000);
      drawn = now;
    }
    const draft = world.pose && gestures.draft && withHeading(gestures.draft);
    drawScene(element("scene"), camera, { ...world, draft });
  });
}

function drawPlots() {
  const tilts = world.motion.map(([time, tilt]) => [time, degrees(tilt)]);
  const speeds = world.motion.map(([time, , speed]) => [time, speed]);
  plot(element("tilt-plot"), tilts, { least: 5 });
  plot(element("speed-plot"), speeds, { least: 0.2 });
  const least = 0.2 * (world.sizes?.limit ?? 1);
  plot(element("command-plot"), world.commands, { least, withTimes: true });
}

// To the robot

/** Unless a goal has a heading, the robot ends up facing away from where it stood. */
function withHeading({ x, y, yaw }) {
  const from = world.pose ?? { x: 0, y: 0 };
  return { x, y, yaw: yaw ?? Math.atan2(y - from.y, x - from.x) };
}

function driveTo(place) {
  if (!place) return notify("goal", "That is above the horizon. Choose a place on the floor.");
  orders.send("goal", withHeading(place));
}

/** Keep the goal's place, or the robot's if there is no goal, and turn towards a point. */
function face(point) {
  const at = world.goal ?? world.pose;
  if (!point || !at) return driveTo(point);
  driveTo({ x: at.x, y: at.y, yaw: Math.atan2(point.y - at.y, point.x - at.x) });
}

function halt(kind) {
  stick.release();
  gestures.cancel();
  orders.send(kind);
}

// A second finger makes no `click`, so the two halts listen to pointers. A click with a `detail`
// of 0 comes from the keyboard or a screen reader. The brake acts at the first touch, and the
// power cut only when the finger leaves the button on which it came down.
const [brake, cut] = [element("brake"), element("cut")];
let pointerOnCut = null;
brake.onpointerdown = () => halt("brake");
cut.onpointerdown = (event) => (pointerOnCut = event.button === 0 ? event.pointerId : null);
cut.onpointercancel = () => (pointerOnCut = null); // A browser may give the next finger its id.
cut.onmousedown = (event) => event.preventDefault(); // With the focus, Enter would cut again.
addEventListener("pointerup", (event) => {
  if (event.pointerId !== pointerOnCut) return;
  pointerOnCut = null;
  if (cut.contains(document.elementFromPoint(event.clientX, event.clientY))) halt("cut");
});
for (const button of [brake, cut]) {
  button.onclick = (event) => {
    if (event.detail === 0) halt(button.id);
  };
}

// Space and Escape brake, whatever has the focus.
for (const type of ["keydown", "keyup"]) {
  addEventListener(type, (event) => {
    if (event.key !== " " && event.key !== "Escape") return;
    event.preventDefault();
    if (type === "keydown" && !event.repeat) halt("brake");
  });
}

// The tap that leaves the box for λ, and closes a phone's keyboard, is no goal.
element("scene").addEventListener("pointerdown", () => {
  if (document.activeElement !== element("lambda-text")) return;
  element("lambda-text").blur();
  gestures.cancel();
});

element("push").onclick = () => orders.send("push");
element("reset").onclick = () => orders.send("reset");
element("find").onclick = () => camera.reset();
element("show-plots").onclick = (event) => {
  event.target.setAttribute("aria-pressed", document.body.classList.toggle("with-plots"));
};

// The view can be turned while no snapshots come, too.
for (const type of ["pointermove", "wheel", "click"]) addEventListener(type, redraw);
new ResizeObserver(redraw).observe(element("scene"));
