// A guest thread: the main thread of every instance in a job, or one helper thread.

import { serve } from "./calls.js";
import { LOG, MAX_LOG_RECORDS, RECORD_BYTES, REPORT_BYTES, REPORT_LOG_COUNT } from "./constants.js";
import { getGuestBytes, link } from "./link.js";
import { concatenate } from "./wire.js";

/** @type {Uint8Array[]} */
let captured = [];

/**
 * @param {Instance} instance
 * @param {number} index
 */
function linkThread(instance, index) {
  const control = new Uint8Array(instance.memories.control.buffer);
  /** @type {(address: number, bytes: number) => Uint8Array} */
  const getBytes = (address, bytes) => getGuestBytes(instance, address >>> 0, bytes, -1);
  /** @type {Exports | Record<string, (...values: number[]) => void>} */
  const host = {
    // A Worker that is blocked in wasm cannot start a Worker, so the page starts the thread.
    spawn: (thread) => self.postMessage({ notice: { index, thread } }),
    store: (address, bytes, data) => getBytes(address, bytes).set(control.subarray(data, data + bytes)),
    move: (address, bytes, from) => getBytes(address, bytes).set(getBytes(from, bytes)),
    capture: (address, bytes) => void captured.push(getBytes(address, bytes).slice()),
  };
  const { driver, queue } = link(instance, instance.chain, host);
  return { control, driver, queue };
}

/**
 * @param {Uint8Array} control
 * @returns {SlotResult}
 */
function collectResult(control) {
  const report = control.slice(0, REPORT_BYTES);
  const records = Math.min(new DataView(report.buffer).getUint32(REPORT_LOG_COUNT, true), MAX_LOG_RECORDS);
  return { report, log: control.slice(LOG, LOG + records * RECORD_BYTES), memory: concatenate(captured) };
}

/**
 * Runs guest code. An exception is an artifact failure, and is returned as `trap` instead of thrown.
 * @template T
 * @param {() => T} work
 */
function catchTrap(work) {
  try {
    return { value: work() };
  } catch (error) {
    return { trap: error instanceof Error && error.stack?.includes(error.message) ? error.stack : String(error) };
  }
}

serve({
  /** @param {{instances: Instance[], slots: Slot[], progress: Int32Array}} job */
  main: ({ instances, slots, progress }) => catchTrap(() => {
    /** @param {number} index */
    const reportProgress = (index) => {
      Atomics.store(progress, 1, index);
      Atomics.add(progress, 0, 1);
    };
    const threads = instances.map((instance, index) => {
      reportProgress(index);
      return linkThread(instance, index);
    });
    const results = slots.map((slot) => {
      const { control, driver, queue } = threads[slot.Instance];
      reportProgress(slot.Instance);
      captured = [];
      driver.run(slot.Stage, slot.Stages, Number(slot.Traced));
      queue.park();
      return collectResult(control);
    });
    for (const { driver } of threads) driver.quit();
    return results;
  }),

  /** @param {{instance: Instance, index: number, thread: number}} helper */
  helper: ({ instance, index, thread }) => catchTrap(() => linkThread(instance, index).driver.helper(thread)),
});
