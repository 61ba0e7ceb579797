// The page handles requests from Go, one at a time.

import { runJob, startRenderer, verifyRenderer } from "./job.js";
import { exchange } from "./wire.js";

const status = /** @type {HTMLElement} */ (document.getElementById("status"));
const progress = /** @type {HTMLElement} */ (document.getElementById("progress"));
let jobCount = 0;

/** Returns the resolution of performance.now, in nanoseconds. */
function measureClockResolution() {
  let minStep = Infinity;
  for (let steps = 0, last = performance.now(); steps < 10;) {
    const now = performance.now();
    if (now > last) {
      minStep = Math.min(minStep, now - last);
      last = now;
      steps++;
    }
  }
  return Math.round(minStep * 1e6);
}

async function start() {
  const missingFeatures = [];
  if (!globalThis.crossOriginIsolated) missingFeatures.push("cross-origin isolation");
  if (typeof SharedArrayBuffer === "undefined") missingFeatures.push("shared memory");
  const renderer = await startRenderer();
  if (!renderer) missingFeatures.push("WebGL2 in a Worker");
  if (missingFeatures.length) throw new Error(`this browser lacks ${missingFeatures.join(" and ")}`);
  return { value: { ...renderer, Tick: measureClockResolution(), Agent: navigator.userAgent }, blobs: [] };
}

/** @param {Awaited<ReturnType<typeof exchange>>} request */
async function handleRequest({ value: { Job }, blobs }) {
  if (!Job) return { value: await verifyRenderer() ?? {}, blobs: [] };
  status.textContent = Job.Label;
  progress.textContent = `Checks and trials so far: ${jobCount++}. Keep this tab visible.`;
  return runJob(Job, blobs);
}

/** @param {Error} error */
function reportError(error) {
  status.textContent = error.message.replace(/^Error: /, "");
  return { value: { Error: status.textContent }, blobs: [] };
}

// The server detects that the page has closed or crashed when this request ends.
fetch("alive").then((response) => response.text()).catch(() => {});

/** @type {{value: object, blobs: Uint8Array[]}} */
let reply = await start().catch(reportError);
try {
  for (;;) reply = await handleRequest(await exchange(reply.value, reply.blobs)).catch(reportError);
} catch {
  progress.textContent = `lazysync has ended, after ${jobCount} checks and trials. The results are in the terminal.`;
}
