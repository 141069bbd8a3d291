// Where frames come from: the local server, or Python in a worker.
import { site } from "./site.js";

export class Python {
  #worker = new Worker("worker.js", { type: "module" });
  #jobs = [];
  #failure;

  constructor() {
    this.#worker.onmessage = ({ data }) => {
      if ("event" in data) this.#jobs[0].listen(data);
      else if ("error" in data) this.#jobs.shift().reject(new Error(data.error));
      else this.#jobs.shift().resolve(data.result);
    };
    this.#worker.onerror = (event) => this.stop(new Error(event.message));
    this.#worker.postMessage(site.python);
  }

  /** The worker does its jobs in order. `listen` hears the events of this one. */
  ask(job, listen = () => {}) {
    if (this.#failure) return Promise.reject(this.#failure);
    this.#worker.postMessage(job);
    return new Promise((resolve, reject) => this.#jobs.push({ resolve, reject, listen }));
  }

  stop(reason) {
    this.#failure = reason;
    this.#worker.onmessage = null;
    this.#worker.terminate();
    for (const job of this.#jobs.splice(0)) job.reject(reason);
  }
}

const python = site.python && new Python();

export async function fetchFrame(scene, settings) {
  const query = new URLSearchParams(settings);
  if (python) return JSON.parse(await python.ask({ scene, settings: Object.fromEntries(query) }));
  const response = await fetch(`scenes/${scene}?${query}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
