// The bar for marking: the tool, the label, undo and redo.

import { labelColor } from "./colors.js";
import { $, radios, swatch } from "./dom.js";
import { BACKGROUND, OBJECT } from "./marks.js";

const NAMES = { look: "Inspect", brush: "Click or draw", box: "Box" };
// By `prompting`. The first is the one to start with.
const OFFERED = {
  optional: ["look", "brush"],
  labels: ["brush", "box", "look"],
  object: ["brush", "box", "look"],
};
const MAX_LABEL = 8;

export class Tools {
  tool = "look";
  label = OBJECT;
  #promptings = [];
  #marks;
  #onchange;

  constructor(marks, onchange) {
    this.#marks = marks;
    this.#onchange = onchange;
    $("#undo").addEventListener("click", () => marks.step(-1));
    $("#redo").addEventListener("click", () => marks.step(1));
    $("#clear").addEventListener("click", () => marks.clear());
    addEventListener("keydown", (event) => this.#shortcut(event));
  }

  /** The tool in hand over a method's picture. */
  toolFor({ prompting }) {
    return OFFERED[prompting]?.includes(this.tool) ? this.tool : "look";
  }

  /** What Shift or the right button marks. */
  get otherLabel() {
    return this.label === BACKGROUND ? OBJECT : BACKGROUND;
  }

  offerFor(methods) {
    const before = this.#offered;
    this.#promptings = methods.map((method) => method.prompting).filter(Boolean);
    if (this.#offered !== before) this.tool = this.#offered[0] ?? "look";
    this.#draw();
  }

  get #offered() {
    return (
      OFFERED[["labels", "object", "optional"].find((kind) => this.#promptings.includes(kind))] ??
      []
    );
  }

  /** [label, name] pairs. One more than are in use is always on offer. */
  get #labels() {
    if (this.#promptings.every((prompting) => prompting === "object")) {
      return [
        [OBJECT, "Object"],
        [BACKGROUND, "Background"],
      ];
    }
    const highest = Math.max(BACKGROUND, ...this.#marks.all.map((mark) => mark.label ?? 0));
    return Array.from({ length: Math.min(highest + 1, MAX_LABEL) }, (_, index) => [
      index + 1,
      `${index + 1}`,
    ]);
  }

  #draw() {
    if (this.label > this.#labels.length) this.label = OBJECT;
    $("#marking").hidden = !this.#promptings.length;
    radios(
      $("#tools"),
      this.#offered.map((tool) => [tool, NAMES[tool]]),
      this.tool,
      (tool) => this.#choose(tool, this.label),
    );
    const labels = this.#labels.map(([label, name]) => [label, swatch(labelColor(label)), name]);
    radios($("#labels"), labels, this.label, (label) => this.#choose("brush", label));
    $("#labels").hidden = this.tool === "look";
    $("#history").hidden =
      this.tool === "look" &&
      !this.#marks.all.length &&
      !this.#marks.canUndo &&
      !this.#marks.canRedo;
    $("#undo").disabled = !this.#marks.canUndo;
    $("#redo").disabled = !this.#marks.canRedo;
    $("#clear").disabled = !this.#marks.all.length;
  }

  #choose(tool, label) {
    Object.assign(this, { tool, label });
    this.#draw();
    this.#onchange();
  }

  #shortcut(event) {
    const isTyping = ["text", "password", "select-one"].includes(event.target.type);
    if (!this.#promptings.length || isTyping || $("dialog[open]")) return;
    const key = event.key.toLowerCase();
    if (event.ctrlKey || event.metaKey) {
      if (key !== "z" && key !== "y") return;
      event.preventDefault();
      this.#marks.step(key === "y" || event.shiftKey ? 1 : -1);
    } else if (
      event.target.matches(".viewer") &&
      this.#labels.some(([label]) => key === `${label}`)
    ) {
      this.#choose("brush", Number(key));
    }
  }
}
