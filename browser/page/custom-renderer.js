// An artifact's custom renderer, which has a separate WebGL context whose readPixels calls are counted.

import { createContext } from "./device.js";
import { Ring } from "./ring.js";

/** An exception thrown by a custom renderer, which is attributed to the artifact. */
export class RendererError extends Error {}

/** @type {Map<string, CustomRenderer>} */
const loadedRenderers = new Map();

/** @param {string} url */
export async function loadCustomRenderer(url) {
  const renderer = loadedRenderers.get(url) ?? new CustomRenderer(await import(url).catch(throwRendererError));
  loadedRenderers.set(url, renderer);
  return renderer;
}

/**
 * @param {unknown} error
 * @returns {never}
 */
function throwRendererError(error) {
  throw new RendererError(String(error));
}

class CustomRenderer {
  /** @param {{default: (gl: WebGL2RenderingContext) => Renderer}} module */
  constructor(module) {
    this.module = module;
    const gl = this.gl = createContext();
    this.readPixels = gl.readPixels.bind(gl);
    this.probe = gl.createFramebuffer();
    const storage = gl.createRenderbuffer();
    gl.bindRenderbuffer(gl.RENDERBUFFER, storage);
    gl.renderbufferStorage(gl.RENDERBUFFER, gl.RGBA8, 1, 1);
    gl.bindFramebuffer(gl.FRAMEBUFFER, this.probe);
    gl.framebufferRenderbuffer(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.RENDERBUFFER, storage);
    gl.bindFramebuffer(gl.FRAMEBUFFER, null);

    /** @type {Ring | undefined} the ring of the current command; undefined for the harness's commands */
    this.currentRing = undefined;
    gl.readPixels = (/** @type {any[]} */ ...values) => {
      const start = performance.now() * 1e6;
      Reflect.apply(this.readPixels, gl, values);
      this.currentRing?.queue.count_read(4 * this.currentRing.commandOffset, 2 * values[2] * values[3], start);
    };
  }

  /** Waits for the GPU, and preserves the context's state. */
  finish() {
    const { gl } = this;
    const bound = gl.getParameter(gl.READ_FRAMEBUFFER_BINDING);
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, this.probe);
    this.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(4));
    gl.bindFramebuffer(gl.READ_FRAMEBUFFER, bound);
    if (gl.isContextLost()) throw new Error("the WebGL context was lost");
  }

  /** @param {Instance} instance */
  openRing(instance) {
    /** @type {any} */
    let renderer;
    /** @type {(method: string) => (...values: unknown[]) => unknown} */
    const wrapMethod = (method) => (...values) => {
      this.currentRing = method === "screenshot" || method === "close" ? undefined : ring;
      try {
        renderer ??= this.module.default(this.gl);
        const result = renderer[method](...values);
        if (method === "screenshot") return copyScreenshot(result);
      } catch (error) {
        if (method !== "close") throwRendererError(error);
      }
    };
    const methods = ["create", "destroy", "draw", "sample", "copy", "upload", "readback", "present", "screenshot", "close"];
    const ring = new Ring(instance, /** @type {any} */ (Object.fromEntries(methods.map((method) => [method, wrapMethod(method)]))), this);
    return ring;
  }
}

/** @param {Screenshot} screenshot */
function copyScreenshot({ width, height, pixels }) {
  if (!Number.isInteger(width) || !Number.isInteger(height) || pixels.length !== width * height) {
    throw new Error("screenshot must return an integer width and height, and width * height pixels");
  }
  return { width, height, pixels: Uint16Array.from(pixels) };
}
