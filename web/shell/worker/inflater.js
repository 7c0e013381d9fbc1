// A worker that inflates one zlib stream. DecompressionStream works on its
// caller's thread, so only a worker of its own runs it beside the engine.

export const INFLATER_NAME = "inflater";

/** Every chunk but the last has this size. */
export const CHUNK_SIZE = 1 << 20;

/** Past this offset chunks are Blobs, which are slower to read but which the browser can page out. */
const MAX_IN_MEMORY = 512 << 20;

/** Starts answering a Section's messages. */
export function runInflater() {
  let wanted = 0;
  let wake = () => {};

  /**
   * @param {Blob} compressed
   * @param {number} size
   */
  async function inflate(compressed, size) {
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
      if (offset < MAX_IN_MEMORY) postMessage({ chunk }, { transfer: [chunk.buffer] });
      else postMessage({ chunk: new Blob([chunk]) });
    }
  }

  addEventListener("message", ({ data }) => {
    if (data.compressed) {
      inflate(data.compressed, data.size).catch((error) => postMessage({ failure: error.message }));
    } else {
      wanted = data.wanted;
      wake();
    }
  });
}
