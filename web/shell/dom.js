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

/**
 * Replaces the content of root, keeping the focus and the first line in sight where they were.
 * @param {HTMLElement} root
 * @param {string} html
 */
export function swapInPlace(root, html) {
  const focused = document.activeElement?.closest("[id]")?.id ?? "";
  const top = byID("bar").getBoundingClientRect().bottom;
  const anchors = scrollY === 0 ? [] : [...root.querySelectorAll("details[id]")].map(position);
  root.innerHTML = html;
  const anchor = anchors.find(({ id, y }) => y >= top && y < innerHeight && document.getElementById(id));
  if (anchor) scrollBy(0, position(byID(anchor.id)).y - anchor.y);
  const target = document.getElementById(focused);
  if (target && root.contains(target)) (target.querySelector("summary") ?? target).focus({ preventScroll: true });
}

/** @param {Element} element */
function position(element) {
  return { id: element.id, y: element.getBoundingClientRect().top };
}
