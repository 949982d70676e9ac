// HTTP. Every failure leaves here as a Problem, whose message is a sentence.

import { apiKey, askForKey } from "./key.js";

const RETRIES = 3;

export class Problem extends Error {
  constructor(message, status = 0, location = null) {
    super(message);
    Object.assign(this, { status, location });
  }
}

/** Relative to the page, so that a proxy may serve it all under a prefix. */
export const address = (path) => new URL(path.replace(/^\//, ""), document.baseURI).href;

export function formOf(entries) {
  const form = new FormData();
  for (const [name, value] of entries) form.append(name, value);
  return form;
}

/** Resolves to { body, location }, where `body` is a Blob. */
export async function call(path, options = {}) {
  for (let retries = 0; ;) {
    const key = apiKey();
    const [response, body] = await send(path, key, options);
    if (response.ok) return { body, location: response.headers.get("Location") };
    const pause = Number(response.headers.get("Retry-After"));
    if (response.status === 401) {
      if (key !== apiKey() || (await askForKey(Boolean(key)))) continue;
      throw new Problem("This server needs an API key.", 401);
    }
    if (!(pause > 0) || retries++ === RETRIES) throw await problemOf(response, body);
    await new Promise((resolve) => setTimeout(resolve, pause * 1000));
  }
}

export const callForJson = async (path, options) =>
  JSON.parse(await (await call(path, options)).body.text());

/** A request whose reply is of no interest, and which may outlive the page. */
export function discard(path) {
  send(path, apiKey(), { method: "DELETE", keepalive: true }).catch(() => {});
}

async function send(path, key, options) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  try {
    const response = await fetch(address(path), {
      method: options.body ? "POST" : "GET",
      headers,
      ...options,
    });
    return [response, await response.blob()];
  } catch {
    options.signal?.throwIfAborted();
    const uploads = [...(options.body?.values() ?? [])].some((value) => value instanceof File);
    const other = uploads
      ? ", and that the file is within its size limit and has not been changed"
      : "";
    throw new Problem(`The server did not answer. Check that it is running${other}.`);
  }
}

async function problemOf(response, body) {
  const isProblem = response.headers.get("Content-Type") === "application/problem+json";
  const detail = isProblem
    ? JSON.parse(await body.text()).detail
    : `The server answered with status ${response.status}.`;
  return new Problem(detail, response.status, response.headers.get("Location"));
}
