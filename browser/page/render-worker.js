// The Worker that owns WebGL, and serves the ring of each slot's instance.

import { serve } from "./calls.js";
import { loadConversion } from "./conversion.js";
import { Device, hasWebGL2 } from "./device.js";
import { loadCustomRenderer, RendererError } from "./custom-renderer.js";
import { WebGLRenderer } from "./renderer.js";
import { Ring } from "./ring.js";
import { isExact, supportsRGB565Readback } from "./selftest.js";

/** @type {Device} */
let device;
let readsRGB565 = false;

function verify() {
  device.checkErrors();
  if (!isExact(device, "rgba") || (readsRGB565 && !isExact(device, "rgb565"))) {
    throw new Error("WebGL self-test failed: the pixels read back differ from the pixels drawn");
  }
}

/** @param {Instance} instance */
async function openRing(instance) {
  if (instance.renderer) return (await loadCustomRenderer(instance.renderer)).openRing(instance);
  const preferredFormat = readsRGB565 ? "rgb565" : "rgba";
  return new Ring(instance, new WebGLRenderer(device, instance.rgba ? "whole-rgba" : preferredFormat), device);
}

serve({
  async start() {
    if (!hasWebGL2()) return undefined;
    await loadConversion();
    device = new Device();
    readsRGB565 = supportsRGB565Readback(device) && isExact(device, "rgb565");
    verify();
    return { Renderer: device.getRendererName(), ReadsRGB565: readsRGB565 };
  },

  verify,

  /**
   * Returns each slot's screenshots, an empty object if an instance was stopped, or a failure if a custom renderer
   * threw.
   * @param {{instances: Instance[], slots: Slot[]}} job
   */
  async render({ instances, slots }) {
    /** @type {Ring[]} */
    const rings = [];
    let index = 0;
    try {
      for (; index < instances.length; index++) rings.push(await openRing(instances[index]));
      return { screenshots: slots.map((slot) => rings[index = slot.Instance].serveSlot()) };
    } catch (error) {
      if (error instanceof RendererError) return { failure: { index, trap: error.message, inRenderer: true } };
      if (error instanceof WebAssembly.RuntimeError) return {};
      throw error;
    } finally {
      for (const ring of rings) ring.renderer.close();
      device.checkErrors();
    }
  },
});
