// One parameter's control, built from its JSON Schema.

import { element, prose } from "./dom.js";
import { nearest, stopsFor } from "./stops.js";

const TYPING_MS = 300;
let count = 0;

export class Field {
  #default;
  #control;
  #slider = null;
  #stops = [];
  #words = [];
  #typing;

  constructor(name, schema, onchange) {
    const id = `field-${count++}`;
    const forms = schema.anyOf ?? [schema];
    const range = forms.find((form) => ["integer", "number"].includes(form.type) && !form.enum);
    const words = forms.flatMap((form) =>
      form.type === "boolean" ? [true, false] : (form.enum ?? form.const ?? []),
    );
    const changed = () => {
      clearTimeout(this.#typing);
      this.#refresh();
      onchange();
    };
    this.name = name;
    this.#default = String(schema.default ?? "");
    if (schema.type === "boolean") {
      this.#control = element("input", { type: "checkbox", onchange: changed });
    } else if (words.length && !range) {
      const blank = this.#default ? [] : [new Option("automatic", "")];
      this.#control = element(
        "select",
        { onchange: changed },
        ...blank,
        ...words.map((word) => new Option(word)),
      );
    } else {
      this.#buildText(words, changed);
      if (range && !name.endsWith("seed"))
        this.#buildSlider(stopsFor(range, schema.default), changed);
    }
    this.#control.id = id;
    this.#control.setAttribute("aria-describedby", `${id}-help`);
    const label = element("label", { for: id }, element("code", {}, name));
    const row = element("div", { class: "row" }, label, ...this.#words, this.#control);
    const help = element(
      "p",
      { class: "help", id: `${id}-help` },
      ...prose(schema.description ?? ""),
    );
    this.node = element("div", { class: "field" }, row, this.#slider, help);
    this.reset();
  }

  #buildText(words, changed) {
    const oninput = () => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(changed, TYPING_MS);
    };
    this.#control = element("input", {
      type: "text",
      autocomplete: "off",
      spellcheck: false,
      oninput,
      onchange: changed,
    });
    this.#words = words.map((word) => {
      const onclick = () => {
        const number = this.#slider ? this.#stops[this.#slider.value] : "";
        this.#control.value = this.#text === word ? number : word;
        changed();
      };
      return element("button", { "aria-label": `${this.name}: ${word}`, onclick }, word);
    });
  }

  #buildSlider(stops, changed) {
    const oninput = () => {
      this.#control.value = stops[this.#slider.value];
      changed();
    };
    this.#stops = stops;
    this.#slider = element("input", {
      type: "range",
      max: stops.length - 1,
      "aria-label": this.name,
      oninput,
    });
  }

  get #text() {
    return this.#control.type === "checkbox"
      ? String(this.#control.checked)
      : this.#control.value.trim();
  }

  /** Empty if the server's default applies. */
  get value() {
    return this.#text === this.#default ? "" : this.#text;
  }

  set value(text) {
    if (this.#control.type === "checkbox") this.#control.checked = text === "true";
    else this.#control.value = text;
    this.#refresh();
  }

  reset() {
    this.value = this.#default;
  }

  /** Shows what the server made of a value that was left to it. */
  showChoice(chosen) {
    const isNumber = typeof chosen === "number";
    this.#control.placeholder = isNumber ? Number(chosen.toPrecision(4)) : this.#default || "none";
    if (isNumber && Number.isNaN(parseFloat(this.#text))) this.#moveSlider(chosen);
  }

  blame(atFault) {
    this.#control.ariaInvalid = atFault;
    if (atFault) this.node.closest("details")?.setAttribute("open", "");
  }

  #refresh() {
    this.node.classList.toggle("changed", this.value !== "");
    for (const button of this.#words) button.ariaPressed = button.textContent === this.#text;
    const number = parseFloat(this.#text);
    if (Number.isFinite(number)) this.#moveSlider(number);
  }

  #moveSlider(number) {
    if (!this.#slider) return;
    this.#slider.value = nearest(this.#stops, number);
    this.#slider.ariaValueText = number;
  }
}
