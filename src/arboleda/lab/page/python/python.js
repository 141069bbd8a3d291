// The page's end of a worker that runs Python. It starts to load at once, and any failure ends it.
import { site } from "../site.js";

export class Python {
  #worker = new Worker(new URL("worker.js", import.meta.url), { type: "module" });
  #jobs = [];
  hasEnded = false;

  constructor() {
    this.#worker.onmessage = ({ data }) => {
      if ("error" in data) this.stop(new Error(data.error));
      else if ("event" in data) this.#jobs[0].listen(data);
      else this.#jobs.shift().resolve(data.result);
    };
    this.#worker.onerror = (event) => this.stop(new Error(event.message ?? "python/worker.js"));
    const absolute = (address) => new URL(address, location.href).href;
    const { runtime, numpy } = site.python;
    this.#worker.postMessage({ runtime: absolute(runtime), numpy, sources: absolute("arboleda.zip") });
  }

  /** The worker does its jobs in order. `listen` hears the events of this one. */
  ask(job, listen = () => {}) {
    this.#worker.postMessage(job);
    return new Promise((resolve, reject) => this.#jobs.push({ resolve, reject, listen }));
  }

  stop(reason) {
    this.hasEnded = true;
    this.#worker.onmessage = null;
    this.#worker.terminate();
    for (const job of this.#jobs.splice(0)) job.reject(reason);
  }
}
