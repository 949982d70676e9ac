// Runs a task for the newest input, one at a time, so that no result can overtake a later one.

const PATIENCE_MS = 250;

export class Latest {
  #running = null;
  #waiting = null;
  #timer;

  /**
   * A server finishes a job even if its request is dropped. So while a slider moves, the running
   * task is left to end, and is given up only once the input has come to rest.
   */
  run(task) {
    clearTimeout(this.#timer);
    if (this.#running) {
      this.#waiting = task;
      this.#timer = setTimeout(() => this.#start(task), PATIENCE_MS);
    } else {
      this.#start(task);
    }
  }

  get hasNewer() {
    return this.#waiting !== null;
  }

  cancel() {
    clearTimeout(this.#timer);
    this.#running?.abort();
    this.#running = this.#waiting = null;
  }

  async #start(task) {
    this.cancel();
    const controller = (this.#running = new AbortController());
    try {
      await task(controller.signal);
    } finally {
      if (this.#running === controller) {
        this.#running = null;
        if (this.#waiting) this.#start(this.#waiting);
      }
    }
  }
}
