// Conversion between RGB565 and RGBA8 in wasm. GL reads and writes the RGBA8 directly in the wasm memory.

/** @type {{memory: WebAssembly.Memory} & Record<"narrow" | "widen", (to: number, from: number, pixels: number) => void>} */
let wasm;

export async function loadConversion() {
  wasm = /** @type {any} */ ((await WebAssembly.instantiateStreaming(fetch("conversion.wasm"))).instance.exports);
}

const pageBytes = 0x10000;
const overrunBytes = 32; // a conversion may write this far past the end of its output

/** @param {number} bytes */
function reserveStagingBuffer(bytes) {
  const missingBytes = bytes + overrunBytes - wasm.memory.buffer.byteLength;
  if (missingBytes > 0) wasm.memory.grow(Math.ceil(missingBytes / pageBytes));
  return wasm.memory.buffer;
}

/**
 * @param {Rows<Uint16Array>} to
 * @param {Rows<Uint16Array>} from
 * @param {Rect} size
 */
function copyRows(to, from, { width, height }) {
  if (to.pitch === width && from.pitch === width) {
    to.data.set(from.data.subarray(0, width * height));
    return;
  }
  for (let row = 0; row < height; row++) to.data.set(from.data.subarray(row * from.pitch, row * from.pitch + width), row * to.pitch);
}

/**
 * Returns the rows of `from` as packed RGBA8. The result is valid until the next conversion.
 * @param {Rect} rect
 * @param {Rows<Uint16Array>} from
 */
export function widen(rect, from) {
  const pixels = rect.width * rect.height;
  const rgb565Offset = 4 * pixels + overrunBytes;
  const buffer = reserveStagingBuffer(rgb565Offset + 2 * pixels);
  copyRows({ data: new Uint16Array(buffer, rgb565Offset), pitch: rect.width }, from, rect);
  wasm.widen(0, rgb565Offset, pixels);
  return new Uint8Array(buffer, 0, 4 * pixels);
}

/**
 * Reads `area` as RGBA8 with `read`, and stores its sub-rectangle `rect` in `to` as RGB565.
 * @param {Rect} area
 * @param {(into: Uint8Array) => void} read
 * @param {Rect} rect
 * @param {Rows<Uint16Array>} to
 */
export function narrow(area, read, rect, to) {
  const bytes = 4 * area.width * area.height;
  const buffer = reserveStagingBuffer(bytes);
  read(new Uint8Array(buffer, 0, bytes));
  wasm.narrow(0, 4 * ((rect.y - area.y) * area.width + rect.x - area.x), (rect.height - 1) * area.width + rect.width);
  copyRows(to, { data: new Uint16Array(buffer), pitch: area.width }, rect);
}
