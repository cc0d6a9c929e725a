// Receives the gateway's output stream, and builds the scene to draw now. Stale data is left out.
import { matchOf } from "./kits.js";
import { JitterBuffer } from "./reel.js";
import { SILENCE_TIMEOUT_MS } from "./resources.js";

const GIVE_UP_MS = 3000;
const RECONNECT_MS = 300;
const DRIFT_MS = 0.05; // how far the two clocks may move apart between messages

export class GatewayClient {
  #url;
  #socket = null;
  #timer;
  #look = null;
  #state = null;
  #jitterBuffer = new JitterBuffer();
  #offset; // from the gateway's clock to this page's, by the quickest message
  #heard = -Infinity; // when the last message was sent
  /** Why no connection can be attempted to the present address, or null. */
  addressError = null;

  /** With no `source`, it stays disconnected until `setSource`. */
  constructor(source) {
    if (source) this.setSource(source);
  }

  setSource({ gateway, match, token }) {
    const query = new URLSearchParams({ match: match ?? "", token: token ?? "" });
    const url = `${gateway.trim().replace(/^http/i, "ws").replace(/\/$/, "")}/ws/air?${query}`;
    if (url === this.#url) return;
    [this.#url, this.#look] = [url, null];
    this.#connect();
  }

  close() {
    clearTimeout(this.#timer);
    if (!this.#socket) return;
    this.#socket.onmessage = this.#socket.onclose = null;
    this.#socket.close();
  }

  sceneAt(now) {
    if (!this.#look || !this.#state || now - this.#heard > SILENCE_TIMEOUT_MS) return null;
    const { on_air: onAir, figures } = this.#state;
    return { ...this.#look, onAir, figures, card: figures?.card, picture: this.#jitterBuffer.at(now) };
  }

  #connect() {
    this.close();
    [this.#offset, this.#state] = [Infinity, null];
    try {
      // Parsing rejects a relative address, which would send the token to the renderer's own site.
      this.#socket = new WebSocket(new URL(this.#url));
    } catch ({ name }) {
      const requirement = name === "SecurityError" ? "an https:// URL on an HTTPS page" : "an http:// or https:// URL";
      this.addressError = `gateway must be ${requirement}; cannot connect to ${this.#url.split("?")[0]}`;
      console.error(this.addressError);
      return;
    }
    this.addressError = null;
    this.#reconnectIn(GIVE_UP_MS);
    this.#socket.onmessage = ({ data }) => this.#receive(JSON.parse(data), performance.now());
    this.#socket.onclose = () => {
      this.#state = null;
      this.#reconnectIn(RECONNECT_MS);
    };
  }

  #reconnectIn(milliseconds) {
    clearTimeout(this.#timer);
    this.#timer = setTimeout(() => this.#connect(), milliseconds);
  }

  /** A message that was held up on the way is as stale as if it had not come. */
  #receive(message, now) {
    if (message.sent_ms) this.#offset = Math.min(this.#offset + DRIFT_MS, now - message.sent_ms);
    this.#heard = message.sent_ms ? message.sent_ms + this.#offset : now;
    this.#reconnectIn(GIVE_UP_MS - (now - this.#heard));
    if (message.kind === "frame") this.#jitterBuffer.add(message, message.show_ms + this.#offset, now);
    else if (message.kind === "state") this.#state = message;
    else {
      const isSameRun = message.match_id === this.#look?.match_id && message.run === this.#look?.run;
      if (!isSameRun) [this.#jitterBuffer, this.#state] = [new JitterBuffer(), null];
      this.#look = { ...message, ...matchOf(message.sheet) };
    }
  }
}
