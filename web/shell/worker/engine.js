// Runs the Go program and passes the page's requests to its handler.
import { Host } from "./host.js";

/** Starts answering the page's messages; ../engine.js is the other end. */
export function runEngine() {
  const host = new Host();
  Object.assign(self, { host });
  /** @type {Map<number, AbortController>} */
  const running = new Map();

  /** @param {unknown} cause */
  const die = (cause) => postMessage({ died: String(cause) });
  addEventListener("unhandledrejection", (event) => die(event.reason));

  /** @param {WebAssembly.Module} module */
  async function start(module) {
    const go = new Go();
    const instance = await WebAssembly.instantiate(module, go.importObject);
    Object.assign(self, { engineMemory: instance.exports.mem }); // for the benchmark
    // Go's runtime says why it stops only on the console.
    let cause = "it met a fault of its own; the browser's console has the details";
    const log = console.log;
    console.log = (line) => {
      if (/^(runtime|fatal error): .*(out of memory|cannot allocate memory)/.test(line)) {
        cause = "it ran out of memory. The terminal program can use more";
      }
      log(line);
    };
    const exited = go.run(instance);
    postMessage({ started: true });
    await exited;
    die(cause);
  }

  /** @param {{id: number, path: string, body: string}} message */
  async function answer({ id, path, body }) {
    const controller = new AbortController();
    running.set(id, controller);
    const { signal } = controller;
    // The address is never fetched: a Request merely has to have a whole one.
    const request = new Request(`http://engine.invalid${path}`, { method: "POST", body, signal });
    const response = await handleRequest(request);
    running.delete(id);
    const { status, headers } = response;
    postMessage({ id, reply: { status, headers: Object.fromEntries(headers), text: await response.text() } });
  }

  addEventListener("message", ({ data }) => {
    if (data.module) start(data.module);
    else if (data.files) host.files.offer(data.files);
    else if (data.opened) host.files.receive(data.opened);
    else if (data.abort) running.get(data.abort)?.abort();
    else answer(data);
  });
}
