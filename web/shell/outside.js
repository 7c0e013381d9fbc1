// The only code that makes a request to another origin.

const TIMEOUT_SECONDS = 30;
/** How much must arrive in each time-out, so that a trickle ends too. */
const LEAST_BYTES = 100 * 1024;
const MAX_BYTES = 8 * 2 ** 30;

/**
 * Downloads from a symbol server with no credentials, referrer or custom header, and leaves nothing in a cache.
 * It gives null for a file that the server lacks or does not let pages read, and throws if the server is at fault.
 * @param {string} address
 * @param {AbortSignal} cancelled
 * @param {(done: number, total: number) => void} onProgress
 * @returns {Promise<Blob | null>}
 */
export async function fetchOutside(address, cancelled, onProgress) {
  const limits = new AbortController();
  const signal = AbortSignal.any([cancelled, limits.signal]);
  const startTimer = () =>
    setTimeout(() => limits.abort(new Error(`timed out after ${TIMEOUT_SECONDS} s`)), TIMEOUT_SECONDS * 1000);
  /** @param {RequestMode} mode */
  const get = (mode) =>
    fetch(address, { mode, signal, credentials: "omit", referrerPolicy: "no-referrer", cache: "no-store" });
  let timer = startTimer();
  try {
    // A 404 comes without CORS headers, and so looks like a dead server. Only a dead one fails an opaque request too.
    const response = await get("cors").catch(() => get("no-cors"));
    if (response.type === "opaque" || response.status === 404) return null;
    if (!response.ok) throw new Error(`it answered ${response.status}`);
    let done = 0;
    let told = 0;
    const meter = new TransformStream({
      transform(chunk, out) {
        done += chunk.length;
        if (done > MAX_BYTES) limits.abort(new Error(`a file is over the limit of ${MAX_BYTES / 2 ** 30} GiB`));
        if (done - told >= LEAST_BYTES) {
          told = done;
          clearTimeout(timer);
          timer = startTimer();
          onProgress(done, Number(response.headers.get("Content-Length")));
        }
        out.enqueue(chunk);
      },
    });
    return await new Response(response.body?.pipeThrough(meter)).blob();
  } catch (error) {
    signal.throwIfAborted();
    throw error instanceof TypeError ? new Error("it cannot be reached") : error;
  } finally {
    clearTimeout(timer);
    limits.abort();
  }
}
