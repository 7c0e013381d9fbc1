// Arrow keys move through the folds as through a tree.
import { on } from "./dom.js";

export function listenToKeys() {
  on("keydown", "#report summary", (summary, event) => {
    const { key, altKey, ctrlKey, metaKey, shiftKey } = /** @type {KeyboardEvent} */ (event);
    if (altKey || ctrlKey || metaKey || shiftKey) return;
    const fold = /** @type {HTMLDetailsElement} */ (summary.parentElement);
    if (key === "ArrowDown") step(summary, 1);
    else if (key === "ArrowUp") step(summary, -1);
    else if (key === (fold.open ? "ArrowLeft" : "ArrowRight")) summary.click();
    else if (key === "ArrowLeft") fold.parentElement?.closest("details")?.querySelector("summary")?.focus();
    else return;
    event.preventDefault();
  });
}

/**
 * @param {HTMLElement} from
 * @param {1 | -1} direction
 */
function step(from, direction) {
  const all = /** @type {HTMLElement[]} */ ([...document.querySelectorAll("#report summary")]);
  let index = all.indexOf(from) + direction;
  while (all[index]?.parentElement?.parentElement?.closest("details:not([open])")) index += direction;
  all[index]?.focus();
}
