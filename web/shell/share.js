// The Share dialog: the link, its preview, and the other ways out.
import { byID, on } from "./dom.js";

/** @typedef {(path: string, options: {body: string, signal?: AbortSignal}) => Promise<import("./engine.js").Reply>} Ask */

const HOSTED_COPY = "btfull hosted copy";

/** @param {string} id */
function field(id) {
  return /** @type {HTMLInputElement} */ (byID(id));
}

/** Shows what may leave the page, and lets it out. The engine decides what that is. */
export class ShareDialog {
  #dialog = /** @type {HTMLDialogElement} */ (byID("share"));
  #form = /** @type {HTMLFormElement} */ (byID("share-choices"));
  #preview = document.createElement("div");
  #hosted = location.protocol !== "file:";
  #job = new AbortController();
  #listing = new AbortController();
  #fileName = "backtrace";
  #ask;
  #view;

  /**
   * @param {Ask} ask
   * @param {import("./view.js").View} view
   */
  constructor(ask, view) {
    this.#ask = ask;
    this.#view = view;
    byID("share-host").hidden = this.#hosted;
    on("click", "[data-share]", () => this.#open());
    on("click", "#share-close", () => this.close());
    on("change", "#share-choices", () => this.refresh());
    on("toggle", "#share-frames[open]", () => this.#attempt(() => this.#listFrames()));
    on("close", "#share:not([open])", () => {
      // The report's views would wait for values that nobody wants any more.
      this.#listing.abort();
      this.#job.abort();
    });
    on("input", "#share-base", () => this.refresh());
    on("click", "[data-permalink]", () => field("share-link").select());
    on("click", "[data-shorten]", () => {
      field("share-crashed").click();
      field("share-crashed").focus();
    });
    on("click", "#share-copy", () => this.#copy(field("share-link").value, "the link"));
    on("click", "[data-copy]", ({ dataset }) =>
      this.#attempt(async () => this.#copy(await this.#fetch(dataset.copy ?? ""), dataset.what ?? "")),
    );
    on("click", "[data-save]", ({ dataset }) => this.#attempt(() => this.#save(dataset.save ?? "")));
    this.#preview.addEventListener("click", (event) => {
      // Following a link in the preview would write to the address bar.
      if (/** @type {Element} */ (event.target).closest("a")) event.preventDefault();
    });
  }

  close() {
    this.#dialog.close();
  }

  /** Makes the link and its preview again, if the dialog is open. */
  async refresh() {
    if (!this.#dialog.open) return;
    this.#job.abort();
    this.#job = new AbortController();
    const { signal } = this.#job;
    // The last link may hold what has just been switched off.
    this.#showLink("");
    this.#tell("");
    this.#dialog.ariaBusy = "true";
    await this.#attempt(async () => {
      const { link, notes, name } = JSON.parse(await this.#fetch("link", signal));
      this.#showLink(link);
      this.#fileName = name;
      byID("share-notes").innerHTML = notes;
      this.#preview.innerHTML = await this.#fetch("preview", signal, link);
      byID("share-frames").hidden = field("share-values").checked;
      // Last, as a browser may refuse to store anything.
      if (link && !this.#hosted) localStorage.setItem(HOSTED_COPY, field("share-base").value);
    });
    if (!signal.aborted) this.#dialog.ariaBusy = "false";
  }

  /** Reading every frame's values takes time, so it waits until the list is unfolded. */
  async #listFrames() {
    const list = byID("share-frame-list");
    if (list.firstChild) return;
    list.textContent = "Reading variables…";
    try {
      list.innerHTML = await this.#fetch("frames", this.#listing.signal);
    } catch (error) {
      list.replaceChildren();
      throw error;
    }
  }

  #open() {
    // Each time starts from what is safe.
    this.#form.reset();
    this.#listing = new AbortController();
    byID("share-frames").removeAttribute("open");
    for (const part of [byID("share-frame-list"), byID("share-notes"), this.#preview]) part.replaceChildren();
    if (!this.#preview.isConnected) {
      // A shadow root keeps the preview's ids and events apart from the report's.
      const styles = [...document.querySelectorAll("link[rel=stylesheet], style")].map((sheet) =>
        sheet.cloneNode(true),
      );
      byID("share-preview")
        .attachShadow({ mode: "open" })
        .append(...styles, this.#preview);
    }
    this.#dialog.showModal();
    this.#attempt(async () => {
      if (!this.#hosted) field("share-base").value = localStorage.getItem(HOSTED_COPY) ?? "";
    });
    field(this.#base() ? "share-link" : "share-base").focus();
    this.refresh();
  }

  #base() {
    return this.#hosted ? location.origin + location.pathname : field("share-base").value.trim();
  }

  /** @param {string} link */
  #showLink(link) {
    field("share-link").value = link;
    field("share-copy").disabled = !link;
    if (document.activeElement === field("share-link"))
      field("share-link").setSelectionRange(0, link.length, "backward");
  }

  /**
   * Returns the report in one form, as the choices now stand.
   * @param {string} form
   * @param {AbortSignal} [signal]
   * @param {string} [link]
   */
  async #fetch(form, signal, link) {
    const chosen = new FormData(this.#form);
    const choices = {
      allValues: chosen.has("allValues"),
      values: chosen.getAll("values"),
      messages: chosen.has("messages"),
      crashedOnly: chosen.has("crashedOnly"),
    };
    const body = JSON.stringify({ view: this.#view.state, choices, base: this.#base(), link });
    return (await this.#ask(`/share/${form}`, { body, signal })).text;
  }

  /**
   * @param {string} text
   * @param {string} what
   */
  async #copy(text, what) {
    try {
      await navigator.clipboard.writeText(text);
      this.#tell(`Copied ${what}.`);
    } catch {
      // A page on plain http has no clipboard.
      this.#tell(`The browser does not let this page copy. Copy ${what} from here:`, text);
    }
  }

  /** @param {string} ending */
  async #save(ending) {
    const anchor = document.createElement("a");
    anchor.href = URL.createObjectURL(new Blob([await this.#fetch(ending)], { type: "application/octet-stream" }));
    anchor.download = `${this.#fileName}.${ending}`;
    anchor.click();
    this.#dialog.addEventListener("close", () => URL.revokeObjectURL(anchor.href), { once: true });
    this.#tell(`Saving ${anchor.download}.`);
  }

  /** @param {() => Promise<void>} work */
  async #attempt(work) {
    try {
      await work();
    } catch (error) {
      if (error instanceof Error && error.name !== "AbortError") this.#tell(error.message);
    }
  }

  /**
   * @param {string} message
   * @param {string} toCopy text for the user to copy by hand
   */
  #tell(message, toCopy = "") {
    byID("share-status").textContent = message;
    const box = field("share-by-hand");
    box.hidden = !toCopy;
    box.value = toCopy;
    if (toCopy) box.select();
  }
}
