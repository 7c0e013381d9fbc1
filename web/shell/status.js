// What the page says about itself: its state, progress and failures.
import { byID } from "./dom.js";

/** @typedef {"loading" | "ready" | "working" | "frames" | "done" | "error"} State */

/** @param {State} state */
export function setState(state) {
  document.body.dataset.state = state;
}

/** @param {import("./engine.js").Progress} progress */
export function showProgress({ task, done, total }) {
  byID("task").textContent = task;
  if (total > 0) byID("meter").setAttribute("value", String(done / total));
  else byID("meter").removeAttribute("value");
}

/** @param {string} task */
export function beginTask(task) {
  showProgress({ task, done: 0, total: 0 });
  byID("progress").hidden = false;
}

export function endTasks() {
  byID("progress").hidden = true;
}

/**
 * Shows a message of the shell's own, or clears it when text is empty.
 * @param {string} text
 * @param {string} action the label of a button that takes the work up again
 */
export function showAlert(text, action = "") {
  byID("alert").hidden = !text;
  byID("alert-text").textContent = text;
  byID("resume").hidden = !action;
  byID("resume").textContent = action;
}
