/** A gzip file that the browser inflates as the engine asks for more. */
export class Gunzip {
  /** How much of the file has been read. */
  consumed = 0;
  #reader;

  /** @param {Blob} compressed */
  constructor(compressed) {
    // The browser inflates a whole chunk at once, and zeros grow a thousandfold.
    const STEP = 32 << 10;
    const input = compressed.stream().getReader();
    let spare = new Uint8Array();
    const steps = new ReadableStream({
      pull: async (controller) => {
        if (spare.length === 0) spare = (await input.read()).value ?? spare;
        if (spare.length === 0) return controller.close();
        const step = spare.subarray(0, STEP);
        spare = spare.subarray(STEP);
        this.consumed += step.length;
        controller.enqueue(step);
      },
      cancel: () => input.cancel(),
    });
    this.#reader = steps.pipeThrough(new DecompressionStream("gzip")).getReader();
  }

  /** Returns the next bytes, and none at the end. */
  async next() {
    return (await this.#reader.read()).value ?? new Uint8Array();
  }

  cancel() {
    this.#reader.cancel().catch(() => {}); // A failure has reached the engine through next.
  }
}
