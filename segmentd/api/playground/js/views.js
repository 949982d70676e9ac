// The ways to look at a result. They are painted here at the screen's resolution, so switching
// costs no request and lines stay sharp. Downloads come from the server, at full size.
//
// A scene is { pixels, labels, width, height, line, kept, dims }. A painter changes `pixels`.

import { labelColor } from "./colors.js";

const LINE_COLOR = [255, 230, 0];
const [WHITE, BLACK, TINT] = [
  [255, 255, 255],
  [0, 0, 0],
  [94, 207, 185],
];

export const VIEWS = {
  overlay: { title: "Overlay", output: "overlay.png", paint: overlay },
  mean: {
    title: "Mean colour",
    output: "mean.png",
    paint: (scene) => fill(scene, meanColors(scene)),
  },
  labels: { title: "Labels", output: "labels.png", paint: (scene) => fill(scene, labelColor) },
  mask: { title: "Mask", output: "mask.png", picks: true, paint: mask },
  cutout: { title: "Cut-out", output: "cutout.png", picks: true, paint: cutout },
  photo: { title: "Photo", output: "labels.png", paint() {} },
};

function put(pixels, index, color, alpha = 255) {
  pixels[4 * index] = color[0];
  pixels[4 * index + 1] = color[1];
  pixels[4 * index + 2] = color[2];
  pixels[4 * index + 3] = alpha;
}

function eachBoundary({ labels, width, height, line }, visit) {
  for (let y = 0, index = 0; y < height; y++) {
    const down = Math.min(line, height - 1 - y) * width;
    for (let x = 0; x < width; x++, index++) {
      const right = labels[index + Math.min(line, width - 1 - x)];
      if (labels[index] !== right || labels[index] !== labels[index + down])
        visit(index, right, labels[index + down]);
    }
  }
}

function overlay(scene) {
  const { pixels, labels, dims } = scene;
  for (let index = 0; dims && index < labels.length; index++) {
    if (labels[index] !== 1) for (let at = 4 * index; at < 4 * index + 3; at++) pixels[at] *= 0.5;
  }
  eachBoundary(scene, (index) => put(pixels, index, LINE_COLOR));
}

function fill({ pixels, labels }, colorOf) {
  for (let index = 0, color; index < labels.length; index++) {
    if (index === 0 || labels[index] !== labels[index - 1]) color = colorOf(labels[index]);
    put(pixels, index, color);
  }
}

function meanColors({ pixels, labels }) {
  const sums = new Float64Array(4 * (labels.reduce((a, b) => Math.max(a, b)) + 1));
  for (let index = 0; index < labels.length; index++) {
    const at = 4 * labels[index];
    const isHidden = pixels[4 * index + 3] === 0;
    for (let channel = 0; channel < 3; channel++)
      sums[at + channel] += isHidden ? 255 : pixels[4 * index + channel];
    sums[at + 3]++;
  }
  return (label) => [0, 1, 2].map((channel) => sums[4 * label + channel] / sums[4 * label + 3]);
}

function mask(scene) {
  fill(scene, (label) => (scene.kept.has(label) ? WHITE : BLACK));
}

function cutout({ pixels, labels, kept }) {
  for (let index = 0; index < labels.length; index++) {
    if (!kept.has(labels[index])) pixels[4 * index + 3] = 0;
  }
}

/** One segment, on blank pixels. */
export function highlight(scene, label) {
  const { pixels, labels } = scene;
  for (let index = 0; index < labels.length; index++) {
    if (labels[index] === label) put(pixels, index, TINT, 70);
  }
  eachBoundary(scene, (index, right, below) => {
    if (labels[index] === label || right === label || below === label) put(pixels, index, WHITE);
  });
}
