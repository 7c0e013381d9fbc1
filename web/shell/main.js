// Connects the page's controls to the loader.
import { byID, on } from "./dom.js";
import { droppedFiles, pickedFiles, sampleFiles } from "./files.js";
import { listenToKeys } from "./keys.js";
import { listenForLinks } from "./link.js";
import { Loader } from "./loader.js";
import { keepOffline } from "./offline.js";
import { showProgress } from "./status.js";

const loader = new Loader();
listenToKeys();
listenForLinks(loader);
keepOffline();

on("click", "[data-pick]", (button) => byID(button.dataset.pick ?? "").click());
on("change", "input[type=file]", (input) => loader.load(() => pickedFiles(/** @type {HTMLInputElement} */ (input))));
on("click", "[data-sample]", (button) => loader.load(() => sampleFiles(button.dataset.sample?.split(" ") ?? [])));
on("click", "#cancel", () => loader.cancel());
on("click", "#resume", () => loader.resume());
on("change", "#dump", (select) => loader.choose(/** @type {HTMLSelectElement} */ (select).value));
on("change", "#gpu-target", () => loader.resume());
on("submit", "#lookup", (_, event) => {
  event.preventDefault();
  loader.resume();
});
on("click", "[data-copy-command]", async (button) => {
  const command = /** @type {HTMLElement} */ (button.previousElementSibling);
  // Where the page may not write to the clipboard, the text is ready for the user's own copy.
  getSelection()?.selectAllChildren(command);
  await navigator.clipboard?.writeText(command.textContent ?? "");
  if (navigator.clipboard) button.textContent = "Copied";
});

document.addEventListener("dragover", (event) => {
  if (!event.dataTransfer?.types.includes("Files")) return;
  event.preventDefault();
  document.body.classList.add("dragging");
});
document.addEventListener("dragleave", (event) => {
  if (!event.relatedTarget) document.body.classList.remove("dragging");
});
document.addEventListener("drop", (event) => {
  const transfer = event.dataTransfer;
  document.body.classList.remove("dragging");
  if (!transfer?.types.includes("Files")) return;
  event.preventDefault();
  loader.load((cancelled) =>
    droppedFiles(transfer, (count) => {
      cancelled.throwIfAborted();
      showProgress({ task: `Listing files: ${count}`, done: 0, total: 0 });
    }),
  );
});
