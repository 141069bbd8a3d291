// Pyodide with the engine, uncompiled. The first message says where it is; each later one is a job.
const MOST_OUTPUT = 20_000;

async function download(address) {
  const response = await fetch(address);
  if (!response.ok) throw new Error(`${address}: ${response.status}`);
  return response.arrayBuffer();
}

async function load({ runtime, numpy }) {
  const indexURL = new URL(runtime, location.href).href;
  const { loadPyodide } = await import(`${indexURL}pyodide.mjs`);
  const packages = [numpy.endsWith(".whl") ? indexURL + numpy : numpy];
  const [pyodide, sources] = await Promise.all([
    loadPyodide({ indexURL, packages }),
    download("arboleda.zip"),
  ]);
  pyodide.unpackArchive(sources, "zip");
  pyodide.setStdin({ error: true });
  return pyodide;
}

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
    if (room > 0) {
      const output = decoder.decode(bytes.slice(0, room), { stream: true });
      room -= bytes.length;
      postMessage({ event: "output", output, isCut: room <= 0 });
    }
    return bytes.length;
  }
  pyodide.setStdout({ write });
  pyodide.setStderr({ write });
  postMessage({ event: "start" });
  return pyodide.pyimport("arboleda.lab.cell").run(code);
}

onmessage = ({ data: where }) => {
  const loading = load(where);
  onmessage = async ({ data: job }) => {
    try {
      postMessage({ result: (job.scene ? frame : runCell)(await loading, job) });
    } catch (error) {
      postMessage({ error: String(error.message ?? error) });
    }
  };
};
