// One method's result, kept in step with its settings, the photo, the marks and the truths.

import { $, counted, prose } from "./dom.js";
import { offerCode, offerDownloads } from "./exports.js";
import { showFindings, summarize } from "./findings.js";
import { Gestures } from "./gestures.js";
import { Latest } from "./latest.js";
import { Result } from "./result.js";
import { Viewer } from "./viewer.js";
import { VIEWS } from "./views.js";

const MARKING_HINTS = {
  object: "Click or draw on the object. Shift or the right button marks background.",
  labels: "Click or draw with two labels or more. Shift or the right button marks the other label.",
  optional: "Mark two labels or more, and the segments will start from them.",
};

export class Pane {
  node = $("#pane").content.firstElementChild.cloneNode(true);
  #latest = new Latest();
  #viewer = new Viewer($(".viewer", this.node), () => this.#hint());
  #bench;
  #gestures;
  #result = null;
  #asked = [];
  #whenSettled = null;

  /** `bench` is what panes share: { source, marks, tools, truth, view }. */
  constructor(settings, bench) {
    this.settings = settings;
    this.#bench = bench;
    this.#gestures = new Gestures(this.#viewer, bench.tools, (mark) => bench.marks.add(mark));
    const offer = (selector, open) =>
      $(selector, this.node).addEventListener("click", () => {
        this.#whenSettled = () => open(this.#result, this.#viewer.kept, VIEWS[bench.view].output);
        if (this.node.ariaBusy !== "true") this.#settle();
      });
    offer(".open-downloads", offerDownloads);
    offer(".open-code", offerCode);
    $(".retry", this.node).addEventListener("click", () => {
      this.#asked = [];
      this.update();
    });
    this.#present(null);
  }

  remove() {
    this.#latest.cancel();
    this.node.remove();
    this.settings.node.remove();
  }

  /** Brings the pane up to date. It asks the server only if the request has changed. */
  update(title = this.node.ariaLabel) {
    const { source, marks, tools, truth, view } = this.#bench;
    const [{ photo }, { method }] = [source, this.settings];
    $("h2", this.node).textContent = this.node.ariaLabel = title;
    if (!photo) return;
    const used = marks.sufficeFor(method) ? marks.takenBy(method) : [];
    const fields = [...this.settings.fields, ...truth.fields];
    const asked = [photo, method, ...fields.flat(), ...used];
    if (photo !== this.#asked[0] || method !== this.#asked[1]) this.#clear(photo);
    if (
      asked.length !== this.#asked.length ||
      asked.some((part, index) => part !== this.#asked[index])
    ) {
      this.#asked = asked;
      if (used.length || [null, "optional"].includes(method.prompting))
        this.#request({ photo, method, fields }, used);
      else this.#clear(photo);
    }
    this.#viewer.arrange(view, tools.toolFor(method), marks.takenBy(method));
    this.#hint();
  }

  #clear(photo) {
    this.#latest.cancel();
    this.#gestures.abandon();
    this.#viewer.show(photo, null);
    this.#present(null);
    this.#settle();
  }

  #request(request, marks) {
    this.node.ariaBusy = true;
    if (!this.#result) $(".status", this.node).textContent = "Working…";
    this.#latest.run(async (signal) => {
      let [result, error] = [null, null];
      try {
        const fields = [
          ...request.fields,
          ...(await this.#bench.marks.fields(marks, request.photo)),
        ];
        result = await Result.of({ ...request, fields }, signal);
      } catch (caught) {
        error = caught;
      }
      if (signal.aborted || (error && this.#latest.hasNewer)) return;
      this.#viewer.show(request.photo, result);
      this.#present(result, error);
      this.#hint();
      if (!this.#latest.hasNewer) this.#settle();
    });
  }

  #present(result, error) {
    this.#result = result;
    $(".status", this.node).textContent = result ? summarize(result.job) : "";
    $(".error", this.node).replaceChildren(...(error ? prose(error.message) : []));
    $(".retry", this.node).hidden = !error || [413, 415, 422].includes(error.status);
    for (const button of this.node.querySelectorAll("header button")) button.disabled = !result;
    showFindings($(".findings", this.node), result?.job);
    this.settings.blame(error?.message ?? "");
    if (result) this.settings.showChoices(result.job.config);
  }

  /** A download that was asked for during an update is of the new result. */
  #settle() {
    this.node.ariaBusy = false;
    if (this.#result) this.#whenSettled?.();
    this.#whenSettled = null;
  }

  #hint() {
    const { tool, kept } = this.#viewer;
    const { prompting } = this.settings.method;
    const unmarked = ["labels", "object"].includes(prompting)
      ? "Choose a tool, and mark the photo."
      : "";
    const hints = {
      brush: MARKING_HINTS[prompting],
      box: "Drag a box around the object.",
      look: this.#result && "Point at a segment for its facts.",
      pick: this.#result && `${counted(kept.size, "segment")} kept. Click one to add or remove it.`,
    };
    $(".hint", this.node).textContent = hints[tool] ?? unmarked;
  }
}
