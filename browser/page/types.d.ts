// The types exchanged between Go, the page and its Workers. Capitalised fields mirror internal/host.

interface LinkedModule { Name: string; Hash: string }
interface Slot { Instance: number; Stage: number; Stages: number; Traced: boolean }

interface Job {
  Instances: { Link: { Artifact: string; Memories: LinkedModule[]; Chain: LinkedModule[]; Renderer: LinkedModule | null }; RGBA: boolean }[];
  Slots: Slot[];
  Timeout: number;
  Label: string;
}

/** An instance, as Workers receive it. */
interface Instance {
  memories: Record<string, WebAssembly.Memory>;
  chain: { name: string; module: WebAssembly.Module }[];
  rgba: boolean;
  /** The URL of the artifact's custom renderer, if any. */
  renderer?: string;
}

type Exports = Record<string, (...values: number[]) => number>;

interface SlotResult { report: Uint8Array; log: Uint8Array; memory: Uint8Array }
interface Screenshot { width: number; height: number; pixels: Uint16Array }
interface Rect { x: number; y: number; width: number; height: number }

/** Rows in memory: the first starts at data[0], and each is pitch elements after the last. */
interface Rows<T> { data: T; pitch: number }

/** One instance's GPU targets. */
interface Renderer {
  create(target: number, width: number, height: number): void;
  destroy(target: number): void;
  draw(target: number, rect: Rect, seed: number, texture: number): void;
  sample(target: number, rect: Rect, texture: number, x: number, y: number): void;
  copy(target: number, rect: Rect, source: number, x: number, y: number): void;
  upload(target: number, rect: Rect, from: Rows<Uint16Array>, mask?: Rows<Uint8Array>): void;
  readback(target: number, rect: Rect, to: Rows<Uint16Array>): void;
  present(target: number): void;
  screenshot(): Screenshot;
  close(): void;
}

/** Defined if V8 was started with --expose-gc. */
declare var gc: (() => void) | undefined;

/** How targets are read: directly into guest memory, or as RGBA8 that the CPU converts. */
type Readback = "rgb565" | "rgba" | "whole-rgba";
