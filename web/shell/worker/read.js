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
