// Marks, as they appear over the picture.

import { labelColor } from "./colors.js";

export function drawMarks(canvas, marks, photo) {
  const context = canvas.getContext("2d");
  const pixel = photo.width / canvas.clientWidth; // One CSS pixel, in the photo's.
  context.reset();
  context.scale(canvas.width / photo.width, canvas.height / photo.height);
  context.lineCap = context.lineJoin = "round";
  const outlined = (shape, width, color, edge) => {
    for (const [lineWidth, strokeStyle] of [
      [width + 3 * pixel, edge],
      [width, color],
    ]) {
      Object.assign(context, { lineWidth, strokeStyle }).stroke(shape);
    }
  };
  // Points come last, as they also win over strokes on the server.
  for (const { box, path, point, radius, label } of marks.toSorted(
    (a, b) => !!a.point - !!b.point,
  )) {
    const shape = new Path2D();
    if (box) {
      shape.rect(box[0], box[1], box[2] - box[0], box[3] - box[1]);
      outlined(shape, 2 * pixel, "#fff", "#0008");
    } else {
      for (const [x, y] of path ?? []) shape.lineTo(x + 0.5, y + 0.5);
      if (point) shape.arc(point[0] + 0.5, point[1] + 0.5, 3 * pixel, 0, 2 * Math.PI);
      outlined(shape, point ? 6 * pixel : 2 * radius + 1, `rgb(${labelColor(label)})`, "#fff");
    }
  }
}
