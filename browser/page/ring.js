// The consumer of the command ring: decodes each command, and calls the renderer.

import * as abi from "./constants.js";
import { getGuestBytes, linkQueue } from "./link.js";

/** One instance's ring. */
export class Ring {
  /**
   * @param {Instance} instance
   * @param {Renderer} renderer
   * @param {{finish(): void}} device
   */
  constructor(instance, renderer, device) {
    this.instance = instance;
    this.queue = linkQueue(instance, { execute: (/** @type {number} */ command) => this.execute(command) });
    this.words = new Uint32Array(instance.memories.control.buffer);
    this.renderer = renderer;
    this.device = device;
    this.commandOffset = 0;
    /** @type {Screenshot[]} */
    this.screenshots = [];
    this.framesInFlight = 0;
  }

  /** @param {number} index */
  readWord(index) {
    return this.words[this.commandOffset + index];
  }

  readRect() {
    return { x: this.readWord(abi.WORD_X), y: this.readWord(abi.WORD_Y), width: this.readWord(abi.WORD_WIDTH), height: this.readWord(abi.WORD_HEIGHT) };
  }

  /**
   * @param {number} addressWord
   * @param {number} pitchWord
   * @param {number} pixelBytes
   */
  getRows(addressWord, pitchWord, pixelBytes) {
    const pitch = this.readWord(pitchWord);
    const bytes = (this.readWord(abi.WORD_HEIGHT) - 1) * pitch + pixelBytes * this.readWord(abi.WORD_WIDTH);
    return { data: getGuestBytes(this.instance, this.readWord(addressWord), bytes, this.readWord(abi.WORD_STEP)), pitch };
  }

  getPixels() {
    const { data, pitch } = this.getRows(abi.WORD_ADDRESS, abi.WORD_PITCH, 2);
    return { data: new Uint16Array(data.buffer, data.byteOffset, data.length / 2), pitch: pitch / 2 };
  }

  finish() {
    this.device.finish();
    this.framesInFlight = 0;
  }

  /** Serves one slot, and returns its screenshots. */
  serveSlot() {
    this.screenshots = [];
    this.queue.serve();
    return this.screenshots;
  }

  /** @param {number} command the command's address in the control memory */
  execute(command) {
    this.commandOffset = command / 4;
    const { renderer } = this;
    const target = this.readWord(abi.WORD_TARGET);
    switch (this.readWord(abi.WORD_KIND)) {
      case abi.COMMAND_SCREENSHOT:
        return this.screenshots.push(renderer.screenshot());
      case abi.COMMAND_CREATE:
        return renderer.create(target, this.readWord(abi.WORD_WIDTH), this.readWord(abi.WORD_HEIGHT));
      case abi.COMMAND_DESTROY:
        return renderer.destroy(target);
      case abi.COMMAND_DRAW:
        return renderer.draw(target, this.readRect(), this.readWord(abi.WORD_SEED), this.readWord(abi.WORD_TEXTURE));
      case abi.COMMAND_SAMPLE:
        return renderer.sample(target, this.readRect(), this.readWord(abi.WORD_TEXTURE), this.readWord(abi.WORD_TEXEL_X), this.readWord(abi.WORD_TEXEL_Y));
      case abi.COMMAND_COPY:
        return renderer.copy(target, this.readRect(), this.readWord(abi.WORD_SOURCE), this.readWord(abi.WORD_SOURCE_X), this.readWord(abi.WORD_SOURCE_Y));
      case abi.COMMAND_UPLOAD:
        return renderer.upload(target, this.readRect(), this.getPixels(),
          this.readWord(abi.WORD_MASK) ? this.getRows(abi.WORD_MASK, abi.WORD_MASK_PITCH, 1) : undefined);
      case abi.COMMAND_READBACK:
        this.framesInFlight = 0;
        return renderer.readback(target, this.readRect(), this.getPixels());
      case abi.COMMAND_PRESENT:
        // WebGL fences signal only between tasks, and a job is one task, so finish uses readPixels instead.
        if (this.framesInFlight === 2) this.finish();
        this.framesInFlight++;
        return renderer.present(target);
      case abi.COMMAND_FINISH:
        return this.finish();
    }
  }
}
