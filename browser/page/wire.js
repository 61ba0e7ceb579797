// A message is a 32-bit JSON length, the JSON, and then the blobs whose lengths the JSON lists.
// In a reply, a length of -n refers to the nth most recent large blob: every trial's checks return
// the same megabytes, and resending them would take longer than the trial.

import { MIN_CACHED_BLOB_BYTES, BLOB_CACHE_SIZE } from "./constants.js";

/** @type {Uint8Array[]} most recent first */
const blobCache = [];

/**
 * @param {Uint8Array} a
 * @param {Uint8Array} b
 */
function bytesEqual(a, b) {
  if (a.length !== b.length) return false;
  const [x, y] = [a, b].map((bytes) => new Int32Array(bytes.buffer, bytes.byteOffset, bytes.length >> 2));
  for (let i = 0; i < x.length; i++) if (x[i] !== y[i]) return false;
  return a.subarray(-3).every((byte, i) => byte === b[b.length - 3 + i]);
}

/** @param {Uint8Array} blob */
function encodeBlobLength(blob) {
  if (blob.length < MIN_CACHED_BLOB_BYTES) return blob.length;
  const index = blobCache.findIndex((cached) => bytesEqual(cached, blob));
  if (index >= 0) return -1 - index;
  if (blobCache.unshift(blob) > BLOB_CACHE_SIZE) blobCache.pop();
  return blob.length;
}

/**
 * Sends a reply to Go, and waits for its next request.
 * @param {object} value
 * @param {Uint8Array[]} blobs
 * @returns {Promise<{value: {Job?: Job, Verify?: boolean}, blobs: Uint8Array[]}>}
 */
export async function exchange(value, blobs) {
  const lengths = blobs.map(encodeBlobLength);
  const header = new TextEncoder().encode(JSON.stringify({ Value: value, Blobs: lengths }));
  const response = await fetch("exchange", {
    method: "POST",
    body: concatenate([new Uint8Array(Uint32Array.of(header.length).buffer), header, ...blobs.filter((_, i) => lengths[i] >= 0)]),
  });
  const bytes = await response.arrayBuffer();
  let end = 4 + new DataView(bytes).getUint32(0, true);
  /** @type {{Value: object, Blobs: number[]}} */
  const request = JSON.parse(new TextDecoder().decode(bytes.slice(4, end)));
  return { value: request.Value, blobs: request.Blobs.map((length) => new Uint8Array(bytes, (end += length) - length, length)) };
}

/** @param {Uint8Array[]} parts */
export function concatenate(parts) {
  const result = new Uint8Array(parts.reduce((length, part) => length + part.length, 0));
  let offset = 0;
  for (const part of parts) {
    result.set(part, offset);
    offset += part.length;
  }
  return result;
}
