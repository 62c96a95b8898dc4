// The words and numbers around the scene. Whatever comes from the robot is set as text.

import { degrees, signed } from "./format.js";

export const element = (id) => document.getElementById(id);

function setText(id, text) {
  if (element(id).textContent !== text) element(id).textContent = text;
}

/** What stands between backticks is set as code. */
function setProse(id, text) {
  if (element(id).dataset.source === text) return;
  element(id).dataset.source = text;
  const parts = text.split("`").map((part, index) =>
    index % 2 ? Object.assign(document.createElement("code"), { textContent: part }) : part,
  );
  element(id).replaceChildren(...parts);
}

export function showHeadline({ tone, title, reason, advice }, robotName) {
  element("headline").dataset.tone = tone;
  setText("title", title);
  setText("name", robotName);
  setProse("reason", reason);
  setProse("advice", advice);
  element("hint").hidden = tone === "trouble";
  document.body.classList.toggle("grounded", tone === "trouble");
  const tabTitle = `${title} · ${robotName || "Balancing robot"}`;
  if (document.title !== tabTitle) document.title = tabTitle;
}

/** Without a pose, the scene and the plots turn grey, since they show the past. */
export function showReadings(pose) {
  document.body.classList.toggle("outdated", !pose);
  const heading = pose && Math.atan2(Math.sin(pose.yaw), Math.cos(pose.yaw));
  setText("place", pose ? `${signed(pose.x, 2)}, ${signed(pose.y, 2)}` : "–");
  setText("heading", pose ? `${signed(degrees(heading), 0)}°` : "–");
  setText("speed", pose ? signed(pose.speed, 2) : "–");
  setText("tilt", pose ? `${signed(degrees(pose.tilt), 0)}°` : "–");
}

export function showSimulatorButtons(names) {
  for (const name of ["push", "reset"]) element(name).hidden = !names.includes(name);
}
