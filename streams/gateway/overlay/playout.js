// A graphic that its playout tool takes on and off air. The delay and look are still the gateway's.
import { GatewayClient } from "./feed.js";
import { Stage } from "./stage.js";

export class Playout {
  #defaults;
  #data = {};
  #client = new GatewayClient();
  #picked = null;
  isPlaying = false;

  constructor(host, name, defaults) {
    this.#defaults = defaults;
    this.stage = new Stage(host, name, (now) => this.#sceneAt(now));
  }

  get addressError() {
    return this.#client.addressError;
  }

  /** Connects, with any of `gateway`, `match` and `token`. An empty one goes back to its default. */
  update(data) {
    Object.assign(this.#data, data);
    const pick = (field) => String(this.#data[field] || this.#defaults[field] || "");
    this.#client.setSource({ gateway: pick("gateway"), match: pick("match"), token: pick("token") });
  }

  play() {
    this.isPlaying = true;
    this.nextPass();
  }

  nextPass() {
    this.#picked = null;
  }

  stop() {
    this.isPlaying = false;
  }

  dispose() {
    this.#client.close();
    this.stage.dispose();
  }

  /** With no card from the control page: the newest that its filter let through, while that stands. */
  #sceneAt(now) {
    const fresh = this.#client.sceneAt(now);
    const scene = fresh && { ...fresh, isVisible: this.isPlaying };
    if (!scene?.isVisible || !scene.figures || scene.card) return scene;
    const { offers } = scene.figures;
    this.#picked ??= offers[0];
    const isPicked = (card) => ["key", "rating", "name"].every((part) => card[part] === this.#picked[part]);
    return { ...scene, card: offers.find(isPicked) };
  }
}
