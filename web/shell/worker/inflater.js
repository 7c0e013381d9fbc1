// Inflates one zlib stream. DecompressionStream works on its caller's thread,
// so only in a worker of its own does this run beside the engine.

export const INFLATER_NAME = "inflater";

/** Every chunk but the last has this size. */
export const CHUNK_SIZE = 1 << 20;

/** Past this offset chunks are Blobs, which are slower to read but which the browser can page out. */
const MAX_IN_MEMORY = 512 << 20;

/** @typedef {{chunk?: Uint8Array | Blob, failure?: string}} Output */

/**
 * Returns a function that is told how many bytes are wanted so far.
 * @param {Blob} compressed
 * @param {number} size
 * @param {(output: Output) => void} send
 */
export function inflater(compressed, size, send) {
  let wanted = 0;
  let wake = () => {};

  async function inflate() {
    const reader = compressed.stream().pipeThrough(new DecompressionStream("deflate")).getReader();
    let spare = new Uint8Array();
    for (let offset = 0; offset < size; offset += CHUNK_SIZE) {
      while (offset >= wanted) {
        await new Promise((resolve) => {
          wake = () => resolve(null);
        });
      }
      const chunk = new Uint8Array(Math.min(CHUNK_SIZE, size - offset));
      for (let filled = 0; filled < chunk.length; ) {
        if (spare.length === 0) {
          const { value } = await reader.read();
          if (!value) throw new Error("it holds less than its header says");
          spare = value;
        }
        const part = spare.subarray(0, chunk.length - filled);
        chunk.set(part, filled);
        filled += part.length;
        spare = spare.subarray(part.length);
      }
      send({ chunk: offset < MAX_IN_MEMORY ? chunk : new Blob([chunk]) });
    }
  }

  inflate().catch((error) => send({ failure: error.message }));
  return (/** @type {number} */ end) => {
    wanted = end;
    wake();
  };
}

/** Starts answering a Section's messages. */
export function runInflater() {
  /** @type {(end: number) => void} */
  let want;
  /** @param {Output} output */
  const send = (output) =>
    postMessage(output, { transfer: output.chunk instanceof Uint8Array ? [output.chunk.buffer] : [] });
  addEventListener("message", ({ data }) => {
    if (data.compressed) want = inflater(data.compressed, data.size, send);
    else want(data.wanted);
  });
}
