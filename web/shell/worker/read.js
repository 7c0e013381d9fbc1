/**
 * Reads part of a blob. A failure is returned, since a throw would be a panic in Go.
 * @param {Blob} blob
 * @param {number} offset
 * @param {number} length
 * @returns {Uint8Array | Error}
 */
export function readBlob(blob, offset, length) {
  try {
    return new Uint8Array(new FileReaderSync().readAsArrayBuffer(blob.slice(offset, offset + length)));
  } catch (cause) {
    return new Error(`the browser cannot read it; has it changed since it was added? (${cause})`);
  }
}

/** Up to this size, reading all of a file costs less than asking the browser for a slice of it. */
const SMALL_FILE = 64 << 10;

/**
 * Reads ranges of any blobs as one joined blob, which is several times faster than a read of each.
 * @param {{blob: Blob, bounds: [start: number, end: number][]}[]} requests
 * @returns {Promise<Uint8Array[][]>}
 */
export async function readJoined(requests) {
  /** @type {Blob[]} */
  const pieces = [];
  let size = 0;
  const append = (/** @type {Blob} */ piece) => {
    pieces.push(piece);
    size += piece.size;
    return size - piece.size;
  };
  const places = requests.map(({ blob, bounds }) => {
    const whole = blob.size <= SMALL_FILE ? append(blob) : null;
    return bounds.map(([start, end]) => ({
      offset: whole === null ? append(blob.slice(start, end)) : whole + start,
      length: end - start,
    }));
  });
  const joined = await new Blob(pieces).arrayBuffer();
  return places.map((ranges) => ranges.map(({ offset, length }) => new Uint8Array(joined, offset, length)));
}
