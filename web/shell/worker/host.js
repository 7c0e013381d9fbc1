import { batched } from "./batch.js";
import { Files } from "./files.js";
import { Gunzip } from "./gunzip.js";
import { readBlob, readJoined } from "./read.js";
import { Section } from "./section.js";

const PROGRESS_INTERVAL_MS = 150;

/** What the engine needs of the browser; wasm/host.go is the other end. */
export class Host {
  files = new Files();
  /** @type {Section[]} */
  #sections = [];
  #lastProgress = 0;
  #readTogether = batched(readJoined);

  read = readBlob;

  /**
   * @param {Blob} blob
   * @param {[start: number, end: number][]} bounds
   */
  readRanges(blob, bounds) {
    return this.#readTogether({ blob, bounds });
  }

  /**
   * @param {Blob} compressed
   * @param {number} size
   */
  inflate(compressed, size) {
    const section = new Section(compressed, size, () => this.#inflateProgress());
    this.#sections.push(section);
    return section;
  }

  /** @param {Blob} compressed */
  gunzip(compressed) {
    return new Gunzip(compressed);
  }

  #inflateProgress() {
    let done = 0;
    let total = 0;
    for (const { arrived, wanted } of this.#sections) {
      done += Math.min(arrived, wanted);
      total += wanted;
    }
    this.progress("Inflating debug information", done, total);
  }

  /**
   * @param {string} task
   * @param {number} done
   * @param {number} total
   */
  progress(task, done, total) {
    const time = performance.now();
    if (time - this.#lastProgress < PROGRESS_INTERVAL_MS) return;
    this.#lastProgress = time;
    postMessage({ progress: { task, done, total } });
  }

  /** Resolves after the messages that are waiting. Unlike a timer, it is never throttled. */
  nextTask() {
    return new Promise((resolve) => {
      const { port1, port2 } = new MessageChannel();
      port1.onmessage = () => resolve(port1.close());
      port2.postMessage(null);
    });
  }
}
