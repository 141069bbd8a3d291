// Loads Pyodide and the engine in a worker, or fails with the name of the file at fault.
//
// If a download fails or the WebAssembly does not start, Pyodide only logs it, and may wait for ever.
// So while it loads, the two functions that it calls for those jobs are replaced by ones that report.
const PATIENCE = 45_000;

export async function load(where) {
  const [fetch, instantiate] = [self.fetch, WebAssembly.instantiateStreaming];
  const watch = new Watch();
  self.fetch = (address, options) => watch.over(address, watch.download(fetch(address, options)));
  WebAssembly.instantiateStreaming = async (downloading, imports) =>
    watch.over("pyodide.asm.wasm", instantiate(await downloading, imports));
  try {
    return await Promise.race([start(where, watch), watch.failure]);
  } finally {
    [self.fetch, WebAssembly.instantiateStreaming] = [fetch, instantiate];
  }
}

async function start({ runtime, numpy, sources }, watch) {
  const zipped = fetch(sources);
  const [{ loadPyodide }, { default: createPyodideModule }] = await Promise.all(
    ["pyodide.mjs", "pyodide.asm.mjs"].map((name) => watch.over(name, import(runtime + name))),
  );
  const pyodide = await loadPyodide({
    indexURL: runtime,
    createPyodideModule,
    packages: [numpy.endsWith(".whl") ? runtime + numpy : numpy],
    // Stop ends the worker, and with it any text that waits in a buffer.
    env: { PYTHONUNBUFFERED: "1" },
  });
  pyodide.unpackArchive(await (await zipped).arrayBuffer(), "zip");
  pyodide.setStdin({ error: true });
  pyodide.pyimport("arboleda.methods");
  return pyodide;
}

class Watch {
  #pending = new Set();
  #timer;
  #fail;
  /** Rejects when a task does, or when tasks are pending and no data has come for a long time. */
  failure = new Promise((_, reject) => (this.#fail = reject));

  async over(address, task) {
    const name = String(address).split("/").at(-1);
    this.#pending.add(name);
    this.#resetTimer();
    try {
      return await task;
    } catch (error) {
      this.#fail(new Error(`${name}: ${error.message}`));
      throw error;
    } finally {
      this.#pending.delete(name);
      this.#resetTimer();
    }
  }

  /** The response once all of it has come, as a connection may drop halfway. */
  async download(fetching) {
    const response = await fetching;
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    // Some hosts answer for a missing file with their front page.
    if (response.headers.get("Content-Type")?.startsWith("text/html")) throw new Error("the host sent a web page");
    const [reader, chunks] = [response.body.getReader(), []];
    for (let chunk; !(chunk = await reader.read()).done; this.#resetTimer()) chunks.push(chunk.value);
    return new Response(new Blob(chunks), { headers: response.headers });
  }

  #resetTimer() {
    const giveUp = () => this.#fail(new Error(`${[...this.#pending].join(", ")}: the download has stalled`));
    clearTimeout(this.#timer);
    if (this.#pending.size) this.#timer = setTimeout(giveUp, PATIENCE);
  }
}
