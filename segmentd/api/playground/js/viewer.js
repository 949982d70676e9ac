// The picture: a result in some view, the marks on it, and the segment under the pointer.

import { $ } from "./dom.js";
import { drawMarks } from "./draw-marks.js";
import { describeSegment } from "./findings.js";
import { VIEWS, highlight } from "./views.js";

const MAX_SIDE = 2000;

export class Viewer {
  photo = null;
  kept = new Set(); // The labels of the mask and the cut-out.
  #result = null;
  #view = "overlay";
  #marks = [];
  #markingTool = "look";
  #grid = null; // The photo and the labels, at the canvases' size.
  #point = null;
  #hovered = null;
  #onpick;

  constructor(node, onpick) {
    this.node = node;
    this.#onpick = onpick;
    new ResizeObserver(() => this.#resample()).observe(node);
  }

  get tool() {
    return this.#markingTool === "look" && VIEWS[this.#view].picks ? "pick" : this.#markingTool;
  }

  show(photo, result) {
    if (photo === this.photo && result === this.#result) return;
    if (photo !== this.photo) this.#point = null;
    this.#result?.labels.close();
    [this.photo, this.#result, this.kept] = [photo, result, null];
    this.node.style.setProperty("--ratio", photo.width / photo.height);
    this.#resample();
  }

  arrange(view, tool, marks) {
    const repaints = view !== this.#view;
    [this.#view, this.#markingTool, this.#marks] = [view, tool, marks];
    this.node.dataset.tool = this.tool;
    if (repaints) this.#paint();
    this.draft(null);
    this.#describe();
  }

  /** Draws the marks, with one that is being made. */
  draft(mark) {
    const others = this.#marks.filter((old) => !(mark?.box && old.box));
    if (this.photo)
      drawMarks($(".marks", this.node), mark ? [...others, mark] : others, this.photo);
  }

  showCursor(point) {
    const cursor = $(".cursor", this.node);
    cursor.hidden = !point;
    if (!point) return;
    cursor.style.left = `${(100 * (point[0] + 0.5)) / this.photo.width}%`;
    cursor.style.top = `${(100 * (point[1] + 0.5)) / this.photo.height}%`;
  }

  toggle(point) {
    if (!this.#result) return;
    const label = this.#labelAt(point);
    if (!this.kept.delete(label)) this.kept.add(label);
    this.#paint();
    this.#onpick();
  }

  hover(point) {
    this.#point = point;
    this.#describe();
  }

  #labelAt([x, y]) {
    const { labels, width, height } = this.#grid;
    const row = Math.floor(((y + 0.5) * height) / this.photo.height);
    return labels[row * width + Math.floor(((x + 0.5) * width) / this.photo.width)];
  }

  #resample() {
    if (!this.photo) return;
    const { clientWidth, clientHeight } = this.node;
    const density = Math.min(devicePixelRatio, MAX_SIDE / Math.max(clientWidth, clientHeight));
    const [width, height] = [clientWidth, clientHeight].map((side) =>
      Math.max(Math.round(side * density), 1),
    );
    for (const canvas of this.node.querySelectorAll("canvas"))
      Object.assign(canvas, { width, height });
    const isSame =
      this.#grid?.of === this.photo && this.#grid.width === width && this.#grid.height === height;
    const photo = isSame ? this.#grid.photo : pixelsOf(this.photo.preview, width, height, true);
    const labels = this.#result && unpack(pixelsOf(this.#result.labels, width, height, false));
    this.#grid = {
      of: this.photo,
      photo,
      labels,
      width,
      height,
      line: Math.max(Math.floor(density * 0.8), 1),
    };
    if (this.#result && !this.kept) {
      const middle = labels[(height >> 1) * width + (width >> 1)];
      this.kept = new Set([this.#result.hasObject ? 1 : middle]);
    }
    this.#hovered = undefined;
    this.#paint();
    this.draft(null);
    this.#describe();
  }

  #paint() {
    if (!this.#grid) return;
    const pixels = this.#grid.photo.slice();
    const dims = this.#result?.request.method.prompting === "object";
    if (this.#result) VIEWS[this.#view].paint({ ...this.#grid, pixels, kept: this.kept, dims });
    this.#put(".picture", pixels);
  }

  #put(selector, pixels) {
    $(selector, this.node)
      .getContext("2d")
      .putImageData(new ImageData(pixels, this.#grid.width), 0, 0);
  }

  async #describe() {
    const [result, facts] = [this.#result, $(".facts", this.node)];
    const inspects = result && this.#point && this.#markingTool === "look";
    const label = inspects ? this.#labelAt(this.#point) : null;
    if (inspects) facts.classList.toggle("above", this.#point[1] > this.photo.height * 0.6);
    if (label === this.#hovered || !this.#grid) return;
    this.#hovered = label;
    const pixels = new Uint8ClampedArray(this.#grid.photo.length);
    if (inspects) highlight({ ...this.#grid, pixels }, label);
    this.#put(".highlight", pixels);
    facts.replaceChildren(...(inspects ? describeSegment(label) : []));
    const row = inspects && (await result.facts(label));
    if (row && result === this.#result && label === this.#hovered) {
      facts.replaceChildren(...describeSegment(label, row, result.job));
    }
  }
}

function pixelsOf(bitmap, width, height, imageSmoothingEnabled) {
  const context = new OffscreenCanvas(width, height).getContext("2d", { willReadFrequently: true });
  Object.assign(context, { imageSmoothingEnabled, imageSmoothingQuality: "high" });
  context.drawImage(bitmap, 0, 0, width, height);
  return context.getImageData(0, 0, width, height).data;
}

/** From the colours of `labels-rgb.png` to its labels. */
function unpack(pixels) {
  const labels = new Int32Array(pixels.length / 4);
  for (let index = 0; index < labels.length; index++) {
    labels[index] =
      pixels[4 * index] | (pixels[4 * index + 1] << 8) | (pixels[4 * index + 2] << 16);
  }
  return labels;
}
