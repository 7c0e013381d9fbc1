import { byID, coveredHeight, on, swapInPlace } from "./dom.js";

/**
 * The JSON form of report.View, and the address or global that is asked for in each frame.
 * @typedef {object} ViewState
 * @property {number} thread
 * @property {Record<string, boolean>} folds
 * @property {Record<string, number>} shown
 * @property {Record<string, boolean>} own
 * @property {string} filter
 * @property {number} match
 * @property {string} highlight
 * @property {string} unfold
 * @property {string} branch
 * @property {Record<string, string>} asked
 */

/** @returns {ViewState} */
function freshState() {
  // Keys include module names, and "__proto__" is a legal one.
  const own = Object.create(null);
  return {
    thread: 0,
    folds: {},
    shown: {},
    own,
    filter: "",
    match: 0,
    highlight: "",
    unfold: "",
    branch: "",
    asked: {},
  };
}

/** The report on screen, and the user's choices about it, which outlive the engine. */
export class View {
  #state = freshState();
  #crash = "";
  #root = byID("report");
  #request;
  /** Settles when the page has caught up with the choices so far. */
  #rendering = Promise.resolve();
  #stale = false;
  /** The HTML last swapped in, until a choice or a request for a part makes the page differ from it. */
  #shown = "";
  /** Fills open folds as they near the window, so that unfolding all costs only what is seen. */
  #nearby = new IntersectionObserver(
    (entries) => {
      for (const { target } of entries.filter((entry) => entry.isIntersecting)) {
        this.#nearby.unobserve(target);
        this.#fill(/** @type {HTMLElement} */ (target));
      }
    },
    { rootMargin: "100%" },
  );

  /** @param {(path: string, body: string) => Promise<import("./engine.js").Reply | null>} request */
  constructor(request) {
    this.#request = request;
    // Only a click tells the user's choice from a default: both cause toggle events.
    on("click", "#report summary", (summary, event) => this.#choose(summary, event));
    on("toggle", "#report details[open]", (fold) => {
      const placeholder = fold.querySelector(":scope > div[data-part]");
      if (placeholder) this.#nearby.observe(placeholder);
    });
    on("click", "button[data-part]", (button) => this.#showMore(button));
    on("click", "#report a[data-reveal]", (link, event) => {
      event.preventDefault(); // The address bar is not ours to write.
      this.#goTo(link.getAttribute("href")?.slice(1) ?? "");
    });
    on("change", "select[data-threads]", (select) => {
      this.#state.thread = Number(/** @type {HTMLSelectElement} */ (select).value);
      this.#render();
    });
    on("change", "input[data-own]", (box) => {
      this.#state.own[box.dataset.own ?? ""] = /** @type {HTMLInputElement} */ (box).checked;
      this.#render();
    });
    this.#listenToTools();
  }

  #listenToTools() {
    on("input", "#search", () => this.#search(searchBox().value));
    on("click", "#next-match", () => this.#stepMatch(1));
    on("click", "#previous-match", () => this.#stepMatch(-1));
    on("click", "#report [data-unfold]", (button) => this.#unfold(button.dataset.unfold ?? ""));
    on("click", "#report [data-branch]", (box) => this.#select(box.ariaPressed === "true" ? "" : box.dataset.branch));
    on("click", "#clear-branch", () => this.#select(""));
    on("click", "#report [data-highlight]", (button) => this.#highlight(button.dataset.highlight));
    on("highlight", "#report .frame", (frame) => this.#highlight(frame.id));
    on("click", "#clear-highlight", () => this.#highlight(""));
    on("click", "#find-highlight", () => this.#goTo(this.#state.highlight));
    on("click", "#report [data-memory]", (button) => this.#inspect(button, button.dataset.memory));
    on("submit", "#report [data-ask]", (form, event) => {
      event.preventDefault();
      this.#inspect(form, form.querySelector("input")?.value);
    });
  }

  /** The engine's name for the crash on screen, or "". */
  get crash() {
    return this.#crash;
  }

  /** A copy of the reader's choices. */
  get state() {
    return structuredClone(this.#state);
  }

  /**
   * Shows the engine's latest report. Choices are kept while it is of the same crash.
   * @param {string} crash
   * @param {Partial<ViewState>} initialState
   */
  async show(crash, initialState) {
    const afresh = crash !== this.#crash;
    if (afresh) {
      this.#state = { ...freshState(), ...initialState };
      this.#state.own = Object.assign(Object.create(null), initialState.own);
      scrollTo(0, 0);
    }
    this.#crash = crash;
    await (afresh ? this.#render() : this.#catchUp());
    if (!afresh || !searchBox()) return;
    searchBox().value = this.#state.filter;
    bringIntoSight(this.#root.querySelector(".highlighted") ?? this.#root.querySelector(".current"));
  }

  /** Goes back to the page with no crash. */
  clear() {
    this.#crash = "";
    this.#root.replaceChildren();
    byID("welcome").hidden = false;
  }

  #render() {
    this.#shown = "";
    return this.#catchUp();
  }

  /** Choices made while the engine is busy, such as typed letters, share one request. */
  #catchUp() {
    this.#stale = true;
    const catchUp = async () => {
      while (this.#stale) {
        this.#stale = false;
        const state = JSON.stringify(this.#state);
        const reply = await this.#request("/view", state);
        if (!reply) return;
        this.#stale ||= state !== JSON.stringify(this.#state);
        if (this.#stale || reply.text === this.#shown) continue;
        this.#shown = reply.text;
        this.#nearby.disconnect();
        swapInPlace(this.#root, reply.text);
        byID("welcome").hidden = true;
      }
    };
    this.#rendering = this.#rendering.then(catchUp, catchUp);
    return this.#rendering;
  }

  /** Undoes the choices that keep stacks folded, before going to something inside one. */
  #openStacks() {
    const { folds, unfold } = this.#state;
    if (unfold === "none") this.#state.unfold = "";
    for (const id of Object.keys(folds)) {
      if (!folds[id] && /^t\d+$|-run$/.test(id)) delete folds[id];
    }
  }

  /** @param {string} filter */
  async #search(filter) {
    Object.assign(this.#state, { filter, match: filter ? 1 : 0 });
    if (filter) this.#openStacks();
    await this.#render();
    bringIntoSight(this.#root.querySelector(".current"));
  }

  /** @param {1 | -1} direction */
  async #stepMatch(direction) {
    await this.#rendering;
    const total = Number(byID("standing").dataset.matches);
    if (total === 0) return;
    const next = this.#state.match + direction;
    this.#state.match = next < 1 ? total : next > total ? 1 : next;
    this.#openStacks();
    await this.#render();
    const current = this.#root.querySelector(".current");
    bringIntoSight(current);
    if (!document.activeElement?.closest(".toolbar")) current?.querySelector("summary")?.focus({ preventScroll: true });
  }

  /** @param {string} unfold */
  #unfold(unfold) {
    const { folds } = this.#state;
    for (const id of Object.keys(folds)) {
      if (/^t\d/.test(id)) delete folds[id];
    }
    this.#state.unfold = unfold;
    this.#render();
  }

  /**
   * Shows a global variable, or the memory at an address, in the frame that holds a control.
   * @param {HTMLElement} control
   */
  async #inspect(control, question = "") {
    const id = control.closest(".frame")?.id ?? "";
    const { asked, folds } = this.#state;
    asked[id] = question;
    for (const fold of Object.keys(folds)) {
      if (fold.startsWith(`${id}.g`)) delete folds[fold];
    }
    folds[`${id}.g`] = true;
    await this.#render();
    document.getElementById(id)?.querySelector(".ask + *")?.scrollIntoView({ block: "nearest" });
  }

  #select(branch = "") {
    Object.assign(this.#state, { branch, match: 0 });
    this.#render();
  }

  #highlight(id = "") {
    this.#state.highlight = id === this.#state.highlight ? "" : id;
    this.#render();
  }

  /**
   * Goes to a frame, undoing whatever hides it.
   * @param {string} id
   */
  async #goTo(id) {
    const frame = () => this.#root.querySelector(`#${CSS.escape(id)}`);
    if (!frame()?.checkVisibility()) {
      Object.assign(this.#state, { thread: Number.parseInt(id.slice(1), 10) });
      this.#openStacks();
      await this.#render();
    }
    if (!frame()) {
      searchBox().value = "";
      Object.assign(this.#state, { filter: "", match: 0, branch: "" });
      await this.#render();
    }
    bringIntoSight(frame());
    const summary = frame()?.querySelector("summary");
    if (!frame()?.hasAttribute("open")) summary?.click();
    summary?.focus({ preventScroll: true });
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
    } else if (fold.id) {
      this.#state.folds[fold.id] = !fold.open;
    }
  }

  /** @param {HTMLElement} button */
  async #showMore(button) {
    if (button.dataset.list) this.#state.shown[button.dataset.list] = Number(button.dataset.shown);
    const previous = button.parentElement?.previousElementSibling;
    await this.#fill(button);
    previous?.nextElementSibling?.querySelector("summary")?.focus({ preventScroll: true });
  }

  /**
   * Replaces a placeholder with the part of the report that it stands for.
   * @param {HTMLElement | null} placeholder
   */
  async #fill(placeholder) {
    if (!placeholder?.dataset.part) return;
    // Even if the request fails, only a swap has the placeholder watched again.
    this.#shown = "";
    const reply = await this.#request(placeholder.dataset.part, JSON.stringify(this.#state));
    const replaced = placeholder.matches("button") ? placeholder.parentElement : placeholder;
    if (!reply || !replaced?.isConnected) return;
    replaced.outerHTML = reply.text;
  }
}

function searchBox() {
  return /** @type {HTMLInputElement} */ (byID("search"));
}

/**
 * Scrolls a frame's line to the middle of the window, unless it is in sight.
 * @param {Element | null} frame
 */
function bringIntoSight(frame) {
  const line = frame?.querySelector("summary");
  if (!line) return;
  const { top, bottom } = line.getBoundingClientRect();
  if (top < coveredHeight() || bottom > innerHeight) line.scrollIntoView({ block: "center" });
}
