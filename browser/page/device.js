// The WebGL context, and the programs that every instance's renderer shares.

import { PATTERN_X, PATTERN_Y } from "./constants.js";

/** @typedef {{texture: WebGLTexture, framebuffer: WebGLFramebuffer, width: number, height: number}} Target */
/** @typedef {{program: WebGLProgram, quads: WebGLUniformLocation | null}} Program */

// Consecutive draws that differ only in their rectangles and seeds are batched into one GL draw call.
const maxQuads = 64;

// Values that are constant over a quad are computed per vertex, which is much faster in software GL.
/** @param {boolean} tiled */
const buildVertexShader = (tiled) => `#version 300 es
uniform ivec4 quads[${maxQuads}]; // the corner, the size and the target's size, each as x | y << 16; and the seed
uniform highp sampler2D source;
flat out ivec3 originAndSeed;
flat out vec2 sourceSize;
vec2 unpackPair(int bits) { return vec2(bits & 0xFFFF, bits >> 16); }
void main() {
  ivec4 quad = quads[gl_VertexID / 6];
  vec2 corner = vec2(ivec2(0x32, 0x2C) >> (gl_VertexID % 6) & 1);
  gl_Position = vec4((unpackPair(quad.x) + corner * unpackPair(quad.y)) / unpackPair(quad.z) * 2.0 - 1.0, 0.0, 1.0);
  originAndSeed = ivec3(unpackPair(quad.x), quad.w);
  sourceSize = vec2(${tiled ? "textureSize(source, 0)" : 0});
}`;

/** @param {string} body sets color */
const buildFragmentShader = (body) => `#version 300 es
precision highp float;
precision highp int;
flat in ivec3 originAndSeed;
flat in vec2 sourceSize;
uniform highp sampler2D source, mask;
out vec4 color;
const ivec3 channels = ivec3(0xF800, 0x7E0, 0x1F);
#define COLOR_OF(bits) vec4(vec3((bits) & channels) * (1.0 / vec3(channels)), 1.0)
#define OFFSET (gl_FragCoord.xy - vec2(originAndSeed.xy))
void main() { ${body} }`;

export const hasWebGL2 = () => Boolean(globalThis.OffscreenCanvas && new OffscreenCanvas(1, 1).getContext("webgl2"));

export function createContext() {
  const gl = new OffscreenCanvas(1, 1).getContext("webgl2", { antialias: false, depth: false, powerPreference: "high-performance" });
  if (!gl) throw new Error("cannot create a WebGL2 context: getContext returned null");
  return gl;
}

export class Device {
  constructor() {
    const gl = this.gl = createContext();
    gl.disable(gl.DITHER);
    gl.pixelStorei(gl.PACK_ALIGNMENT, 1);
    gl.pixelStorei(gl.UNPACK_ALIGNMENT, 1);
    this.pattern = this.compile(`
      color = COLOR_OF(ivec3(int(gl_FragCoord.x) * ${PATTERN_X} + int(gl_FragCoord.y) * ${PATTERN_Y} + originAndSeed.z));`);
    // Half a quantisation step is added to each channel, so that the bit mask rounds to nearest.
    this.textured = this.compile(`
      vec3 texel = texelFetch(source, ivec2(mod(OFFSET, sourceSize)), 0).rgb;
      color = COLOR_OF(ivec3(texel * vec3(channels) + vec3(0x400, 0x10, 0.5)) ^ originAndSeed.z);`, true);
    this.sampled = this.compile(`
      color = texelFetch(source, ivec2(mod(OFFSET + vec2(originAndSeed.z & 0xFFFF, originAndSeed.z >> 16), sourceSize)), 0);`, true);
    this.masked = this.compile(`
      if (texelFetch(mask, ivec2(OFFSET), 0).r == 0.0) discard;
      color = texelFetch(source, ivec2(OFFSET), 0);`);
    this.quads = new Int32Array(4 * maxQuads);
    /** @type {{program: Program, target: Target, source?: Target, count: number} | undefined} the draws not yet submitted to GL */
    this.batch = undefined;
    /** @type {{program?: Program, framebuffer?: Target, texture?: Target}} */
    this.bound = {};
    /** @type {Map<number, Target>} by format */
    this.scratchTargets = new Map();
    this.probe = this.createTarget(gl.RGBA8, 1, 1);
    this.probePixel = new Uint8Array(4);
  }

  /**
   * @param {string} body
   * @param {boolean} tiled whether the shader uses sourceSize
   * @returns {Program}
   */
  compile(body, tiled = false) {
    const { gl } = this;
    const program = gl.createProgram();
    for (const [type, text] of /** @type {const} */ ([[gl.VERTEX_SHADER, buildVertexShader(tiled)], [gl.FRAGMENT_SHADER, buildFragmentShader(body)]])) {
      const shader = /** @type {WebGLShader} */ (gl.createShader(type));
      gl.shaderSource(shader, text);
      gl.compileShader(shader);
      gl.attachShader(program, shader);
    }
    gl.linkProgram(program);
    if (!gl.getProgramParameter(program, gl.LINK_STATUS)) throw new Error(`cannot link a shader program: ${gl.getProgramInfoLog(program)}`);
    gl.useProgram(program);
    gl.uniform1i(gl.getUniformLocation(program, "mask"), 1);
    return { program, quads: gl.getUniformLocation(program, "quads") };
  }

  /**
   * Returns a new target, which is left bound.
   * @param {number} format
   * @param {number} width
   * @param {number} height
   * @returns {Target}
   */
  createTarget(format, width, height) {
    const { gl } = this;
    const target = { texture: gl.createTexture(), framebuffer: gl.createFramebuffer(), width, height };
    this.bind(target, target);
    gl.texStorage2D(gl.TEXTURE_2D, 1, format, width, height);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, target.texture, 0);
    return target;
  }

  /** @param {Target | undefined} target */
  deleteTarget(target) {
    this.submit();
    this.gl.deleteFramebuffer(target?.framebuffer ?? null);
    this.gl.deleteTexture(target?.texture ?? null);
  }

  /**
   * Submits the batched draws, and binds the targets. Call before any GL operation other than a draw.
   * @param {Target} [framebuffer]
   * @param {Target} [texture]
   */
  bind(framebuffer, texture) {
    const { gl, bound } = this;
    this.submit();
    if (framebuffer && framebuffer !== bound.framebuffer) {
      gl.bindFramebuffer(gl.FRAMEBUFFER, (bound.framebuffer = framebuffer).framebuffer);
      gl.viewport(0, 0, framebuffer.width, framebuffer.height);
    }
    if (texture && texture !== bound.texture) gl.bindTexture(gl.TEXTURE_2D, (bound.texture = texture).texture);
  }

  /**
   * Returns the scratch targets for a masked upload: the source pixels and the mask.
   * @param {number} format
   * @param {Rect} rect
   */
  getScratchTargets(format, rect) {
    const { gl } = this;
    return [format, gl.R8].map((scratchFormat) => {
      const cached = this.scratchTargets.get(scratchFormat);
      if (cached && cached.width >= rect.width && cached.height >= rect.height) return cached;
      this.deleteTarget(cached);
      const target = this.createTarget(scratchFormat, Math.max(rect.width, cached?.width ?? 0), Math.max(rect.height, cached?.height ?? 0));
      this.scratchTargets.set(scratchFormat, target);
      if (scratchFormat === gl.R8) {
        gl.activeTexture(gl.TEXTURE1);
        gl.bindTexture(gl.TEXTURE_2D, target.texture);
        gl.activeTexture(gl.TEXTURE0);
      }
      return target;
    });
  }

  /**
   * @param {Program} program
   * @param {Target} target
   * @param {Target | undefined} source
   * @param {Rect} rect
   * @param {number} seed
   */
  drawQuad(program, target, source, { x, y, width, height }, seed) {
    const { batch, quads } = this;
    if (batch?.program !== program || batch.target !== target || batch.source !== source || batch.count === maxQuads) this.submit();
    const offset = 4 * (this.batch ??= { program, target, source, count: 0 }).count++;
    quads[offset] = x | y << 16;
    quads[offset + 1] = width | height << 16;
    quads[offset + 2] = target.width | target.height << 16;
    quads[offset + 3] = seed;
  }

  submit() {
    const { gl, batch } = this;
    if (!batch) return;
    this.batch = undefined;
    this.bind(batch.target, batch.source);
    if (batch.program !== this.bound.program) gl.useProgram((this.bound.program = batch.program).program);
    gl.uniform4iv(batch.program.quads, this.quads, 0, 4 * batch.count);
    gl.drawArrays(gl.TRIANGLES, 0, 6 * batch.count);
  }

  /** Waits for all earlier GL commands, by clearing and reading one pixel. */
  finish() {
    const { gl } = this;
    this.bind(this.probe);
    gl.clear(gl.COLOR_BUFFER_BIT);
    gl.pixelStorei(gl.PACK_ROW_LENGTH, 0);
    gl.readPixels(0, 0, 1, 1, gl.RGBA, gl.UNSIGNED_BYTE, this.probePixel);
  }

  checkErrors() {
    if (this.gl.isContextLost()) throw new Error("the WebGL context was lost");
    const error = this.gl.getError();
    if (error) throw new Error(`WebGL reported error 0x${error.toString(16)}`);
  }

  getRendererName() {
    const info = this.gl.getExtension("WEBGL_debug_renderer_info");
    return String(this.gl.getParameter(info?.UNMASKED_RENDERER_WEBGL ?? this.gl.RENDERER));
  }
}
