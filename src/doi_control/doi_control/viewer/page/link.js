// The websocket to the viewer node. messages.py describes what goes over it.

const LOOKS_UNDER_WAY = 3; // so that a slow round trip does not lower the frame rate
const LOST_AFTER = 1.5; // [s] The newest snapshot may be this old, at most, and count as live.
const REDIAL_AFTER = 4; // [s] of silence
const RETRY_AFTER = 1; // [s] since the last attempt, once the socket has closed
const CHECK_PERIOD = 100; // [ms]

const clock = () => performance.now() / 1000;

export class Link {
  /** Whether the newest snapshot shows the present. */
  live = false;
  /** The server's reason for hanging up, if it gave one. */
  complaint = "";

  #socket = null;
  #dialled = -Infinity; // when the socket was made
  #heard = -Infinity; // when the newest snapshot came
  #asked = -Infinity; // The newest snapshot was made after this.
  #serverTime = 0;
  #nextId = 1;

  /** `onSnapshot` gets every snapshot. `onDown` is called again and again while not live. */
  constructor({ onSnapshot, onDown }) {
    this.onSnapshot = onSnapshot;
    this.onDown = onDown;
    this.#dial();
    setInterval(() => this.#check(), CHECK_PERIOD);
    document.addEventListener("visibilitychange", () => this.#check());
  }

  /**
   * Send an order and return its id, or null if there is no link. Nothing is kept for later.
   * A brake is tried on a stalled link too, since it counts however late it comes.
   */
  order(kind, fields = {}) {
    const worthSending = this.live || kind === "brake";
    if (!worthSending || this.#socket?.readyState !== WebSocket.OPEN) return null;
    const message = { kind, id: this.#nextId++, seen: this.#serverTime, ...fields };
    this.#socket.send(JSON.stringify(message));
    return message.id;
  }

  #dial() {
    this.#hangUp();
    const address = new URL("socket", location.href);
    address.protocol = "ws:";
    this.#dialled = clock();
    this.#socket = new WebSocket(address);
    this.#socket.onopen = () => {
      for (let i = 0; i < LOOKS_UNDER_WAY; i++) this.#look();
    };
    this.#socket.onmessage = (event) => this.#receive(JSON.parse(event.data));
    this.#socket.onclose = (event) => {
      this.complaint = event.reason;
      this.#hangUp();
      this.#check();
    };
  }

  #hangUp() {
    if (!this.#socket) return;
    this.#socket.onopen = this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
    this.#socket = null;
    this.#asked = -Infinity;
  }

  #look() {
    this.#socket.send(JSON.stringify({ kind: "look", sent: clock() }));
  }

  #receive(snapshot) {
    this.#heard = clock();
    this.#asked = snapshot.asked;
    this.#serverTime = snapshot.time;
    this.complaint = "";
    this.live = clock() - this.#asked < LOST_AFTER;
    this.#look();
    this.onSnapshot(snapshot);
  }

  #check() {
    const now = clock();
    if (document.hidden) {
      this.#hangUp(); // which also makes the server brake, if this page held the stick
    } else if (this.#socket) {
      if (now - Math.max(this.#heard, this.#dialled) > REDIAL_AFTER) this.#dial();
    } else if (now - this.#dialled > RETRY_AFTER) {
      this.#dial();
    }
    this.live = now - this.#asked < LOST_AFTER;
    const starting = this.#heard === -Infinity && this.#socket && now - this.#dialled < LOST_AFTER;
    if (!this.live && !starting) this.onDown();
  }
}
