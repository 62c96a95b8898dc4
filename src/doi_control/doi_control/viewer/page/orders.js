// Sends orders and says what became of each: done, refused, or not confirmed.

import { alarm, notify, withdraw } from "./notices.js";

const PATIENCE = 1500; // [ms] for an answer
const BRAKE_MEMORY = 60_000; // [ms] for which an unanswered brake is tried on each new connection

const WORDS = {
  goal: { name: "Goal" },
  lambda: { name: "λ" },
  push: { name: "Push" },
  reset: { name: "Reset" },
  brake: { name: "Brake", risk: "The robot may still be driving." },
  cut: { name: "Power cut", risk: "The motors may still be on: try again, or use the switch." },
};

export class Orders {
  #link;
  #awaited = new Map(); // by id: the order's kind, and the timer that gives up on it
  #brakeWanted = -Infinity; // [ms] when Brake was pressed, until it has an answer

  constructor(link) {
    this.#link = link;
  }

  /** Call this on each new connection. Of all that was missed, only a brake is made up for. */
  resume() {
    if (Date.now() - this.#brakeWanted < BRAKE_MEMORY) this.send("brake");
  }

  send(kind, fields) {
    if (kind === "brake") this.#brakeWanted = Date.now();
    const id = this.#link.order(kind, fields);
    if (id === null) return failed(kind, "not sent", "There was no connection.");
    const giveUp = () => failed(kind, "not confirmed", "No answer has come.");
    const timer = setTimeout(giveUp, this.#link.live ? PATIENCE : 0);
    this.#awaited.set(id, { kind, timer });
  }

  /** Take one of a snapshot's answers. A late one still counts. */
  hear({ id, done, text }) {
    if (!this.#awaited.has(id)) return;
    const { kind, timer } = this.#awaited.get(id);
    this.#awaited.delete(id);
    clearTimeout(timer);
    if (kind === "brake") this.#brakeWanted = -Infinity;
    if (!done) return failed(kind, "refused", text);
    withdraw(kind);
    if (kind === "cut") withdraw("brake");
    if (text) notify(kind, text);
  }
}

/** A halt that failed stays on screen. */
function failed(kind, how, why) {
  const { name, risk } = WORDS[kind];
  if (risk) alarm(kind, `${name} ${how}. ${why} ${risk}`);
  else notify(kind, `${name} ${how}. ${why}`);
}
