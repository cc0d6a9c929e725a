// Elements and canvases. Text from the feed is only ever set as text.

export function element(parent, tag, className = "") {
  return parent.appendChild(Object.assign(document.createElement(tag), { className }));
}

/** A child for each class name. */
export function parts(parent, ...classNames) {
  return classNames.map((className) => element(parent, "div", className));
}

export function setText(node, content) {
  const text = String(content ?? "");
  if (node.textContent !== text) node.textContent = text;
}

/** Clears the canvas, and fits it so many metres, with the origin in the middle and y up. */
export function inMetres(canvas, length, width, turned = false) {
  const size = [canvas.clientWidth, canvas.clientHeight].map((css) =>
    Math.round(css * devicePixelRatio),
  );
  if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
  const context = canvas.getContext("2d");
  const scale = Math.min(size[0] / length, size[1] / width) * (turned ? -1 : 1);
  context.reset();
  context.setTransform(scale, 0, 0, -scale, size[0] / 2, size[1] / 2);
  return context;
}

export function circle(context, [x, y], radius, from = 0, to = 2 * Math.PI) {
  context.beginPath();
  context.arc(x, y, radius, from, to);
}

export function shirt(context, place, radius, kit, number) {
  circle(context, place, radius);
  Object.assign(context, { fillStyle: kit.colour, strokeStyle: kit.ink ?? "#0b1016", lineWidth: radius / 9 });
  context.fill();
  context.stroke();
  context.save();
  const size = (Math.sign(context.getTransform().a) * radius) / 20; // upright, and not a pixel high
  context.translate(...place);
  context.scale(size, -size);
  Object.assign(context, { fillStyle: kit.ink, font: "700 25px Touchline, system-ui", textAlign: "center" });
  context.fillText(number ?? "", 0, 8);
  context.restore();
}
