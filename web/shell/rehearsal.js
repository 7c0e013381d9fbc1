import { Engine } from "./engine.js";
import { sampleFiles } from "./files.js";

/** A function is optimised only once it has run for a while, and that would take a core from the real crash. */
const ROUNDS = 5;

/**
 * Takes the sample through a second engine while the user looks for files. A browser
 * compiles each WebAssembly function at its first call, and engines share that code.
 * @param {Promise<WebAssembly.Module>} code
 * @param {AbortSignal} signal ends it when there is real work
 */
export async function rehearse(code, signal) {
  const engine = new Engine({ onProgress() {}, onUnreadable() {}, onDeath() {} }, code);
  signal.addEventListener("abort", () => engine.stop());
  try {
    const { files } = await sampleFiles(["orders.core.zst", "orders.zst"]);
    for (let round = 0; round < ROUNDS; round++) {
      engine.post(files);
      for (const path of ["/files", "/analyse/names", "/view", "/analyse/lines", "/view"]) {
        await engine.request(path, { body: "{}" });
      }
    }
  } catch {
    // The first crash is merely slower.
  }
  engine.stop();
}
