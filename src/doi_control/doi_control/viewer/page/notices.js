// Messages over the scene. A notice fades by itself; an alarm stays until it is tapped or cleared.

const NOTICE_TIME = 6000; // [ms]
const MAX_NOTICES = 3;

const board = document.getElementById("notices");
const alarms = new Map();

export function notify(text) {
  const notices = () => [...board.querySelectorAll("p:not(.alarm)")];
  notices().find((notice) => notice.textContent === text)?.remove();
  const notice = line(text);
  board.append(notice);
  for (const old of notices().slice(0, -MAX_NOTICES)) old.remove();
  setTimeout(() => notice.remove(), NOTICE_TIME);
}

export function alarm(key, text) {
  clearAlarm(key);
  const element = line(text);
  element.className = "alarm";
  element.onclick = () => clearAlarm(key);
  alarms.set(key, element);
  board.prepend(element);
}

export function clearAlarm(key) {
  alarms.get(key)?.remove();
  alarms.delete(key);
}

function line(text) {
  const element = document.createElement("p");
  element.textContent = text;
  return element;
}
