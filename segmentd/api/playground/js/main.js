// Puts the parts together.

import { callForJson } from "./api.js";
import { $, element, radios } from "./dom.js";
import { Marks } from "./marks.js";
import { Pane } from "./pane.js";
import { Settings } from "./settings.js";
import { Source } from "./source.js";
import { Tools } from "./tools.js";
import { Truth } from "./truth.js";
import { VIEWS } from "./views.js";

const FIRST_CHOICES = ["regions", "hierarchical", "kmeans"];

const panes = [];
let paneToSet;
const marks = new Marks(update);
const truth = new Truth(update);
const tools = new Tools(marks, update);
const source = new Source(takePhoto, (files) => truth.add(files));
const bench = { source, marks, tools, truth, view: "overlay" };

function update() {
  tools.offerFor(panes.map((pane) => pane.settings.method));
  const compares = panes.length > 1;
  const sides = panes.map((pane, index) => [
    pane,
    (compares ? `${"AB"[index]} · ` : "") + pane.settings.method.name,
  ]);
  for (const [pane, title] of sides) {
    pane.settings.node.hidden = pane !== paneToSet;
    pane.update(title);
  }
  radios($("#sides"), compares ? sides : [], paneToSet, (pane) => {
    paneToSet = pane;
    update();
  });
  $("#compare").ariaPressed = compares;
}

function takePhoto() {
  marks.forget();
  truth.forget();
  update();
}

/** A second pane starts with another method of the first one's kind. */
function addPane(methods) {
  const shown = panes[0]?.settings.method;
  const needsMarks = (method) => ["labels", "object"].includes(method?.prompting);
  const peers = methods.filter(
    (method) => method !== shown && needsMarks(method) === needsMarks(shown),
  );
  const name =
    FIRST_CHOICES.find((name) => peers.some((peer) => peer.name === name)) ??
    (peers[0] ?? shown ?? methods[0]).name;
  const pane = new Pane(new Settings(methods, name, update), bench);
  panes.push(pane);
  $("#panes").append(pane.node);
  $("#settings").append(pane.settings.node);
}

async function start() {
  let methods;
  try {
    ({ methods } = await callForJson("/v1/methods"));
  } catch (error) {
    const retry = element("button", { onclick: start }, "Try again");
    return $("#panes").replaceChildren(
      element("p", { class: "notice error", role: "alert" }, error.message, " ", retry),
    );
  }
  $("#panes").replaceChildren();
  addPane(methods);
  [paneToSet] = panes;
  $("#compare").onclick = () => {
    if (panes.length > 1) panes.pop().remove();
    else addPane(methods);
    paneToSet = panes.at(-1);
    update();
  };
  update();
  source.start();
}

radios(
  $("#views"),
  Object.entries(VIEWS).map(([name, view]) => [name, view.title]),
  bench.view,
  (view) => {
    bench.view = view;
    update();
  },
);
start();
