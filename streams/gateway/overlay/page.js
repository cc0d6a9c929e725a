// A browser source, which shows what the control page has taken; or a CasparCG template by URL.
import { registerTemplate } from "./casparcg.js";
import { GatewayClient } from "./feed.js";
import { GRAPHICS } from "./resources.js";
import { Stage, fullScreen } from "./stage.js";

const query = Object.fromEntries(new URLSearchParams(location.search));
const source = { gateway: new URL("..", location.href).href, match: query.match, token: query.token };
const name = location.pathname.split("/").at(-1);

if ("casparcg" in query) {
  registerTemplate(name, source);
} else {
  const client = new GatewayClient(source);
  for (const graphic of name === "all" ? GRAPHICS : [name]) {
    new Stage(fullScreen(), graphic, (now) => {
      const scene = client.sceneAt(now);
      return scene && { ...scene, isVisible: scene.onAir.includes(graphic) };
    });
  }
}
