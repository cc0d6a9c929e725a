import { circle } from "./drawing.js";

export function drawMarkings(context, { length_m: length, width_m: width }) {
  Object.assign(context, { strokeStyle: "#ffffffb0", lineWidth: 0.16 });
  context.strokeRect(-length / 2, -width / 2, length, width);
  context.strokeRect(0, -width / 2, 0, width);
  circle(context, [0, 0], 9.15);
  context.stroke();
  for (const end of [1, -1]) {
    context.save();
    context.scale(end, 1);
    context.translate(-length / 2, 0);
    context.strokeRect(0, -20.16, 16.5, 40.32);
    context.strokeRect(0, -9.16, 5.5, 18.32);
    context.strokeRect(-1.5, -3.66, 1.5, 7.32);
    const outsideTheBox = Math.acos(5.5 / 9.15);
    circle(context, [11, 0], 9.15, -outsideTheBox, outsideTheBox);
    context.stroke();
    circle(context, [11, 0], 0.1);
    context.stroke();
    context.restore();
  }
}
