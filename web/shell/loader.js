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
  /** How many of the files an engine has last got to the end of, and the dump that it showed then. */
  #survived = { count: 0, dump: "" };
  /**
   * What the browser has failed to read since the latest load began.
   * @type {Set<string>}
   */
  #unreadable = new Set();
  #job = new AbortController();
  /** Only a cancel stops the listing of a folder; a further drop does not. */
  #listing = new AbortController();
  /** Settles when the files of every load so far are listed. */
  #listed = Promise.resolve();
  #engine = this.#startEngine();
  #view = new View((path, body) => this.#ask(path, { body }).catch((error) => this.#complain(error)));
  #share = new ShareDialog((path, options) => this.#ask(path, options), this.#view);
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
   */
  load(list) {
    this.#loading = this.#load(list);
    return this.#loading;
  }

  /** @param {(cancelled: AbortSignal) => Batch | Promise<Batch>} list */
  async #load(list) {
    this.#job.abort();
    this.#job = new AbortController();
    const { signal } = this.#job;
    if (this.#engine.dead) {
      this.#engine = this.#startEngine();
      this.#taken = 0;
    }
    setState("working");
    showAlert("");
    this.#unreadable.clear();
    beginTask("Reading files");
    try {
      const cancelled = this.#listing.signal;
      const listing = Promise.all([list(cancelled), this.#listed]).then(([batch]) => this.#remember(batch));
      this.#listed = listing.catch((error) => {
        // No load is left to tell of it, and those files are not here.
        if (cancelled.aborted)
          showAlert("Cancelled before the folder was listed. Other files are still here.", "Continue");
        else if (signal.aborted) this.#complain(error);
      });
      await listing;
      await this.#analyse(signal);
      this.#survived = { count: this.#taken, dump: chooser("dump")?.value ?? "" };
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
    forgetAddress();
    this.#symbols.stop();
    this.resume();
  }

  cancel() {
    this.#symbols.stop();
    this.#listing.abort();
    this.#listing = new AbortController();
    this.#job.abort();
    endTasks();
    setState(this.#view.crash ? "frames" : "ready");
    showAlert("Cancelled. The files are still here.", "Continue");
  }

  /** @param {Batch} batch */
  #remember({ files, unreadable }) {
    this.#files = this.#files.concat(files);
    for (const path of unreadable) this.#noteUnreadable(path);
  }

  /** @param {string} path */
  #noteUnreadable(path) {
    // The alert of a cancel or a death has the way out, so it stays.
    if (this.#unreadable.has(path) || this.#job.signal.aborted || this.#engine.dead) return;
    const { size } = this.#unreadable.add(path);
    const names = [...this.#unreadable].slice(0, MAX_NAMES_IN_ALERT).join(", ");
    const advice = location.protocol === "file:" ? " In a page opened from disk, use the button for a folder." : "";
    showAlert(`The browser could not read ${size} of the files (${names}). If one has changed, add it again.${advice}`);
  }

  /**
   * Has the engine take in the files up to a count.
   * @param {number} count
   * @param {AbortSignal} signal
   */
  async #add(count, signal) {
    this.#engine.post(this.#files.slice(this.#taken, count));
    const added = await this.#ask("/files", { signal });
    this.#taken = count;
    return added;
  }

  /** @param {AbortSignal} signal */
  async #analyse(signal) {
    signal.throwIfAborted();
    // A new engine first gets to where the last one was, so that further files have their usual effect.
    if (this.#taken < this.#survived.count) await this.#add(this.#survived.count, signal);
    // It may not list that dump yet, and then keeps its own choice.
    if (this.#choice) await this.#engine.request(`/dumps?choose=${this.#choice}`, { signal });
    this.#choice = "";

    const added = await this.#add(this.#files.length, signal);
    byID("messages").innerHTML = added.text;
    const allRefused = added.headers["btfull-all-refused"];
    // Otherwise a reader who has scrolled down would see nothing happen.
    if (allRefused) byID("messages").scrollIntoView({ block: "nearest" });

    beginTask("Unwinding stacks");
    if (!(await this.#showReport("names", signal))) {
      const addresses = /** @type {HTMLInputElement} */ (byID("addresses")).value;
      const path = `/binaries?target=${encodeURIComponent(chooser("gpu-target")?.value ?? "")}`;
      const hadFocus = document.activeElement === chooser("gpu-target");
      byID("binaries").innerHTML = (await this.#ask(path, { body: addresses, signal })).text;
      if (hadFocus) chooser("gpu-target")?.focus();
      byID("dumps").replaceChildren();
      setState(allRefused ? "error" : "ready");
      return;
    }
    setState("frames");
    beginTask("Finding files and lines");
    // Both are asked at once, so that the engine works while the browser lays out the frames.
    await Promise.all([this.#showDumps(signal), this.#showReport("lines", signal)]);
    setState("done");
    this.#share.refresh();
  }

  /** @param {AbortSignal} signal */
  async #showDumps(signal) {
    const choosing = document.activeElement?.id === "dump";
    byID("dumps").innerHTML = (await this.#ask("/dumps", { signal })).text;
    if (choosing) chooser("dump")?.focus();
  }

  /**
   * Returns whether there is a crash to show.
   * @param {"names" | "lines"} detail
   * @param {AbortSignal} signal
   */
  async #showReport(detail, signal) {
    const reply = await this.#ask(`/analyse/${detail}`, { signal });
    const crash = reply.headers["btfull-crash"] ?? "";
    if (crash !== this.#view.crash) {
      this.#share.close();
      this.#symbols.stop();
      if (!this.#files[this.#taken - 1]?.inAddress) forgetAddress();
    }
    if (crash) {
      await this.#view.show(crash, JSON.parse(reply.text));
    } else {
      this.#view.clear();
      byID("waiting").innerHTML = reply.text;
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
      onDeath: (cause, hasRun) => {
        endTasks();
        setState("error");
        // A new engine would die of the same files, and so would every later one.
        const suspects = hasRun ? this.#files.splice(this.#survived.count) : [];
        this.#choice = this.#survived.dump;
        const kept = suspects.length > 0 ? "The files added last were set aside; any others are" : "Your files are";
        showAlert(`The engine stopped: ${cause}. ${kept} still here.`, "Start again");
      },
    });
  }
}

/**
 * Returns a list that the engine serves only when there is something to choose.
 * @param {"dump" | "gpu-target"} id
 */
function chooser(id) {
  return /** @type {HTMLSelectElement | null} */ (document.getElementById(id));
}
