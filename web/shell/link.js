// Links that come in: in the address bar, or pasted onto the page.
import { textFile } from "./files.js";

/** @param {import("./loader.js").Loader} loader */
export function listenForLinks(loader) {
  const openAddress = () => {
    // The address bar escapes the white space of a link that a mail program broke.
    const fragment = location.hash.replace(/%(20|09|0A|0D)/gi, "");
    if (fragment.startsWith("#bt")) loader.load(() => textFile("The link", fragment), { fromAddress: true });
  };
  addEventListener("hashchange", openAddress);
  openAddress();

  document.addEventListener("paste", (event) => {
    const text = event.clipboardData?.getData("text/plain");
    const typing = event.target instanceof Element && event.target.closest("input:read-write, textarea, dialog");
    if (!text?.trim() || typing) return;
    event.preventDefault();
    loader.load(() => textFile("The pasted text", text));
  });
}

/** Takes a link out of the address bar, where it would pass for the crash on screen. */
export function forgetAddress() {
  if (location.hash) history.replaceState(null, "", location.href.split("#")[0]);
}
