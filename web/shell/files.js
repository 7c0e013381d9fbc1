// The ways that files come in: drop, picker, folder and sample.
import { fetchOwn } from "./engine.js";

/**
 * A file of a dropped folder stays an entry: opening each would take longer than all the rest.
 * inAddress marks a link that came from the address bar.
 * @typedef {{path: string, file: Blob | FileSystemFileEntry, inAddress?: boolean}} Picked
 * @typedef {{files: Picked[], unreadable: string[]}} Batch
 */

const MAX_FILES = 200_000;
const MAX_FOLDER_DEPTH = 64;

/**
 * @param {HTMLInputElement} input
 * @returns {Batch}
 */
export function pickedFiles(input) {
  const files = [...(input.files ?? [])].map((file) => ({ path: file.webkitRelativePath || file.name, file }));
  input.value = ""; // Lets the same file be picked again.
  return { files, unreadable: [] };
}

/**
 * @param {string[]} paths
 * @returns {Promise<Batch>}
 */
export async function sampleFiles(paths) {
  const load = async (/** @type {string} */ path) => ({ path, file: await (await fetchOwn(`sample/${path}`)).blob() });
  return { files: await Promise.all(paths.map(load)), unreadable: [] };
}

/**
 * Lists what was dropped, folders included. It must be called during the drop event.
 * @param {DataTransfer} transfer
 * @param {(count: number) => void} onCount may throw to stop the listing
 * @returns {Promise<Batch>}
 */
export async function droppedFiles(transfer, onCount) {
  /** @type {Batch} */
  const batch = { files: [], unreadable: [] };

  /**
   * @param {FileSystemEntry} folder
   * @param {number} depth
   */
  async function visit(folder, depth) {
    const entries = await list(/** @type {FileSystemDirectoryEntry} */ (folder)).catch(() => {
      batch.unreadable.push(pathOf(folder));
      return [];
    });
    for (const entry of entries.filter(({ isFile }) => isFile)) {
      batch.files.push({ path: pathOf(entry), file: /** @type {FileSystemFileEntry} */ (entry) });
    }
    if (batch.files.length > MAX_FILES || depth > MAX_FOLDER_DEPTH) {
      throw new Error(
        `${pathOf(folder)}: the limit for a drop is ${MAX_FILES} files, ${MAX_FOLDER_DEPTH} folders deep.`,
      );
    }
    onCount(batch.files.length);
    await Promise.all(entries.filter(({ isDirectory }) => isDirectory).map((inner) => visit(inner, depth + 1)));
  }

  const folders = [];
  for (const item of transfer.items) {
    const entry = item.webkitGetAsEntry();
    const file = item.getAsFile();
    if (entry?.isDirectory) folders.push(entry);
    else if (file) batch.files.push({ path: file.name, file });
  }
  await Promise.all(folders.map((folder) => visit(folder, 1)));
  return batch;
}

/** @param {FileSystemEntry} entry */
function pathOf(entry) {
  return entry.fullPath.slice(1);
}

/** @param {FileSystemDirectoryEntry} folder */
async function list(folder) {
  const reader = folder.createReader();
  /** @type {FileSystemEntry[]} */
  const entries = [];
  for (;;) {
    /** @type {FileSystemEntry[]} */
    const some = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (some.length === 0) return entries;
    entries.push(...some);
  }
}

/**
 * Makes a file of text that came without one.
 * @param {string} path what messages call it
 * @param {string} text
 * @returns {Batch}
 */
export function textFile(path, text, { inAddress = false } = {}) {
  return { files: [{ path, file: new Blob([text]), inAddress }], unreadable: [] };
}
