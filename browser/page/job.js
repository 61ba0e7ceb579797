// Runs one job: creates its memories, dispatches it to the Workers, and monitors them for failures.

import { Remote } from "./calls.js";
import * as abi from "./constants.js";
import { linkQueue } from "./link.js";

/** @typedef {{index: number, hung?: boolean, trap?: string, inRenderer?: boolean}} Failure */

/** @type {Map<string, WebAssembly.Module>} */
const compiledModules = new Map();

/** @type {Remote[]} a pool of idle guest Workers, reused when a thread is spawned */
const idleWorkers = [];

// Each memory reserves gigabytes of address space until every Worker that used it has run a garbage collection.
const instancesBetweenCollections = 20;
let instancesSinceCollection = 0;

/**
 * @param {LinkedModule} linked
 * @param {string} artifact
 */
async function compile({ Name, Hash }, artifact) {
  const module = compiledModules.get(Hash) ?? await WebAssembly.compileStreaming(fetch(`module/${Hash}`)).catch((error) => {
    throw new Error(`artifact ${artifact}: compilation failed in the browser: ${error.message}`);
  });
  compiledModules.set(Hash, module);
  return { name: Name, module };
}

/**
 * @param {Job["Instances"][number]} spec
 * @param {Uint8Array} image
 * @returns {Promise<Instance>}
 */
async function createInstance({ Link, RGBA }, image) {
  /** @type {Instance} */
  const instance = { memories: {}, chain: [], rgba: RGBA, renderer: Link.Renderer ? new URL(`module/${Link.Renderer.Hash}`, document.baseURI).href : undefined };
  for (const linked of Link.Memories) {
    const { name, module } = await compile(linked, Link.Artifact);
    instance.memories[name] = /** @type {WebAssembly.Memory} */ (new WebAssembly.Instance(module).exports.memory);
  }
  for (const linked of Link.Chain) instance.chain.push(await compile(linked, Link.Artifact));
  new Uint8Array(instance.memories.control.buffer).set(image, abi.IMAGE);
  new Int32Array(instance.memories.control.buffer)[abi.HAS_CUSTOM_RENDERER / 4] = Number(Boolean(Link.Renderer));
  return instance;
}

/**
 * Runs the guest's threads until all have returned, or one has failed.
 * @param {Job} job
 * @param {Instance[]} instances
 * @returns {Promise<{results?: SlotResult[], failure?: Failure}>}
 */
function runThreads(job, instances) {
  const progress = new Int32Array(new SharedArrayBuffer(8)); // a count of slots, and the running instance
  /** @type {Set<Remote>} */
  const busyWorkers = new Set();
  let timer = 0;
  return new Promise((resolve, reject) => {
    /** @type {SlotResult[] | undefined} */
    let results;
    /** @type {(name: string, argument: object, index?: number) => void} */
    const start = (name, argument, index) => {
      const remote = idleWorkers.pop() ?? new Remote("guest-worker.js");
      busyWorkers.add(remote);
      remote.call(name, argument, (spawn) => start("helper", { instance: instances[spawn.index], ...spawn }, spawn.index))
        .then(({ value, trap }) => {
          busyWorkers.delete(remote);
          idleWorkers.push(remote);
          if (name === "main") results = value;
          if (trap) resolve({ failure: { index: index ?? progress[1], trap } });
          else if (busyWorkers.size === 0) resolve({ results });
        }, reject);
    };
    start("main", { instances, slots: job.Slots, progress });

    let lastProgress = 0;
    let stalledTicks = 0;
    timer = setInterval(() => {
      stalledTicks = progress[0] === lastProgress ? stalledTicks + 1 : 0;
      lastProgress = progress[0];
      if (stalledTicks === 7) resolve({ failure: { index: progress[1], hung: true } });
    }, job.Timeout / 8e6);
  }).finally(() => {
    clearInterval(timer);
    for (const remote of busyWorkers) remote.worker.terminate();
  });
}

/**
 * @param {Instance} instance
 * @param {Failure} failure
 */
function describeFailure({ memories }, { index, hung, trap }) {
  const report = new Uint8Array(memories.control.buffer).slice(0, abi.REPORT_BYTES);
  const words = new Uint32Array(report.buffer);
  let text = trap;
  if ([abi.FAULT_FAILED, abi.FAULT_UNSUPPORTED].includes(words[abi.REPORT_FAULT / 4])) {
    const [address, length] = words.subarray(abi.REPORT_FAULT_VALUES / 4);
    text = new TextDecoder().decode(new Uint8Array(memories.memory.buffer).slice(address, address + Math.min(length, abi.MAX_MESSAGE_BYTES)));
  }
  return { value: { Failure: { Instance: index, Hung: hung, Text: text } }, blobs: [report] };
}

let renderer = new Remote("render-worker.js");

export const startRenderer = () => renderer.call("start", {});
export const verifyRenderer = () => renderer.call("verify", {});

const rendererTimeoutMs = 2000;

/**
 * Stops every instance, and restarts the render Worker if a custom renderer does not return within rendererTimeoutMs.
 * @param {Instance[]} instances
 * @param {Promise<unknown>} rendering
 */
async function stopInstances(instances, rendering) {
  for (const instance of instances) linkQueue(instance).stop(abi.FAULT_TRAP, -1, 0, 0, 0);
  if (await Promise.race([rendering, new Promise((resolve) => setTimeout(resolve, rendererTimeoutMs))])) return;
  if (!instances.some((instance) => instance.renderer)) throw new Error(`WebGL did not respond within ${rendererTimeoutMs} ms`);
  renderer.worker.terminate();
  renderer = new Remote("render-worker.js");
  await startRenderer();
}

/**
 * @param {Job} job
 * @param {Uint8Array[]} images
 * @returns {Promise<{value: object, blobs: Uint8Array[]}>}
 */
export async function runJob(job, images) {
  if ((instancesSinceCollection += job.Instances.length) > instancesBetweenCollections && globalThis.gc) {
    instancesSinceCollection = 0;
    await Promise.all([renderer, ...idleWorkers].map((remote) => remote.call("collectGarbage", {})));
    globalThis.gc();
  }
  /** @type {Instance[]} */
  const instances = [];
  for (const [index, spec] of job.Instances.entries()) instances.push(await createInstance(spec, images[index]));

  /** @type {Promise<{screenshots?: Screenshot[][], failure?: Failure}>} */
  const rendering = renderer.call("render", { instances, slots: job.Slots });
  const threads = runThreads(job, instances);
  /** @type {Awaited<typeof threads>} */
  const { results, failure } = await Promise.race([threads, rendering.then((rendered) => rendered.failure ? rendered : threads)]);
  if (failure) {
    if (failure.inRenderer) linkQueue(instances[failure.index]).stop(abi.FAULT_RENDERER, -1, 0, 0, 0);
    const description = describeFailure(instances[failure.index], failure);
    await stopInstances(instances, rendering);
    await threads;
    return description;
  }
  const { screenshots = [] } = await rendering;
  return {
    value: { Screens: screenshots.map((slot) => slot.map(({ width, height }) => ({ X: width, Y: height }))) },
    blobs: (results ?? []).flatMap(({ report, log, memory }, slot) =>
      [report, log, memory, ...screenshots[slot].map(({ pixels }) => new Uint8Array(pixels.buffer))]),
  };
}
