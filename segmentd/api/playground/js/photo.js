// A photo that is uploaded once, and again only if the server has forgotten it.

import { call, callForJson, discard, formOf } from "./api.js";

const PREVIEW_SIDE = 1800;

export class Photo {
  #uploading = null;
  #id = null;

  /** `credit` is set for a sample. */
  constructor(file, credit) {
    Object.assign(this, { file, credit });
  }

  /**
   * The server decodes the preview, so the page shows what methods see: upright, in sRGB, and in
   * any format, whatever this browser would make of the file.
   */
  async open() {
    const fields = [
      ["smoothing", "none"],
      ["max_side", PREVIEW_SIDE],
    ];
    const { body } = await this.post("/v1/analyze/smoothed", fields);
    this.preview = await createImageBitmap(body);
  }

  async post(path, fields, signal) {
    const send = (id) => call(path, { body: formOf([["image_id", id], ...fields]), signal });
    const uploading = (this.#uploading ??= this.#upload());
    try {
      return await send(await uploading);
    } catch (error) {
      if (!(error.status === 404 && error.message.startsWith("image_id"))) throw error;
      signal?.throwIfAborted();
      if (this.#uploading === uploading) this.#uploading = null;
      return send(await (this.#uploading ??= this.#upload()));
    }
  }

  async #upload() {
    try {
      const { id, width, height } = await callForJson("/v1/images", {
        body: formOf([["image", this.file]]),
      });
      Object.assign(this, { width, height });
      return (this.#id = id);
    } catch (error) {
      this.#uploading = null;
      throw error;
    }
  }

  erase() {
    if (this.#id) discard(`/v1/images/${this.#id}`);
    this.#id = this.#uploading = null;
  }
}
