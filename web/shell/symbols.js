import { byID, on } from "./dom.js";
import { fetchOutside } from "./outside.js";

/**
 * @typedef {{module: string, kind: string, buildId: string}} Want
 * @typedef {{wanted: () => Promise<Want[]>, add: (file: import("./files.js").Picked) => Promise<void>}} Target
 */

/** Several times what the stacks of the largest programs need. */
const MAX_REQUESTS = 2000;

/** Fetches missing files from the servers that the user names, for the crash on screen alone. */
export class SymbolServers {
  #dialog = /** @type {HTMLDialogElement} */ (byID("symbols"));
  #field = /** @type {HTMLInputElement} */ (byID("symbol-servers"));
  #job = new AbortController();
  #target;

  /** @param {Target} target */
  constructor(target) {
    this.#target = target;
    on("click", "[data-symbols]", () => this.#dialog.showModal());
    on("click", "#symbols-close", () => this.#dialog.close());
    on("click", "#symbols-stop", () => this.stop());
    on("input", "#symbol-servers", () => this.#field.setCustomValidity(""));
    on("submit", "#symbols form", (_, event) => {
      event.preventDefault();
      this.#start(this.#field.value.trim().split(/\s+/));
    });
  }

  stop() {
    this.#job.abort();
    show("", "");
  }

  /** @param {string[]} addresses */
  async #start(addresses) {
    if (!addresses.every((address) => /^https?:\/\/[^?#@]+$/i.test(address) && URL.canParse(address))) {
      this.#field.setCustomValidity("Give addresses that start with https:// or http://, with no password or query.");
      this.#field.reportValidity();
      return;
    }
    this.#dialog.close();
    this.stop();
    this.#job = new AbortController();
    const { signal } = this.#job;
    show("fetching", "Asking the symbol server");
    const servers = new Set(addresses.map((address) => address.replace(/\/+$/, "")));
    const outcome = await this.#fill(servers, signal).catch((error) => `Fetching stopped. ${error.message}`);
    if (!signal.aborted) show("done", outcome);
  }

  /**
   * Asks one request at a time, so that a dead server costs one time-out. Each
   * file may lengthen the stacks, and so lead to further wants.
   * @param {Set<string>} live
   * @param {AbortSignal} signal
   */
  async #fill(live, signal) {
    const asked = new Set();
    const failures = [];
    const received = new Set();
    let wanted = await this.#target.wanted();
    for (;;) {
      signal.throwIfAborted();
      const next = wanted
        .flatMap((want) => [...live].map((server) => ({ want, server, path: `${server}/${route(want)}` })))
        .find(({ path }) => !asked.has(path));
      if (!next) break;
      if (asked.size === MAX_REQUESTS) {
        failures.push(`Stopped at the limit of ${MAX_REQUESTS} requests.`);
        break;
      }
      const { want, server, path } = next;
      asked.add(path);
      const tell = (done = 0, total = 0) =>
        show("fetching", `Fetching the ${want.kind} of ${want.module}: ${megabytes(done, total)}`);
      tell();
      const file = await fetchOutside(path, signal, tell).catch((error) => {
        live.delete(server);
        failures.push(`${server} is not asked again: ${error.message}.`);
      });
      if (!file || signal.aborted) continue;
      await this.#target.add({ path, file });
      received.add(route(want));
      wanted = await this.#target.wanted();
    }
    for (const want of wanted) received.delete(route(want));
    if (received.size === 0 && live.size > 0 && asked.size > 0) {
      failures.push("The server lacks these builds, or does not let pages read them (debuginfod --cors).");
    }
    return [`Files fetched: ${received.size}. Still missing: ${wanted.length}.`, ...failures].join(" ");
  }
}

/** @param {Want} want */
function route(want) {
  return `buildid/${want.buildId}/${want.kind}`;
}

/**
 * @param {number} done
 * @param {number} total
 */
function megabytes(done, total) {
  return `${(done / 1e6).toFixed(1)}${total >= done && total > 0 ? ` of ${(total / 1e6).toFixed(1)}` : ""} MB`;
}

/**
 * @param {"" | "fetching" | "done"} state
 * @param {string} text
 */
function show(state, text) {
  Object.assign(byID("fetching"), { hidden: !state }).dataset.fetch = state;
  byID("fetching-text").textContent = text;
  byID("symbols-stop").textContent = state === "done" ? "Close" : "Stop";
}
