/**
 * Returns an element that index.html is known to have.
 * @param {string} id
 */
export function byID(id) {
  return /** @type {HTMLElement} */ (document.getElementById(id));
}

/**
 * Calls handle for each event of a type that comes from inside an element that matches.
 * @param {string} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: Event) => void} handle
 */
export function on(type, selector, handle) {
  const listener = (/** @type {Event} */ event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) handle(element, event);
  };
  // Capturing, because toggle events do not bubble.
  document.addEventListener(type, listener, true);
}

/** Returns how much of the window's top lies under the bars. */
export function coveredHeight() {
  return (document.querySelector(".toolbar") ?? byID("bar")).getBoundingClientRect().bottom;
}

/**
 * Replaces the regions of root, or all of it the first time, keeping the focus, what is being typed and the
 * first line in sight where they were.
 * @param {HTMLElement} root
 * @param {string} html
 */
export function swapInPlace(root, html) {
  const active = document.activeElement;
  const holders = [];
  for (let e = active?.closest("[id]"); e; e = e.parentElement?.closest("[id]")) holders.push(e.id);
  const top = coveredHeight();
  const anchors = scrollY === 0 ? [] : [...root.querySelectorAll("details[id]")].map(position);
  replaceRegions(root, html);
  const anchor = anchors.find(({ id, y }) => y >= top && y < innerHeight && document.getElementById(id));
  if (anchor) scrollBy(0, position(byID(anchor.id)).y - anchor.y);
  if (active?.isConnected) return;
  const target = holders.map((id) => document.getElementById(id)).find((e) => e?.checkVisibility());
  if (active instanceof HTMLInputElement && target instanceof HTMLInputElement && target.type === "text") {
    target.value = active.value;
    target.setSelectionRange(active.selectionStart, active.selectionEnd);
  }
  (target?.querySelector("summary") ?? target)?.focus({ preventScroll: true });
}

/**
 * @param {HTMLElement} root
 * @param {string} html
 */
function replaceRegions(root, html) {
  if (!root.querySelector("[data-region]")) {
    root.innerHTML = html;
    return;
  }
  const template = document.createElement("template");
  template.innerHTML = html;
  for (const region of template.content.querySelectorAll("[data-region]")) {
    // The element itself stays, or a screen reader would not announce the change.
    const old = byID(region.id);
    Object.assign(old.dataset, /** @type {HTMLElement} */ (region).dataset);
    old.replaceChildren(...region.childNodes);
  }
}

/** @param {Element} element */
function position(element) {
  return { id: element.id, y: element.getBoundingClientRect().top };
}
