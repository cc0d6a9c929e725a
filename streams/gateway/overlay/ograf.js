// The element that an EBU OGraf renderer drives. It has one step.
import { element } from "./drawing.js";
import { Playout } from "./playout.js";

const DONE = { statusCode: 200 };

export function ografGraphic(name, source) {
  return class extends HTMLElement {
    #playout;

    async load({ data } = {}) {
      const host = element(this, "div");
      host.style.cssText = "position: absolute; inset: 0";
      this.#playout = new Playout(host, name, source);
      return this.updateAction({ data });
    }

    async dispose() {
      this.#playout?.dispose();
      this.replaceChildren();
      return DONE;
    }

    async updateAction({ data } = {}) {
      this.#playout.update(data ?? {});
      // An unusable address is no failure of the graphic, since a later update can correct it.
      const { addressError } = this.#playout;
      return addressError ? { ...DONE, statusMessage: addressError } : DONE;
    }

    async playAction({ delta = 1, goto, skipAnimation } = {}) {
      const step = goto ?? (this.#playout.isPlaying ? 0 : -1) + delta;
      if (step >= 1) return { ...(await this.stopAction({ skipAnimation })), currentStep: undefined };
      this.#playout.play();
      await this.#playout.stage.settle(skipAnimation);
      return { ...DONE, currentStep: 0 };
    }

    async stopAction({ skipAnimation } = {}) {
      this.#playout.stop();
      await this.#playout.stage.settle(skipAnimation);
      return DONE;
    }

    async customAction({ id } = {}) {
      if (id !== "next") return { statusCode: 400, statusMessage: `no action ${id}` };
      this.#playout.nextPass();
      return DONE;
    }
  };
}
