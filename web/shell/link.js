// Links and backtraces that come in: in the address bar, or as text pasted or dropped onto the page.
import { byID, on } from "./dom.js";
import { textFile } from "./files.js";

/** @param {import("./loader.js").Loader} loader */
export function listenForLinks(loader) {
  const openAddress = () => {
    // The address bar escapes the white space of a link that a mail program broke.
    const fragment = location.hash.replace(/%(20|09|0A|0D)/gi, "");
    if (fragment.startsWith("#bt")) loader.load(() => textFile("The link", fragment, { inAddress: true }));
  };
  addEventListener("hashchange", openAddress);
  openAddress();

  /** @param {Event} event @param {string | undefined} text */
  const read = (event, text) => {
    const fields = "input:read-write, textarea:not(#paste-text), dialog";
    if (!text?.trim() || (event.target instanceof Element && event.target.closest(fields))) return;
    event.preventDefault();
    loader.load(() => textFile("The pasted text", text));
  };
  document.addEventListener("paste", (event) => read(event, event.clipboardData?.getData("text/plain")));
  // A phone's keyboard may insert the clipboard with no paste event.
  on("submit", "#paste", (_, event) => read(event, /** @type {HTMLTextAreaElement} */ (byID("paste-text")).value));
  byID("paste-text").addEventListener("drop", (event) => {
    if (!event.dataTransfer?.types.includes("Files")) read(event, event.dataTransfer?.getData("text/plain"));
  });
}

/** Takes a link out of the address bar, where it would pass for the crash on screen. */
export function forgetAddress() {
  if (location.hash) history.replaceState(null, "", location.href.split("#")[0]);
}
