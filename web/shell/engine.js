import { ownAddress } from "./offline.js";

/**
 * @typedef {{status: number, headers: Record<string, string>, text: string}} Reply
 * @typedef {{task: string, done: number, total: number}} Progress
 * @typedef {object} Listener
 * @property {(progress: Progress) => void} onProgress
 * @property {(path: string) => void} onUnreadable
 * @property {(cause: string, hasRun: boolean) => void} onDeath
 */

/** The page's end of the engine's worker. */
export class Engine {
  /** @type {Map<number, {resolve: (reply: Reply) => void, reject: (cause: Error) => void}>} */
  #pending = new Map();
  #lastID = 0;
  /**
   * Every file posted so far; the worker knows them by their indexes.
   * @type {import("./files.js").Picked[]}
   */
  #files = [];
  /** Keeps the answers in the order of the worker's questions. */
  #opening = Promise.resolve();
  #life = new AbortController();
  #hasRun = false;
  #listener;
  // A worker from a blob obeys the page's Content-Security-Policy; one from a URL would not.
  #worker = new Worker(URL.createObjectURL(new Blob([WORKER_SOURCE], { type: "text/javascript" })));

  /**
   * @param {Listener} listener
   * @param {Promise<WebAssembly.Module>} code may be another engine's
   */
  constructor(listener, code = compile()) {
    this.#listener = listener;
    this.code = code;
    this.#worker.onerror = (event) => this.#die(event.message ?? "its worker did not start");
    /** Settles once the engine runs or is dead. */
    this.started = new Promise((resolve) => {
      this.#life.signal.onabort = resolve;
      this.#worker.onmessage = ({ data }) => {
        this.#hasRun ||= Boolean(data.started);
        if (data.started) resolve(null);
        else if (data.died) this.#die(data.died);
        else if (data.progress) listener.onProgress(data.progress);
        else if ("unreadable" in data) listener.onUnreadable(this.#files[data.unreadable]?.path ?? "");
        else if (data.open) this.#opening = this.#opening.then(() => this.#open(data.open));
        else this.#pending.get(data.id)?.resolve(data.reply);
      };
    });
    code.then(
      (module) => this.#worker.postMessage({ module }),
      (error) => this.#die(error.message),
    );
  }

  get dead() {
    return this.#life.signal.aborted;
  }

  /**
   * Hands files over for the next request to /files.
   * @param {import("./files.js").Picked[]} files
   */
  post(files) {
    this.#files = this.#files.concat(files);
    const blobs = files.map(({ file }) => (file instanceof Blob ? file : null));
    this.#worker.postMessage({ files: { paths: files.map(({ path }) => path), blobs } });
  }

  /**
   * Gives the worker files of a dropped folder. One that cannot be opened counts as empty.
   * @param {number[]} numbers
   */
  async #open(numbers) {
    const open = (/** @type {number} */ number) => {
      const { path, file } = /** @type {{path: string, file: FileSystemFileEntry}} */ (this.#files[number]);
      return new Promise((resolve, reject) => file.file(resolve, reject)).catch(() => {
        this.#listener.onUnreadable(path);
        return new Blob();
      });
    };
    this.#worker.postMessage({ opened: await Promise.all(numbers.map(open)) });
  }

  /**
   * Sends a request to the Go handler. It is rejected at once on abort or death.
   * @param {string} path
   * @param {{body?: string, signal?: AbortSignal}} options
   * @returns {Promise<Reply>}
   */
  async request(path, { body = "", signal } = {}) {
    await this.started;
    this.#life.signal.throwIfAborted();
    signal?.throwIfAborted();
    const id = ++this.#lastID;
    const abort = () => {
      this.#worker.postMessage({ abort: id });
      this.#pending.get(id)?.reject(signal?.reason);
    };
    signal?.addEventListener("abort", abort);
    try {
      return await new Promise((resolve, reject) => {
        this.#pending.set(id, { resolve, reject });
        this.#worker.postMessage({ id, path, body });
      });
    } finally {
      signal?.removeEventListener("abort", abort);
      this.#pending.delete(id);
    }
  }

  stop() {
    this.#die("it was told to");
  }

  /** @param {string} cause */
  #die(cause) {
    if (this.dead) return;
    this.#life.abort(new Error(`The engine stopped: ${cause}.`));
    this.#worker.terminate();
    for (const { reject } of this.#pending.values()) reject(this.#life.signal.reason);
    this.#listener.onDeath(cause, this.#hasRun);
  }
}

async function compile() {
  // It is shipped compressed, since a plain static server compresses nothing.
  const { body } = await fetchOwn("btfull.wasm.gzip");
  const code = body?.pipeThrough(new DecompressionStream("gzip"));
  return WebAssembly.compileStreaming(new Response(code, { headers: { "Content-Type": "application/wasm" } }));
}

/**
 * Fetches one of the site's own files.
 * @param {string} path
 */
export async function fetchOwn(path) {
  const response = await fetch(ownAddress(path));
  if (!response.ok) throw new Error(`${path} could not be loaded (HTTP ${response.status})`);
  return response;
}
