// A job in words and figures: its warnings, scores and details, and a segment's facts.

import { $, counted, element, prose, swatch } from "./dom.js";

const SCORES = {
  iou: "IoU",
  dice: "Dice",
  accuracy: "Accuracy",
  covering: "Covering",
  boundary_f: "Boundary F",
  boundary_recall: "Boundary recall",
  asa: "Achievable accuracy",
  pri: "Rand index",
  vi: "Variation of info. ↓",
  precision: "Precision",
  recall: "Recall",
  boundary_precision: "Boundary precision",
  best_segment_accuracy: "Best segment accuracy",
  best_segment: "Best segment",
  cue: "Corrected underseg. ↓",
  undersegmentation_error: "Undersegmentation ↓",
  compactness: "Compactness",
  explained_variation: "Explained variation",
};
const LEADING_SCORES = 6;
const SHORT_DETAIL = 40;
const LONGEST_DETAIL = 5000;

const rounded = (_key, value) =>
  typeof value === "number" && !Number.isInteger(value) ? Number(value.toPrecision(4)) : value;
const pair = (term, value) =>
  element(
    "div",
    { title: term },
    element("dt", {}, SCORES[term] ?? term),
    element("dd", {}, value),
  );

export function summarize(job) {
  const milliseconds = job.timings_ms.compute ?? 0;
  const time =
    milliseconds < 1000
      ? `${Number(milliseconds.toPrecision(2))}\u00a0ms`
      : `${(milliseconds / 1000).toFixed(1)}\u00a0s`;
  return `${counted(job.segments, "segment")} in ${time}`;
}

export function showFindings(node, job) {
  const opened = [...node.querySelectorAll("details[open] summary")].map(
    (summary) => summary.textContent,
  );
  const warnings = (job?.warnings ?? []).map((text) =>
    element("p", { class: "notice warning" }, ...prose(text)),
  );
  node.replaceChildren(...warnings, ...scores(job?.metrics ?? {}), ...details(job?.details ?? {}));
  for (const fold of node.querySelectorAll("details"))
    fold.open = opened.includes($("summary", fold).textContent);
}

const folded = (title, content) => element("details", {}, element("summary", {}, title), content);

function scores(metrics) {
  const keys = [...new Set([...Object.keys(SCORES), ...Object.keys(metrics)])].filter(
    (key) => metrics[key] != null,
  );
  const cards = keys.map((key) => pair(key, metrics[key].toFixed(key === "best_segment" ? 0 : 3)));
  const list = (some) => element("dl", { class: "scores" }, ...some);
  const more = cards.splice(LEADING_SCORES);
  return [cards.length && list(cards), more.length && folded("More scores", list(more))].filter(
    Boolean,
  );
}

function details(found) {
  const texts = Object.entries(found).map(([name, value]) => [
    name,
    JSON.stringify(value, rounded).replaceAll(",", ", "),
  ]);
  const short = texts.filter(([, text]) => text.length <= SHORT_DETAIL);
  const long = texts.filter(([, text]) => text.length > SHORT_DETAIL);
  const cut = (text) =>
    text.length > LONGEST_DETAIL
      ? `${text.slice(0, LONGEST_DETAIL)}… (the rest is in job.json)`
      : text;
  const lines = short.map(([name, text]) =>
    element("div", {}, element("dt", {}, name), element("dd", {}, text.replaceAll('"', ""))),
  );
  return [
    ...(short.length ? [element("dl", { class: "details" }, ...lines)] : []),
    ...long.map(([name, text]) => folded(name, element("pre", { tabindex: 0 }, cut(text)))),
  ];
}

/** `row` is the segment's in `segments.json`, once that has come. */
export function describeSegment(label, row, job) {
  const name = element("b", {}, `Segment ${label}`);
  if (!row) return [element("p", {}, name)];
  const [x0, y0, x1, y1] = row.box;
  const share = Number(((100 * row.area) / (job.width * job.height)).toPrecision(2));
  const hex = row.mean_color.map((value) => value.toString(16).padStart(2, "0")).join("");
  return [
    element("p", {}, name, " ", swatch(row.mean_color), ` #${hex}`),
    element(
      "p",
      {},
      `${counted(row.area, "pixel")} (${share}%), ${counted(row.neighbors.length, "neighbour")}`,
    ),
    element(
      "p",
      {},
      `${x1 - x0} × ${y1 - y0}, centred on ${row.centroid.map(Math.round).join(", ")}`,
    ),
  ];
}
