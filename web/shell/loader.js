import { byID } from "./dom.js";
import { Engine } from "./engine.js";
import { forgetAddress } from "./link.js";
import { rehearse } from "./rehearsal.js";
import { ShareDialog } from "./share.js";
import { beginTask, endTasks, setState, showAlert, showProgress } from "./status.js";
import { SymbolServers } from "./symbols.js";
import { View } from "./view.js";

/** @typedef {import("./files.js").Batch} Batch */

const MAX_NAMES_IN_ALERT = 5;

/** Takes files through the engine to the screen, and starts the engine again if it dies. */
export class Loader {
  /**
   * Every file so far, in order, for a new engine.
   * @type {import("./files.js").Picked[]}
   */
  #files = [];
  /** How many of the files the engine has taken in. */
  #taken = 0;
  /** How many of the files an engine has got to the end of. */
  #survived = 0;
  /**
   * What the browser has failed to open since the latest load began.
   * @type {string[]}
   */
  #unreadable = [];
  #job = new AbortController();
  /** Only a cancel stops the listing of a folder; a further drop does not. */
  #listing = new AbortController();
  /** Settles when the files of every load so far are listed. */
  #listed = Promise.resolve();
  #engine = this.#startEngine();
  #view = new View((path, body) => this.#ask(path, { body }).catch((error) => this.#complain(error)));
  #share = new ShareDialog((path, options) => this.#ask(path, options), this.#view);
  /** The engine's name for the crash on screen. */
  #crash = "";
  /** The index of the dump that the user has chosen, until the engine has heard of it. */
  #choice = "";
  /** Settles when the latest load has ended. */
  #loading = Promise.resolve();
  #symbols = new SymbolServers({
    wanted: async () => {
      // A load may bring another crash, which stops the fetching before its ids are used.
      for (let awaited; awaited !== this.#loading; await awaited) awaited = this.#loading;
      return JSON.parse((await this.#ask("/wanted", {})).text);
    },
    add: (file) => this.load(() => ({ files: [file], unreadable: [] })),
  });

  constructor() {
    this.#engine.started.then(() => {
      if (document.body.dataset.state !== "loading") return;
      setState("ready");
      rehearse(this.#engine.code, this.#job.signal);
    });
  }

  /**
   * Adds files. Work in progress gives way, and is taken up again with them.
   * @param {(cancelled: AbortSignal) => Batch | Promise<Batch>} list is called at once
   * @param {{fromAddress?: boolean}} options fromAddress is set for the link in the address bar
   */
  load(list, { fromAddress = false } = {}) {
    this.#loading = this.#load(list, fromAddress);
    return this.#loading;
  }

  /**
   * @param {(cancelled: AbortSignal) => Batch | Promise<Batch>} list
   * @param {boolean} fromAddress
   */
  async #load(list, fromAddress) {
    this.#job.abort();
    this.#job = new AbortController();
    const { signal } = this.#job;
    const restarted = this.#engine.dead;
    const known = this.#files.length;
    if (restarted) {
      this.#engine = this.#startEngine();
      this.#taken = 0;
    }
    setState("working");
    showAlert("");
    this.#unreadable = [];
    beginTask("Reading files");
    try {
      const listing = Promise.all([list(this.#listing.signal), this.#listed]).then(([batch]) => this.#remember(batch));
      this.#listed = listing.catch(() => {});
      await listing;
      // A new engine goes back to the crash on screen, unless further files may bring another.
      if (restarted && this.#files.length === known) {
        this.#choice ||= /** @type {HTMLSelectElement | null} */ (document.getElementById("dump"))?.value ?? "";
      }
      await this.#analyse(signal, fromAddress);
      this.#survived = this.#taken;
    } catch (error) {
      if (signal.aborted) return;
      this.#complain(error);
      setState("error");
    }
    if (!signal.aborted) endTasks();
  }

  /** Goes on with the files so far, after a cancel or the engine's death. */
  resume() {
    this.load(() => ({ files: [], unreadable: [] }));
  }

  /**
   * Shows another of the dumps that were added.
   * @param {string} index
   */
  choose(index) {
    this.#choice = index;
    this.#symbols.stop();
    this.resume();
  }

  cancel() {
    this.#symbols.stop();
    this.#listing.abort();
    this.#listing = new AbortController();
    this.#job.abort();
    endTasks();
    setState(this.#view.hasCrash ? "frames" : "ready");
    showAlert("Cancelled. The files are still here.", "Continue");
  }

  /** @param {Batch} batch */
  #remember({ files, unreadable }) {
    this.#files = this.#files.concat(files);
    for (const path of unreadable) this.#noteUnreadable(path);
  }

  /** @param {string} path */
  #noteUnreadable(path) {
    const count = this.#unreadable.push(path);
    const names = this.#unreadable.slice(0, MAX_NAMES_IN_ALERT).join(", ");
    showAlert(`The browser could not open ${count} of the files, such as ${names}.`);
  }

  /**
   * @param {AbortSignal} signal
   * @param {boolean} fromAddress
   */
  async #analyse(signal, fromAddress) {
    signal.throwIfAborted();
    const count = this.#files.length;
    this.#engine.post(this.#files.slice(this.#taken));
    const added = await this.#ask("/files", { signal });
    this.#taken = count;
    byID("messages").innerHTML = added.text;
    const allRefused = added.headers["btfull-all-refused"];
    // Otherwise a reader who has scrolled down would see nothing happen.
    if (allRefused) byID("messages").scrollIntoView({ block: "nearest" });

    if (this.#choice) await this.#ask(`/dumps?choose=${this.#choice}`, { signal });
    this.#choice = "";

    beginTask("Unwinding stacks");
    if (!(await this.#showReport("names", signal, fromAddress))) {
      const addresses = /** @type {HTMLInputElement} */ (byID("addresses")).value;
      const chooser = /** @type {HTMLSelectElement | null} */ (document.getElementById("gpu-target"));
      const path = `/binaries?target=${encodeURIComponent(chooser?.value ?? "")}`;
      const hadFocus = document.activeElement === chooser;
      byID("binaries").innerHTML = (await this.#ask(path, { body: addresses, signal })).text;
      if (hadFocus) document.getElementById("gpu-target")?.focus();
      setState(allRefused ? "error" : "ready");
      return;
    }
    setState("frames");
    beginTask("Finding files and lines");
    // Both are asked at once, so that the engine works while the browser lays out the frames.
    await Promise.all([this.#showDumps(signal), this.#showReport("lines", signal, fromAddress)]);
    setState("done");
    this.#share.refresh();
  }

  /** @param {AbortSignal} signal */
  async #showDumps(signal) {
    const choosing = document.activeElement?.id === "dump";
    byID("dumps").innerHTML = (await this.#ask("/dumps", { signal })).text;
    if (choosing) byID("dump")?.focus();
  }

  /**
   * Returns whether there is a crash to show.
   * @param {"names" | "lines"} detail
   * @param {AbortSignal} signal
   * @param {boolean} fromAddress
   */
  async #showReport(detail, signal, fromAddress) {
    const reply = await this.#ask(`/analyse/${detail}`, { signal });
    const crash = reply.headers["btfull-crash"];
    if (!crash) {
      byID("waiting").innerHTML = reply.text;
    } else if (crash === this.#crash) {
      await this.#view.show(crash);
    } else {
      this.#crash = crash;
      this.#share.close();
      this.#symbols.stop();
      if (!fromAddress) forgetAddress();
      await this.#view.show(crash, JSON.parse(reply.text));
    }
    signal.throwIfAborted();
    if (this.#engine.dead) throw new Error("the engine stopped");
    return Boolean(crash);
  }

  /**
   * @param {string} path
   * @param {{body?: string, signal?: AbortSignal}} options
   */
  async #ask(path, options) {
    const reply = await this.#engine.request(path, options);
    if (reply.status !== 200) throw new Error(reply.text);
    return reply;
  }

  /** @param {unknown} error */
  #complain(error) {
    // A death has its own message, which offers the way out.
    if (!this.#engine.dead) showAlert(error instanceof Error ? error.message : String(error));
    return null;
  }

  #startEngine() {
    return new Engine({
      onProgress: showProgress,
      onUnreadable: (path) => this.#noteUnreadable(path),
      onDeath: (cause) => {
        endTasks();
        setState("error");
        // A new engine would die of the same files, and so would every later one.
        const suspects = this.#files.splice(this.#survived);
        const kept = suspects.length > 0 ? "The files added last were set aside; any others are" : "Your files are";
        showAlert(`The engine stopped: ${cause}. ${kept} still here.`, "Start again");
      },
    });
  }
}
