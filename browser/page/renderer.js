// GPU targets in WebGL2. Rows are never flipped, because the targets are not displayed.

import { NEW_TARGET_COLOR } from "./constants.js";
import { narrow, widen } from "./conversion.js";

/** @import {Device, Target} from "./device.js" */

/** @param {Target} target */
const getFullRect = ({ width, height }) => ({ x: 0, y: 0, width, height });

/** @implements {Renderer} */
export class WebGLRenderer {
  /**
   * @param {Device} device
   * @param {Readback} readback
   */
  constructor(device, readback) {
    this.device = device;
    this.gl = device.gl;
    this.rgba = readback !== "rgb565";
    this.readsWhole = readback === "whole-rgba";
    this.format = this.rgba ? this.gl.RGBA8 : this.gl.RGB565;
    /** @type {Target[]} by number; 0 is the screen */
    this.targets = [];
  }

  /** @type {Renderer["create"]} */
  create(target, width, height) {
    const { gl } = this;
    this.targets[target] = this.device.createTarget(this.format, width, height);
    gl.clearColor((NEW_TARGET_COLOR >> 11) / 31, (NEW_TARGET_COLOR >> 5 & 63) / 63, (NEW_TARGET_COLOR & 31) / 31, 1);
    gl.clear(gl.COLOR_BUFFER_BIT);
  }

  /** @type {Renderer["destroy"]} */
  destroy(target) {
    this.device.deleteTarget(this.targets[target]);
    delete this.targets[target];
  }

  /** @type {Renderer["draw"]} */
  draw(target, rect, seed, texture) {
    const { device } = this;
    device.drawQuad(texture ? device.textured : device.pattern, this.targets[target], texture ? this.targets[texture] : undefined, rect, seed);
  }

  /** @type {Renderer["sample"]} */
  sample(target, rect, texture, x, y) {
    this.device.drawQuad(this.device.sampled, this.targets[target], this.targets[texture], rect, x | y << 16);
  }

  /** @type {Renderer["copy"]} */
  copy(target, rect, source, x, y) {
    if (source !== target) {
      this.transfer(this.targets[target], rect, this.targets[source], x, y);
      return;
    }
    // GL cannot read and write one texture at once.
    const temporary = this.device.createTarget(this.format, rect.width, rect.height);
    this.transfer(temporary, getFullRect(temporary), this.targets[source], x, y);
    this.transfer(this.targets[target], rect, temporary, 0, 0);
    this.device.deleteTarget(temporary);
  }

  /**
   * @param {Target} target
   * @param {Rect} rect
   * @param {Target} source
   * @param {number} x
   * @param {number} y
   */
  transfer(target, rect, source, x, y) {
    const { gl } = this;
    this.device.bind(source, target);
    gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, rect.x, rect.y, x, y, rect.width, rect.height);
  }

  /** @type {Renderer["upload"]} */
  upload(target, rect, from, mask) {
    if (!mask) {
      this.write(this.targets[target], rect, from);
      return;
    }
    const { gl, device } = this;
    const [source, maskTarget] = device.getScratchTargets(this.format, rect);
    device.bind(undefined, maskTarget);
    gl.pixelStorei(gl.UNPACK_ROW_LENGTH, mask.pitch);
    gl.texSubImage2D(gl.TEXTURE_2D, 0, 0, 0, rect.width, rect.height, gl.RED, gl.UNSIGNED_BYTE, mask.data);
    this.write(source, { ...rect, x: 0, y: 0 }, from);
    device.drawQuad(device.masked, this.targets[target], source, rect, 0);
  }

  /**
   * @param {Target} target
   * @param {Rect} rect
   * @param {Rows<Uint16Array>} from
   */
  write(target, rect, from) {
    const { gl } = this;
    const { x, y, width, height } = rect;
    this.device.bind(undefined, target);
    gl.pixelStorei(gl.UNPACK_ROW_LENGTH, this.rgba ? 0 : from.pitch);
    if (this.rgba) gl.texSubImage2D(gl.TEXTURE_2D, 0, x, y, width, height, gl.RGBA, gl.UNSIGNED_BYTE, widen(rect, from));
    else gl.texSubImage2D(gl.TEXTURE_2D, 0, x, y, width, height, gl.RGB, gl.UNSIGNED_SHORT_5_6_5, from.data);
  }

  /** @type {Renderer["readback"]} */
  readback(target, rect, to) {
    const { gl } = this;
    const area = this.readsWhole ? getFullRect(this.targets[target]) : rect;
    const { x, y, width, height } = area;
    this.device.bind(this.targets[target]);
    gl.pixelStorei(gl.PACK_ROW_LENGTH, this.rgba ? 0 : to.pitch);
    if (this.rgba) narrow(area, (into) => gl.readPixels(x, y, width, height, gl.RGBA, gl.UNSIGNED_BYTE, into), rect, to);
    else gl.readPixels(x, y, width, height, gl.RGB, gl.UNSIGNED_SHORT_5_6_5, to.data);
  }

  /** @type {Renderer["present"]} */
  present(target) {
    const { width, height } = this.targets[target];
    if (this.targets[0]?.width !== width || this.targets[0].height !== height) {
      this.destroy(0);
      this.create(0, width, height);
    }
    this.transfer(this.targets[0], getFullRect(this.targets[0]), this.targets[target], 0, 0);
    this.gl.flush();
  }

  /** @type {Renderer["screenshot"]} */
  screenshot() {
    const { width, height } = this.targets[0] ?? { width: 0, height: 0 };
    const pixels = new Uint16Array(width * height);
    if (width) this.readback(0, getFullRect(this.targets[0]), { data: pixels, pitch: width });
    return { width, height, pixels };
  }

  close() {
    this.targets.forEach((_, target) => this.destroy(target));
  }
}
