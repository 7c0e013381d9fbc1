import { byID, on, swapInPlace } from "./dom.js";

/**
 * The JSON form of report.View.
 * @typedef {object} ViewState
 * @property {number} thread
 * @property {Record<string, boolean>} folds
 * @property {Record<string, number>} shown
 * @property {Record<string, boolean>} own
 */

/** @returns {ViewState} */
function freshState() {
  // Keys include module names, and "__proto__" is a legal one.
  return { thread: 0, folds: {}, shown: {}, own: Object.create(null) };
}

/** The report on screen, and the user's choices about it, which outlive the engine. */
export class View {
  #state = freshState();
  #crash = "";
  #root = byID("report");
  #request;

  /** @param {(path: string, body: string) => Promise<import("./engine.js").Reply | null>} request */
  constructor(request) {
    this.#request = request;
    // Only a click tells the user's choice from a default: both cause toggle events.
    on("click", "#report summary", (summary, event) => this.#choose(summary, event));
    on("toggle", "#report details[open]", (fold) => this.#fill(fold.querySelector(":scope > [data-part]")));
    on("click", "button[data-part]", (button) => this.#showMore(button));
    on("click", "a[data-reveal]", (link, event) => {
      event.preventDefault(); // The address bar is not ours to write.
      reveal(link.getAttribute("href")?.slice(1) ?? "");
    });
    on("change", "select[data-threads]", (select) => {
      this.#state.thread = Number(/** @type {HTMLSelectElement} */ (select).value);
      this.#render();
    });
    on("change", "input[data-own]", (box) => {
      this.#state.own[box.dataset.own ?? ""] = /** @type {HTMLInputElement} */ (box).checked;
      this.#render();
    });
  }

  get hasCrash() {
    return this.#crash !== "";
  }

  /**
   * Shows the engine's latest report. Choices are kept while it is of the same crash.
   * @param {string} crash
   */
  async show(crash) {
    if (crash !== this.#crash) {
      this.#state = freshState();
      scrollTo(0, 0);
    }
    this.#crash = crash;
    await this.#render();
  }

  async #render() {
    const state = JSON.stringify(this.#state);
    const reply = await this.#request("/view", state);
    if (!reply) return;
    if (state !== JSON.stringify(this.#state)) {
      await this.#render(); // The user chose something meanwhile.
      return;
    }
    swapInPlace(this.#root, reply.text);
    byID("welcome").hidden = true;
  }

  /**
   * @param {HTMLElement} summary
   * @param {Event} event
   */
  #choose(summary, event) {
    const fold = /** @type {HTMLDetailsElement} */ (summary.parentElement);
    const shortened = /** @type {Element} */ (event.target).closest(".shortened");
    if (shortened) {
      event.preventDefault();
      shortened.classList.remove("shortened");
    } else {
      this.#state.folds[fold.id] = !fold.open;
    }
  }

  /** @param {HTMLElement} button */
  async #showMore(button) {
    this.#state.shown[button.dataset.list ?? ""] = Number(button.dataset.shown);
    const previous = button.previousElementSibling;
    await this.#fill(button);
    previous?.nextElementSibling?.querySelector("summary")?.focus({ preventScroll: true });
  }

  /**
   * Replaces a placeholder with the part of the report that it stands for.
   * @param {HTMLElement | null} placeholder
   */
  async #fill(placeholder) {
    if (!placeholder?.dataset.part) return;
    const reply = await this.#request(placeholder.dataset.part, JSON.stringify(this.#state));
    if (reply && placeholder.isConnected) placeholder.outerHTML = reply.text;
  }
}

/** @param {string} id */
function reveal(id) {
  const target = document.getElementById(id);
  for (let fold = target?.closest("details"); fold; fold = fold.parentElement?.closest("details")) {
    if (!fold.open) fold.querySelector("summary")?.click();
  }
  target?.querySelector("summary")?.focus();
}
