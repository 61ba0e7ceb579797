// Instantiates the modules that Go has linked.

import { FAULT_ADDRESS } from "./constants.js";

/**
 * @param {Instance} instance
 * @param {Instance["chain"]} modules
 * @param {WebAssembly.ModuleImports} host
 * @returns {Record<string, Exports>} each module's exports, by its name
 */
export function link(instance, modules, host) {
  /** @type {WebAssembly.Imports} */
  const imports = { Math: /** @type {any} */ (Math), host: { now: () => performance.now() * 1e6, spawn() {}, execute() {}, ...host } };
  for (const [name, memory] of Object.entries(instance.memories)) imports[name] = { memory };
  for (const { name, module } of modules) imports[name] = new WebAssembly.Instance(module, imports).exports;
  return /** @type {Record<string, Exports>} */ (imports);
}

/**
 * Returns a new queue instance for the caller.
 * @param {Instance} instance
 * @param {WebAssembly.ModuleImports} [host]
 */
export function linkQueue(instance, host = {}) {
  return link(instance, instance.chain.slice(0, 1), host).queue;
}

/**
 * Returns a range of the artifact's memory, or stops the instance and throws if the range is out of bounds.
 * @param {Instance} instance
 * @param {number} address
 * @param {number} bytes
 * @param {number} step
 */
export function getGuestBytes(instance, address, bytes, step) {
  const { buffer } = instance.memories.memory;
  if (address + bytes > buffer.byteLength) {
    linkQueue(instance).stop(FAULT_ADDRESS, step, address, Math.min(bytes, 2 ** 32 - 1), 0);
    throw new WebAssembly.RuntimeError(`address range is outside the artifact's memory: ${bytes} bytes at 0x${address.toString(16)}`);
  }
  return new Uint8Array(buffer, address, bytes);
}
