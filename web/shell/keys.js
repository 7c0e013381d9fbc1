// The keyboard. Most keys press a button of the toolbar; docs/reading.md lists them.
import { byID, coveredHeight, on } from "./dom.js";

const LINES = "#report summary, #report .more";
const STACKS = "#report .group > summary";

export function listenToKeys() {
  const help = () => /** @type {HTMLDialogElement} */ (byID("keys"));
  on("click", "#show-keys", () => help().showModal());
  on("click", "#hide-keys", () => help().close());
  on("keydown", "body", (_, anyEvent) => {
    const event = /** @type {KeyboardEvent} */ (anyEvent);
    // Some layouts type brackets with Alt or AltGr.
    const chord = event.metaKey || ((event.ctrlKey || event.altKey) && !/^[[\]]$/.test(event.key));
    if (chord || event.isComposing || !byID("search") || document.querySelector("dialog[open]")) return;
    const action = keysAt(/** @type {HTMLElement} */ (event.target), event.shiftKey)[event.key];
    if (!action) return;
    event.preventDefault();
    action();
  });
}

/**
 * Returns what each key does while an element has the focus.
 * @param {HTMLElement} target
 * @param {boolean} shift
 * @returns {Record<string, () => void>}
 */
function keysAt(target, shift) {
  if (target.id === "search") {
    return {
      Enter: () => press(shift ? "#previous-match" : "#next-match"),
      ArrowDown: () => focus(find(".current > summary") ?? find(STACKS)),
      Escape: () => clearSearch() || focus(find(STACKS)),
    };
  }
  if (target.matches("input:not([type=checkbox]), select, textarea")) return {};
  return {
    j: () => step(LINES, target, 1),
    k: () => step(LINES, target, -1),
    "]": () => step(STACKS, target, 1),
    "[": () => step(STACKS, target, -1),
    "+": () => press("[data-unfold=all]"),
    "-": () => press("[data-unfold=none]"),
    "/": () => /** @type {HTMLInputElement} */ (focus(byID("search"))).select(),
    n: () => press("#next-match"),
    N: () => press("#previous-match"),
    t: () => focus(find(".tree[open] .box") ?? find(".tree > summary")),
    h: () => target.closest(".frame")?.dispatchEvent(new Event("highlight")),
    g: () => press("#find-highlight"),
    s: () => press("[data-share]"),
    "?": () => press("#show-keys"),
    Escape: () => clearSearch() || press("#clear-branch"),
    ...(shift ? {} : arrowsAt(target)),
  };
}

/**
 * @param {HTMLElement} target
 * @returns {Record<string, () => void>}
 */
function arrowsAt(target) {
  const parent = target.parentElement;
  if (target.matches(".box")) {
    return {
      ArrowDown: () => focus(parent?.querySelector("ul .box:not(:focus)")),
      ArrowUp: () => focus(parent?.parentElement?.closest("li, details")?.querySelector(".box, summary")),
      ArrowLeft: () => focus(parent?.previousElementSibling?.querySelector(".box")),
      ArrowRight: () => focus(parent?.nextElementSibling?.querySelector(".box")),
    };
  }
  if (!target.matches(LINES)) return {};
  const open = parent?.hasAttribute("open");
  return {
    ArrowDown: () => step(LINES, target, 1),
    ArrowUp: () => step(LINES, target, -1),
    ArrowRight: () => open || target.click(),
    ArrowLeft: () =>
      open ? target.click() : focus(parent?.parentElement?.closest("details")?.querySelector("summary")),
  };
}

/**
 * Moves to the next line in sight; from outside the report, to the first in the window.
 * @param {string} selector
 * @param {HTMLElement} from
 * @param {1 | -1} direction
 */
function step(selector, from, direction) {
  const lines = [...document.querySelectorAll(selector)];
  if (!from.closest("#results")) {
    const top = coveredHeight();
    focus(lines.find((line) => line.checkVisibility() && line.getBoundingClientRect().top >= top));
    return;
  }
  if (direction < 0) lines.reverse();
  const side = direction > 0 ? Node.DOCUMENT_POSITION_FOLLOWING : Node.DOCUMENT_POSITION_PRECEDING;
  const onward = lines.slice(lines.indexOf(from) + 1);
  focus(onward.find((line) => from.compareDocumentPosition(line) & side && line.checkVisibility()));
}

/** Returns whether there was a search to clear. */
function clearSearch() {
  const box = /** @type {HTMLInputElement} */ (byID("search"));
  if (!box.value) return false;
  box.value = "";
  return box.dispatchEvent(new Event("input"));
}

/** @param {string} selector */
function find(selector) {
  return /** @type {HTMLElement | null} */ (byID("report").querySelector(selector));
}

/** @param {string} selector */
function press(selector) {
  find(selector)?.click();
}

/** @param {Element | null | undefined} element */
function focus(element) {
  if (element instanceof HTMLElement) element.focus();
  return element;
}
