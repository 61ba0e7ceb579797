// Self-tests of WebGL. A driver can return incorrect pixels without an error, which must not be attributed to an
// artifact.

import { WebGLRenderer } from "./renderer.js";

/** @import {Device} from "./device.js" */

/**
 * Returns whether an RGB565 framebuffer can be read as RGB565, which GL does not guarantee.
 * @param {Device} device
 */
export function supportsRGB565Readback(device) {
  const { gl } = device;
  const target = device.createTarget(gl.RGB565, 1, 1);
  const isSupported = gl.getParameter(gl.IMPLEMENTATION_COLOR_READ_FORMAT) === gl.RGB &&
    gl.getParameter(gl.IMPLEMENTATION_COLOR_READ_TYPE) === gl.UNSIGNED_SHORT_5_6_5;
  device.deleteTarget(target);
  return isSupported;
}

/**
 * Returns whether all 65,536 colours are preserved by an upload, both textured draws, a present and a readback.
 * @param {Device} device
 * @param {Readback} readback
 */
export function isExact(device, readback) {
  const side = 256;
  const tint = 0x5aa5;
  const rect = { x: 0, y: 0, width: side, height: side };
  const colors = Uint16Array.from({ length: side * side }, (_, color) => color);
  const renderer = new WebGLRenderer(device, readback);
  renderer.create(1, side, side);
  renderer.create(2, side, side);
  renderer.upload(1, rect, { data: colors, pitch: side });
  renderer.draw(2, rect, tint, 1);
  renderer.sample(1, rect, 2, 0, 1);
  renderer.present(1);
  const { pixels } = renderer.screenshot();
  renderer.close();
  return pixels.every((pixel, color) => pixel === ((color + side) % colors.length ^ tint));
}
