import { CHUNK_SIZE, INFLATER_NAME, inflater } from "./inflater.js";
import { readBlob } from "./read.js";

/** How far to inflate past a read, so that reading front to back does not stall at each chunk. */
const READ_AHEAD = 4 * CHUNK_SIZE;

/** A smaller section is inflated in less time than a worker takes to start. */
const MIN_FOR_WORKER = 2 << 20;

/** A compressed section, inflated in the background as far as it is wanted. */
export class Section {
  wanted = 0;
  arrived = 0;
  /** @type {(Uint8Array | Blob)[]} */
  #chunks = [];
  /** @type {Worker | undefined} */
  #worker;
  /** @type {((end: number) => void) | undefined} */
  #inflateTo;
  /** @type {Error | undefined} */
  #failure;
  /** @type {(() => void)[]} */
  #waiting = [];
  #compressed;
  #size;
  #onProgress;

  /**
   * @param {Blob} compressed
   * @param {number} size
   * @param {() => void} onProgress
   */
  constructor(compressed, size, onProgress) {
    this.#compressed = compressed;
    this.#size = size;
    this.#onProgress = onProgress;
  }

  /** @param {number} end */
  want(end) {
    const wanted = Math.min(Math.ceil(end / CHUNK_SIZE) * CHUNK_SIZE, this.#size);
    if (wanted <= this.wanted) return;
    this.wanted = wanted;
    this.#inflateTo ??= this.#start();
    this.#inflateTo(wanted);
  }

  /**
   * Returns null if the bytes before end can be read now, or else a promise of that.
   * @param {number} end
   */
  reach(end) {
    this.want(end + READ_AHEAD);
    return end <= this.arrived ? null : this.#arrival(end);
  }

  /**
   * Returns bytes that have arrived.
   * @param {number} offset
   * @param {number} length
   * @returns {Uint8Array | Error}
   */
  read(offset, length) {
    const first = this.#readInChunk(offset, length);
    if (first instanceof Error || first.length === length) return first;
    const whole = new Uint8Array(length);
    for (let filled = 0; filled < length; ) {
      const part = this.#readInChunk(offset + filled, length - filled);
      if (part instanceof Error) return part;
      whole.set(part, filled);
      filled += part.length;
    }
    return whole;
  }

  /**
   * @param {number} offset
   * @param {number} length
   */
  #readInChunk(offset, length) {
    const chunk = this.#chunks[Math.floor(offset / CHUNK_SIZE)];
    const start = offset % CHUNK_SIZE;
    if (!chunk) return new Error("a read went past what has been inflated");
    return chunk instanceof Blob ? readBlob(chunk, start, length) : chunk.subarray(start, start + length);
  }

  /** @param {number} end */
  async #arrival(end) {
    while (this.arrived < end) {
      if (this.#failure) throw this.#failure;
      await new Promise((resolve) => this.#waiting.push(() => resolve(null)));
    }
  }

  #start() {
    if (this.#size < MIN_FOR_WORKER) return inflater(this.#compressed, this.#size, (output) => this.#receive(output));
    const worker = new Worker(location.href, { name: INFLATER_NAME });
    worker.onmessage = ({ data }) => this.#receive(data);
    worker.onerror = (event) => {
      event.preventDefault();
      this.#receive({ failure: event.message });
    };
    worker.postMessage({ compressed: this.#compressed, size: this.#size });
    this.#worker = worker;
    return (/** @type {number} */ wanted) => worker.postMessage({ wanted });
  }

  /** @param {import("./inflater.js").Output} output */
  #receive({ chunk, failure }) {
    if (chunk) {
      this.#chunks.push(chunk);
      this.arrived = Math.min(this.arrived + CHUNK_SIZE, this.#size);
      this.#onProgress();
    } else {
      this.#failure = new Error(`cannot inflate a compressed section: ${failure}`);
    }
    if (this.#failure || this.arrived === this.#size) this.#worker?.terminate();
    for (const wake of this.#waiting.splice(0)) wake();
  }
}
