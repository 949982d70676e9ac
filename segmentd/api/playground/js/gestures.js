// From pointer and keys to hovers, picks and marks, in the photo's own pixels.

const DRAG_PX = 4;
const BRUSH_RADIUS_PX = 3;
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const clamp = (value, size) => Math.min(Math.max(Math.floor(value), 0), size - 1);
const boxOf = ([x0, y0], [x1, y1]) => [
  Math.min(x0, x1),
  Math.min(y0, y1),
  Math.max(x0, x1) + 1,
  Math.max(y0, y1) + 1,
];

export class Gestures {
  #viewer;
  #tools;
  #onmark;
  #drag = null;
  #cursor = null;
  #corner = null;

  constructor(viewer, tools, onmark) {
    this.#viewer = viewer;
    this.#tools = tools;
    this.#onmark = onmark;
    const on = (type, handle) =>
      viewer.node.addEventListener(type, (event) => viewer.photo && handle(event));
    on("pointerdown", (event) => this.#press(event));
    on("pointermove", (event) => this.#move(event));
    on("pointerup", (event) => this.#release(event));
    on("pointercancel", () => this.abandon());
    on("pointerleave", (event) => event.pointerType === "touch" || viewer.hover(null));
    on("contextmenu", (event) => viewer.tool === "brush" && event.preventDefault());
    on("keydown", (event) => this.#key(event));
    on("focus", () => viewer.node.matches(":focus-visible") && this.#moveCursor(0, 0));
    on("blur", () => {
      this.abandon();
      viewer.hover(null);
      viewer.showCursor(null);
    });
  }

  abandon() {
    this.#drag = this.#corner = null;
    this.#viewer.draft(null);
  }

  #place({ clientX, clientY }) {
    const { left, top, width, height } = this.#viewer.node.getBoundingClientRect();
    const { photo } = this.#viewer;
    return [
      clamp(((clientX - left) / width) * photo.width, photo.width),
      clamp(((clientY - top) / height) * photo.height, photo.height),
    ];
  }

  #press(event) {
    if (!event.isPrimary) return this.abandon(); // A second finger means zooming.
    const isOther = event.button === 2 && this.#viewer.tool === "brush";
    if (event.button !== 0 && !isOther) return;
    const label = isOther || event.shiftKey ? this.#tools.otherLabel : this.#tools.label;
    this.#drag = { start: event, path: [this.#place(event)], label, moved: false };
    this.#viewer.showCursor(null);
    this.#viewer.node.setPointerCapture(event.pointerId);
  }

  #move(event) {
    const drag = this.#drag;
    if (!drag) return this.#viewer.hover(this.#place(event));
    drag.moved ||=
      Math.hypot(event.clientX - drag.start.clientX, event.clientY - drag.start.clientY) > DRAG_PX;
    drag.path.push(this.#place(event));
    if (drag.moved) this.#viewer.draft(this.#dragged(drag));
  }

  #release() {
    const drag = this.#drag;
    if (!drag) return;
    this.abandon();
    if (!drag.moved) this.#click(drag.path[0], drag.label);
    else if (this.#viewer.tool !== "look" && this.#viewer.tool !== "pick")
      this.#onmark(this.#dragged(drag));
  }

  #dragged({ path, label }) {
    const { tool, photo, node } = this.#viewer;
    if (tool === "box") return { box: boxOf(path[0], path.at(-1)) };
    const radius = Math.round((BRUSH_RADIUS_PX * photo.width) / node.clientWidth);
    return tool === "brush" ? { path, label, radius } : null;
  }

  #click(point, label) {
    if (this.#viewer.tool === "brush") this.#onmark({ point, label });
    if (this.#viewer.tool === "pick") this.#viewer.toggle(point);
    this.#viewer.hover(point);
  }

  #key(event) {
    if (event.ctrlKey || event.metaKey || event.altKey) return;
    if (event.key in ARROWS) {
      const { width, height } = this.#viewer.photo;
      const step = Math.ceil(Math.max(width, height) / (event.shiftKey ? 10 : 100));
      this.#moveCursor(...ARROWS[event.key].map((sign) => sign * step));
    } else if (event.key === "Enter" || event.key === " ") {
      this.#moveCursor(0, 0);
      if (this.#viewer.tool === "box") this.#setCorner();
      else this.#click(this.#cursor, event.shiftKey ? this.#tools.otherLabel : this.#tools.label);
    } else if (event.key === "Escape") {
      this.abandon();
    } else {
      return;
    }
    event.preventDefault();
  }

  #moveCursor(right, down) {
    const { width, height } = this.#viewer.photo;
    const [x, y] = this.#cursor ?? [width / 2, height / 2];
    this.#cursor = [clamp(x + right, width), clamp(y + down, height)];
    this.#viewer.showCursor(this.#cursor);
    this.#viewer.hover(this.#cursor);
    if (this.#corner) this.#viewer.draft({ box: boxOf(this.#corner, this.#cursor) });
  }

  #setCorner() {
    if (!this.#corner) return void (this.#corner = this.#cursor);
    const box = boxOf(this.#corner, this.#cursor);
    this.abandon();
    this.#onmark({ box });
  }
}
