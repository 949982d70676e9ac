// What has been marked on the photo, in its own pixels, with undo.
// A mark is { label, point }, { label, path, radius } or { box }.

import { seedsFile } from "./seeds.js";

// 0 cannot be a stroke's label, and to an "object" method every label but 1 is background.
export const OBJECT = 1;
export const BACKGROUND = 2;

export class Marks {
  #history = [[]];
  #now = 0;
  #seeds = new WeakMap();
  #onchange;

  constructor(onchange) {
    this.#onchange = onchange;
  }

  get all() {
    return this.#history[this.#now];
  }

  get canUndo() {
    return this.#now > 0;
  }

  get canRedo() {
    return this.#now < this.#history.length - 1;
  }

  add(mark) {
    const replaces = (old) =>
      mark.box ? old.box : mark.point && String(old.point) === String(mark.point);
    this.#record([...this.all.filter((old) => !replaces(old)), mark]);
  }

  clear() {
    this.#record([]);
  }

  step(by) {
    if (!(by < 0 ? this.canUndo : this.canRedo)) return;
    this.#now += by;
    this.#onchange();
  }

  forget() {
    [this.#history, this.#now] = [[[]], 0];
  }

  #record(marks) {
    this.#history = [...this.#history.slice(0, ++this.#now), marks];
    this.#onchange();
  }

  /** The marks that a method takes. */
  takenBy({ prompting }) {
    return prompting ? this.all.filter((mark) => !mark.box || prompting !== "optional") : [];
  }

  sufficeFor(method) {
    const labels = new Set(this.takenBy(method).map((mark) => mark.label ?? "box"));
    return (
      labels.has("box") || (method.prompting === "object" ? labels.has(OBJECT) : labels.size > 1)
    );
  }

  /** `marks` as form fields. */
  async fields(marks, photo) {
    const points = marks
      .filter((mark) => mark.point)
      .map(({ point: [x, y], label }) => ({ x, y, label }));
    const strokes = marks.filter((mark) => mark.path);
    const box = marks.find((mark) => mark.box)?.box;
    // In a history without branches, the last stroke tells which came before it.
    const last = strokes.at(-1);
    if (last && !this.#seeds.has(last)) this.#seeds.set(last, seedsFile(strokes, photo));
    return [
      points.length && ["points", JSON.stringify(points)],
      box && ["box", JSON.stringify(box)],
      last && ["seeds", await this.#seeds.get(last)],
    ].filter(Boolean);
  }
}
