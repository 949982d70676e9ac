// Where photos come from: a sample, the file picker, a drop or the clipboard.

import { call } from "./api.js";
import { $, element } from "./dom.js";
import { Photo } from "./photo.js";

const SAMPLES = {
  coffee: "Rachel Michetti, CC0",
  astronaut: "NASA, public domain",
  cat: "Stefan van der Walt, CC0",
  rocket: "SpaceX, public domain",
};
const samplePath = (name) => `playground/samples/${name}.jpg`;

export class Source {
  photo = null;
  #wanted = 0;
  #onphoto;

  constructor(onphoto, ontruths) {
    this.#onphoto = onphoto;
    const input = $("#photo-file");
    $("#choose-photo").addEventListener("click", () => input.click());
    input.addEventListener("change", () => {
      this.#takeFile(input.files[0]);
      input.value = "";
    });
    addEventListener("paste", (event) => this.#takeFile(event.clipboardData.files[0]));
    addEventListener("pagehide", () => this.photo?.erase());
    onDrop((files, target) =>
      target.closest?.("#truth") ? ontruths(files) : this.#takeFile(files[0]),
    );
    for (const [name, credit] of Object.entries(SAMPLES)) {
      const picture = element("img", { src: samplePath(name), alt: name, draggable: false });
      const attributes = {
        title: `Photo: ${credit}`,
        "data-file": `${name}.jpg`,
        onclick: () => this.#takeSample(name),
      };
      $("#samples").append(element("button", attributes, picture));
    }
  }

  start() {
    if (!this.#wanted) this.#takeSample(Object.keys(SAMPLES)[0]);
  }

  #takeFile(file) {
    if (file) this.#take(file.name, async () => new Photo(file));
  }

  #takeSample(name) {
    const fileName = `${name}.jpg`;
    this.#take(
      fileName,
      async () =>
        new Photo(new File([(await call(samplePath(name))).body], fileName), SAMPLES[name]),
    );
  }

  /** The photo on show stays until its successor has opened. */
  async #take(name, load) {
    const turn = ++this.#wanted;
    $("#photo-error").textContent = "";
    $("#photo-caption").replaceChildren("Opening ", element("bdi", {}, name), "…");
    let photo;
    try {
      photo = await load();
      await photo.open();
      if (turn === this.#wanted) {
        [this.photo, photo] = [photo, this.photo];
        this.#onphoto();
      }
    } catch (error) {
      const cause = error.message.replace(/^image: /, "");
      if (turn === this.#wanted) $("#photo-error").append(element("bdi", {}, name), `: ${cause}`);
    }
    photo?.erase();
    if (turn === this.#wanted) this.#describe();
  }

  #describe() {
    const { file, credit, width, height } = this.photo ?? {};
    const size = ` · ${width} × ${height}`;
    const parts = file
      ? [
          element("bdi", {}, file.name),
          size,
          credit ? element("span", {}, ` Photo: ${credit}`) : "",
        ]
      : [];
    $("#photo-caption").replaceChildren(...parts);
    for (const button of $("#samples").children) {
      button.ariaPressed = Boolean(credit) && button.dataset.file === file.name;
    }
  }
}

function onDrop(handle) {
  const show = (dragging) => document.body.classList.toggle("dragging", dragging);
  addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    show(true);
  });
  addEventListener("dragleave", () => show(false));
  addEventListener("drop", (event) => {
    show(false);
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    handle([...event.dataTransfer.files], event.target);
  });
}
