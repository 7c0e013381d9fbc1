// The page's files come from one release, and stay at hand with no network.

const script = document.currentScript?.getAttribute("src");
/** The directory of this script and its files; null in btfull.html, which holds them all. */
const release = script ? new URL(".", new URL(script, location.href)).href : null;

/**
 * Returns the address of a file of the release that this page belongs to.
 * @param {string} path
 */
export function ownAddress(path) {
  return release ? release + path : (document.getElementById(path)?.textContent ?? "");
}

/** Registers the service worker. Call it once, as the page starts. */
export function keepOffline() {
  // Browsers offer service workers only to https and localhost.
  if (!release || !navigator.serviceWorker) return;
  // While this is held, a newer service worker leaves this release in the cache.
  navigator.locks.request(release, { mode: "shared" }, () => new Promise(() => {}));
  navigator.serviceWorker.register("sw.js").catch((error) => console.warn("btfull will not work offline:", error));
}
