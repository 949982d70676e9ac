// A finished job, with the request that made it.

import { Problem, call, callForJson, discard } from "./api.js";

const MAX_DESCRIBED_SEGMENTS = 50_000;
const LABELS = "labels-rgb.png";
const EXACT = { colorSpaceConversion: "none", premultiplyAlpha: "none" };

export class Result {
  #segments = null;

  /** `request` is { photo, method, fields }, where `fields` are [name, text or File] pairs. */
  static async of(request, signal) {
    const { body, location } = await finish(request, signal);
    const [job, labels] = await Promise.all([
      callForJson(location, { signal }),
      createImageBitmap(body, EXACT),
    ]);
    return Object.assign(new Result(), { request, job, labels });
  }

  /** Whether label 1 is the one to keep, as it is by default in `mask.png`. */
  get hasObject() {
    const marked = this.request.fields.some(([name]) => ["points", "seeds", "box"].includes(name));
    return marked || this.job.segments === 2;
  }

  /** A job expires within minutes, and is then made again: the same request gives the same labels. */
  async output(name, query = "") {
    const fetchIt = async () => (await call(this.job.outputs[name] + (query && `?${query}`))).body;
    try {
      return await fetchIt();
    } catch (error) {
      if (error.status !== 404) throw error;
      this.job = await callForJson((await finish(this.request)).location);
      return fetchIt();
    }
  }

  /** A segment's row of `segments.json`, or undefined if that cannot be had. */
  async facts(label) {
    if (this.job.segments > MAX_DESCRIBED_SEGMENTS) return undefined;
    this.#segments ??= this.output("segments.json")
      .then((blob) => blob.text())
      .then((text) => new Map(JSON.parse(text).segments.map((row) => [row.id, row])))
      .catch(() => new Map());
    return (await this.#segments).get(label);
  }
}

/** Resolves to the labels' file as `body`, and the job's `location`. */
async function finish({ photo, method, fields }, signal) {
  try {
    return await photo.post(`${method.url}?output=${LABELS}`, fields, signal);
  } catch (error) {
    if (!(error.status === 504 && error.location)) throw error;
    return follow(error.location, signal);
  }
}

async function follow(location, signal) {
  signal?.addEventListener("abort", () => discard(location));
  for (;;) {
    const job = await callForJson(`${location}?wait=30`, { signal });
    if (job.status === "succeeded")
      return { ...(await call(job.outputs[LABELS], { signal })), location };
    if (!["queued", "running"].includes(job.status)) {
      throw new Problem(job.error?.detail ?? "The job was canceled.", job.error?.status);
    }
  }
}
