// The truths that results are scored against.

import { $, element } from "./dom.js";

export class Truth {
  #files = [];
  #options = [...$("#truth-options").querySelectorAll("input")];
  #onchange;

  constructor(onchange) {
    this.#onchange = onchange;
    const input = $("#truth-file");
    $("#choose-truth").addEventListener("click", () => input.click());
    input.addEventListener("change", () => {
      this.add([...input.files]);
      input.value = "";
    });
    $("#truth-options").addEventListener("change", onchange);
  }

  get fields() {
    const options = this.#options
      .map((input) => [input.name, input.value.trim()])
      .filter(([, value]) => value);
    return this.#files.length ? [...this.#files.map((file) => ["truth", file]), ...options] : [];
  }

  add(files) {
    this.#list([...this.#files, ...files]);
    this.#onchange();
  }

  forget() {
    this.#list([]);
  }

  #list(files) {
    this.#files = files;
    const rows = files.map((file) => {
      const onclick = () => {
        this.#list(files.filter((other) => other !== file));
        $("#choose-truth").focus();
        this.#onchange();
      };
      const remove = element(
        "button",
        { class: "quiet", "aria-label": `Remove ${file.name}`, onclick },
        "Remove",
      );
      return element("li", {}, element("span", {}, file.name), remove);
    });
    $("#truth-list").replaceChildren(...rows);
    $("#truth-options").hidden = !files.length;
  }
}
