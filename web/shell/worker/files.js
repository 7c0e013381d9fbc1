import { batched } from "./batch.js";

/** The user's files, by number. Those in a dropped folder stay with the page until they are needed. */
export class Files {
  /** @type {(Blob | null)[]} */
  #blobs = [];
  /** @type {((blobs: Blob[]) => void)[]} */
  #waiting = [];
  /** The number of the first file that the page posted last, and all their paths, joined by NULs. */
  offered = { first: 0, paths: "" };

  /** @param {{paths: string[], blobs: (Blob | null)[]}} files */
  offer({ paths, blobs }) {
    this.offered = { first: this.#blobs.length, paths: paths.map((path) => `${path}\0`).join("") };
    this.#blobs = this.#blobs.concat(blobs);
  }

  /**
   * Takes the page's answer to the oldest question.
   * @param {Blob[]} blobs
   */
  receive(blobs) {
    this.#waiting.shift()?.(blobs);
  }

  #ask = batched((/** @type {number[]} */ numbers) => {
    postMessage({ open: numbers });
    return /** @type {Promise<Blob[]>} */ (new Promise((resolve) => this.#waiting.push(resolve)));
  });

  /** @param {number} number */
  async open(number) {
    return this.#blobs[number] ?? this.#ask(number);
  }

  /** @param {number} number */
  reportUnreadable(number) {
    postMessage({ unreadable: number });
  }
}
