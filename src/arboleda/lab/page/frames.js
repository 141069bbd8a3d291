// Where frames come from: the local server, or Python in a worker.
import { Python } from "./python/python.js";
import { site } from "./site.js";

let python = site.is_served ? null : new Python();

export async function fetchFrame(scene, settings) {
  const query = new URLSearchParams(settings);
  if (python) {
    if (python.hasEnded) python = new Python();
    return JSON.parse(await python.ask({ scene, settings: Object.fromEntries(query) }));
  }
  const response = await fetch(`scenes/${scene}?${query}`);
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
