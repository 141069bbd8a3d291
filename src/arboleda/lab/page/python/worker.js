// Pyodide with the engine, uncompiled. The first message says where it is; each later one is a job.
import { load } from "./loader.js";

const MOST_OUTPUT = 20_000;

function frame(pyodide, { scene, settings }) {
  const given = pyodide.toPy(settings);
  try {
    return pyodide.pyimport("arboleda.lab.scenes").answer(scene, given);
  } finally {
    given.destroy();
  }
}

function runCell(pyodide, { code }) {
  const decoder = new TextDecoder();
  let room = MOST_OUTPUT;
  // A loop that prints for ever must not flood the page, which has to hear the Stop button.
  function write(bytes) {
    if (room >= 0) {
      const output = decoder.decode(bytes.slice(0, room), { stream: true });
      room -= bytes.length;
      postMessage({ event: "output", output, isCut: room < 0 });
    }
    return bytes.length;
  }
  pyodide.setStdout({ write });
  pyodide.setStderr({ write });
  postMessage({ event: "start" });
  const failure = pyodide.pyimport("arboleda.lab.cell").run(code);
  return failure && { traceback: failure.traceback, needsEstimators: failure.needs_estimators };
}

const report = (error) => postMessage({ error: String(error.message ?? error) });

onmessage = ({ data: where }) => {
  const loading = load(where);
  loading.catch(report);
  onmessage = ({ data: job }) =>
    loading.then((pyodide) => postMessage({ result: (job.scene ? frame : runCell)(pyodide, job) })).catch(report);
};
