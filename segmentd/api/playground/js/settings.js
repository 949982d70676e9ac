// A choice of method, and the form of its parameters.

import { element, prose } from "./dom.js";
import { Field } from "./field.js";

// These stand in the open, beside the first of a method's own parameters.
const COMMON = ["k", "n_segments", "compactness", "features", "color_space"];
const GROUPS = { Automatic: [null, "optional"], "From your marks": ["labels", "object"] };

export class Settings {
  #methods;
  #onchange;
  #forms = new Map(); // Each method keeps its values while another is tried.
  #summary = element("p", { class: "help" });
  #holder = element("div");
  #reset = element("button", { class: "quiet", onclick: () => this.#resetAll() }, "Reset");
  #select = element("select", { "aria-label": "Method", onchange: () => this.#choose() });

  constructor(methods, name, onchange) {
    this.#methods = methods;
    this.#onchange = onchange;
    for (const [label, promptings] of Object.entries(GROUPS)) {
      const options = methods
        .filter((method) => promptings.includes(method.prompting))
        .map((method) => new Option(method.name));
      if (options.length) this.#select.append(element("optgroup", { label }, ...options));
    }
    const header = element("header", {}, this.#select, this.#reset);
    this.node = element("div", { class: "settings" }, header, this.#summary, this.#holder);
    this.#select.value = name;
    this.#show();
  }

  get method() {
    return this.#methods.find((method) => method.name === this.#select.value);
  }

  /** The [name, value] pairs that differ from the defaults. */
  get fields() {
    return this.#form.fields.map(({ name, value }) => [name, value]).filter(([, value]) => value);
  }

  showChoices(config) {
    for (const field of this.#form.fields) field.showChoice(config[field.name]);
  }

  blame(message) {
    for (const field of this.#form.fields)
      field.blame(new RegExp(`(^|\\. )${field.name}[:.]`).test(message));
  }

  get #form() {
    if (!this.#forms.has(this.method)) this.#forms.set(this.method, this.#build(this.method));
    return this.#forms.get(this.method);
  }

  #build(method) {
    const fields = Object.entries(method.parameters.properties).map(
      ([name, schema]) => new Field(name, schema, () => this.#changed()),
    );
    const isShared = ({ name }) =>
      this.#methods.every((other) => name in other.parameters.properties);
    const first = fields.find((field) => !isShared(field));
    const open = fields.filter((field) => field === first || COMMON.includes(field.name));
    const rest = fields.filter((field) => !open.includes(field));
    const node = element(
      "div",
      { class: "fields" },
      ...open.map((field) => field.node),
      folded(
        "More parameters",
        rest.filter((field) => !isShared(field)),
      ),
      folded("Size, smoothing and clean-up", rest.filter(isShared)),
    );
    return { node, fields };
  }

  #show() {
    this.#summary.replaceChildren(...prose(this.method.summary));
    this.#holder.replaceChildren(this.#form.node);
    this.#reset.disabled = !this.fields.length;
  }

  #choose() {
    this.#show();
    this.#onchange();
  }

  #changed() {
    this.#reset.disabled = !this.fields.length;
    this.#onchange();
  }

  #resetAll() {
    for (const field of this.#form.fields) field.reset();
    this.#select.focus();
    this.#changed();
  }
}

function folded(title, fields) {
  const content = element("div", {}, ...fields.map((field) => field.node));
  return fields.length && element("details", {}, element("summary", {}, title), content);
}
