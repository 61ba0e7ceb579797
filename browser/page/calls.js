// Calls from the page to a Worker's functions.

/** A Worker that runs one call at a time. */
export class Remote {
  /** @param {string} script */
  constructor(script) {
    this.worker = new Worker(script, { type: "module" });
  }

  /**
   * @param {string} name
   * @param {object} argument
   * @param {(notice: any) => void} [onNotice] receives the notices that the Worker posts during the call
   * @returns {Promise<any>}
   */
  call(name, argument, onNotice) {
    return new Promise((resolve, reject) => {
      this.worker.onerror = (event) => reject(new Error(event.message ?? "a Worker could not start"));
      this.worker.onmessage = ({ data }) => {
        if ("notice" in data) onNotice?.(data.notice);
        else if ("error" in data) reject(new Error(data.error));
        else resolve(data.result);
      };
      this.worker.postMessage({ name, argument });
    });
  }
}

/**
 * @param {unknown} value
 * @returns {ArrayBufferLike[]}
 */
function findBuffers(value) {
  if (ArrayBuffer.isView(value)) return [value.buffer];
  return value instanceof Object ? Object.values(value).flatMap(findBuffers) : [];
}

/**
 * Handles calls from the page in this Worker.
 * @param {Record<string, (argument: any) => unknown>} functions
 */
export function serve(functions) {
  /** @type {typeof functions} */
  const all = { ...functions, collectGarbage: () => globalThis.gc?.() };
  self.onmessage = async ({ data }) => {
    try {
      const result = await all[data.name](data.argument);
      self.postMessage({ result }, { transfer: findBuffers(result) });
    } catch (error) {
      self.postMessage({ error: String(error) });
    }
  };
}
