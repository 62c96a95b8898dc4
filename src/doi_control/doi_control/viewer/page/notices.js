// Messages over the scene. Each is about a subject, and replaces the last one about the same.

const NOTICE_TIME = 6000; // [ms]
const MAX_NOTICES = 3;

const board = document.getElementById("notices");
const passing = () => [...board.querySelectorAll("p:not(.alarm)")];

/** A message that goes away by itself, or when it is tapped. */
export function notify(subject, text) {
  const notice = line(subject, text);
  board.append(notice);
  for (const old of passing().slice(0, -MAX_NOTICES)) old.remove();
  setTimeout(() => notice.remove(), NOTICE_TIME);
}

/** A message that stays until it is tapped or withdrawn. */
export function alarm(subject, text) {
  const element = line(subject, text);
  element.className = "alarm";
  board.prepend(element);
}

export function withdraw(subject) {
  [...board.children].find((element) => element.dataset.subject === subject)?.remove();
}

/** Alarms stay. */
export function clearNotices() {
  for (const notice of passing()) notice.remove();
}

function line(subject, text) {
  withdraw(subject);
  const element = document.createElement("p");
  element.dataset.subject = subject;
  element.textContent = text;
  element.onclick = () => element.remove();
  return element;
}
