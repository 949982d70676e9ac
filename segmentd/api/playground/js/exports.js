// Taking a result away: as files, or as the code that makes it.

import { address } from "./api.js";
import { $, element, radios, save } from "./dom.js";
import { apiKey } from "./key.js";
import { LANGUAGES } from "./snippets.js";

const ABOUT = {
  "overlay.png": "Boundaries on the photo",
  "mean.png": "Each segment in its mean colour",
  "mask.png": "Black and white",
  "cutout.png": "On a clear background",
  "probability.png": "The method's soft map",
  "labels.png": "The exact labels",
  "labels.npy": "The labels as a NumPy array",
  "labels.json": "The labels as runs",
  "labels-rgb.png": "The labels packed into colours",
  "segments.json": "Area, box, colour and neighbours",
  "coco.json": "COCO annotations",
  "polygons.geojson": "Outlines, with their holes",
  "job.json": "Parameters, scores and timings",
};
let language = "curl";

const takesSegments = (name) => name === "mask.png" || name === "cutout.png";
const listed = (kept) => [...kept].sort((a, b) => a - b);
const queryFor = (name, kept) => (takesSegments(name) ? `segments=${listed(kept)}` : "");

function outputsOf({ job }) {
  return [...new Set([...Object.keys(ABOUT), ...Object.keys(job.outputs)])].filter(
    (name) => name in job.outputs,
  );
}

export function offerDownloads(result, kept) {
  const dialog = $("#downloads");
  const stem = result.request.photo.file.name.replace(/(?<=.)\.[^.]*$/, "");
  const choice =
    kept.size > 4
      ? `${kept.size} segments`
      : `segment${kept.size > 1 ? "s" : ""} ${listed(kept).join(", ")}`;
  const entry = (name) => {
    const onclick = async () => {
      [button.ariaBusy, $(".error", dialog).textContent] = [true, ""];
      try {
        save(await result.output(name, queryFor(name, kept)), `${stem}.${name}`);
      } catch (error) {
        $(".error", dialog).textContent = error.message;
      }
      button.ariaBusy = false;
    };
    const about = takesSegments(name)
      ? `${ABOUT[name]}: ${kept.size ? choice : "pick a segment first"}`
      : ABOUT[name];
    const button = element(
      "button",
      { class: "quiet", onclick },
      element("code", {}, name),
      element("span", { class: "help" }, about),
    );
    button.disabled = takesSegments(name) && !kept.size;
    return element("li", {}, button);
  };
  $(".error", dialog).textContent = "";
  $("ul", dialog).replaceChildren(...outputsOf(result).map(entry));
  dialog.showModal();
}

export function offerCode(result, kept, output) {
  const dialog = $("#code");
  const [select, code, copy] = ["select", "pre", ".copy"].map((selector) => $(selector, dialog));
  const { photo, method, fields } = result.request;
  const write = () => {
    const query = [`output=${select.value}`, queryFor(select.value, kept)]
      .filter(Boolean)
      .join("&");
    const url = address(`${method.url}?${query}`);
    const all = [["image", photo.file], ...fields];
    // An input may well be called mask.png.
    const isTaken = all.some(([, value]) => value.name?.toLowerCase() === select.value);
    const saveAs = isTaken ? `result.${select.value}` : select.value;
    code.textContent = LANGUAGES[language]({
      url,
      fields: all,
      saveAs,
      needsKey: Boolean(apiKey()),
    });
    copy.textContent = "Copy";
  };
  const names = outputsOf(result).filter((name) => kept.size || !takesSegments(name));
  select.replaceChildren(...names.map((name) => new Option(name, name, false, name === output)));
  select.onchange = write;
  radios(
    $(".segmented", dialog),
    Object.keys(LANGUAGES).map((name) => [name, name]),
    language,
    (name) => {
      language = name;
      write();
    },
  );
  copy.onclick = async () =>
    (copy.textContent = (await copyText(code)) ? "Copied" : "Press Ctrl+C");
  const files = [
    photo.file,
    ...fields.filter(([name]) => name === "seeds").map(([, file]) => file),
  ];
  const savers = files.map((file) =>
    element("button", { onclick: () => save(file, file.name) }, `Save ${file.name}`),
  );
  $(".files", dialog).replaceChildren("Run it in the folder of its files.", ...savers);
  write();
  dialog.showModal();
}

/** Over plain HTTP to another machine there is no clipboard API, so the text is selected. */
async function copyText(node) {
  try {
    await navigator.clipboard.writeText(node.textContent);
    return true;
  } catch {
    getSelection().selectAllChildren(node);
    return false;
  }
}
