// The runtime's own renderer: RGBA8 textures, converted to and from RGB565 in JavaScript.
// Row 0 of a texture is the top row, so nothing is flipped.

/** @typedef {{ x: number, y: number, width: number, height: number }} Rect */
/** @typedef {{ data: Uint16Array, pitch: number }} Pixels */
/** @typedef {{ data: Uint8Array, pitch: number }} Mask */
/** @typedef {{ texture: WebGLTexture, framebuffer: WebGLFramebuffer, width: number, height: number }} Image */

const VERTEX = `#version 300 es
void main() {
  gl_Position = vec4(gl_VertexID == 1 ? 3.0 : -1.0, gl_VertexID == 2 ? 3.0 : -1.0, 0.0, 1.0);
}`;

const FRAGMENT = `#version 300 es
precision highp float;
precision highp int;
uniform highp sampler2D sampled;
uniform bool textured;
uniform ivec2 corner;
uniform int seed;
out vec4 color;
const vec3 LEVELS = vec3(31.0, 63.0, 31.0);
void main() {
  ivec2 position = ivec2(gl_FragCoord.xy);
  int pixel = position.x * 0x9E37 + position.y * 0x7F4B + seed;
  if (textured) {
    ivec3 c = ivec3(round(texelFetch(sampled, (position - corner) % textureSize(sampled, 0), 0).rgb * LEVELS));
    pixel = (c.r << 11 | c.g << 5 | c.b) ^ seed;
  }
  color = vec4(vec3(pixel >> 11 & 31, pixel >> 5 & 63, pixel & 31) / LEVELS, 1.0);
}`;

/** @type {ReturnType<typeof compile> | undefined} */
let shader;

/**
 * @param {number} r
 * @param {number} g
 * @param {number} b
 * @returns {number}
 */
function toRGB565(r, g, b) {
  return ((r >> 3) << 11) | ((g >> 2) << 5) | (b >> 3);
}

/**
 * @param {number} pixel
 * @returns {number} RGBA8, with red in the low byte.
 */
function fromRGB565(pixel) {
  const r = pixel >> 11;
  const g = (pixel >> 5) & 63;
  const b = pixel & 31;
  return (r << 3) | (r >> 2) | (((g << 2) | (g >> 4)) << 8) | (((b << 3) | (b >> 2)) << 16) | (255 << 24);
}

/** @param {WebGL2RenderingContext} gl */
function compile(gl) {
  const program = /** @type {WebGLProgram} */ (gl.createProgram());
  for (const { type, source } of [
    { type: gl.VERTEX_SHADER, source: VERTEX },
    { type: gl.FRAGMENT_SHADER, source: FRAGMENT },
  ]) {
    const stage = /** @type {WebGLShader} */ (gl.createShader(type));
    gl.shaderSource(stage, source);
    gl.compileShader(stage);
    gl.attachShader(program, stage);
  }
  gl.linkProgram(program);
  if (!gl.getProgramParameter(program, gl.LINK_STATUS)) {
    throw new Error(`linking the shader: ${gl.getProgramInfoLog(program)}`);
  }
  return {
    program,
    textured: gl.getUniformLocation(program, "textured"),
    corner: gl.getUniformLocation(program, "corner"),
    seed: gl.getUniformLocation(program, "seed"),
  };
}

/** @param {WebGL2RenderingContext} gl */
export default function (gl) {
  const quad = (shader ??= compile(gl));
  /** @type {Map<number, Image>} */
  const images = new Map();
  /** @type {Image | undefined} */
  let screen;

  /** @param {number} target */
  function getImage(target) {
    const image = images.get(target);
    if (!image) throw new Error(`GPU target ${target} does not exist`);
    return image;
  }

  /**
   * Leaves the new texture and its framebuffer bound.
   * @param {number} width
   * @param {number} height
   * @returns {Image}
   */
  function allocate(width, height) {
    const texture = /** @type {WebGLTexture} */ (gl.createTexture());
    gl.bindTexture(gl.TEXTURE_2D, texture);
    gl.texStorage2D(gl.TEXTURE_2D, 1, gl.RGBA8, width, height);
    const framebuffer = /** @type {WebGLFramebuffer} */ (gl.createFramebuffer());
    gl.bindFramebuffer(gl.FRAMEBUFFER, framebuffer);
    gl.framebufferTexture2D(gl.FRAMEBUFFER, gl.COLOR_ATTACHMENT0, gl.TEXTURE_2D, texture, 0);
    return { texture, framebuffer, width, height };
  }

  /** @param {Image | undefined} image */
  function free(image) {
    if (!image) return;
    gl.deleteFramebuffer(image.framebuffer);
    gl.deleteTexture(image.texture);
  }

  /** @param {Image} image */
  function clone(image) {
    const copy = allocate(image.width, image.height);
    gl.bindFramebuffer(gl.FRAMEBUFFER, image.framebuffer);
    gl.copyTexSubImage2D(gl.TEXTURE_2D, 0, 0, 0, 0, 0, image.width, image.height);
    return copy;
  }

  /**
   * @param {Image} image
   * @param {Rect} rect
   * @param {Pixels} to
   */
  function read(image, { x, y, width, height }, to) {
    const rgba = new Uint8Array(4 * width * height);
    gl.bindFramebuffer(gl.FRAMEBUFFER, image.framebuffer);
    gl.readPixels(x, y, width, height, gl.RGBA, gl.UNSIGNED_BYTE, rgba);
    for (let row = 0, i = 0; row < height; row++) {
      for (let column = 0; column < width; column++, i += 4) {
        to.data[row * to.pitch + column] = toRGB565(rgba[i], rgba[i + 1], rgba[i + 2]);
      }
    }
  }

  return {
    /**
     * @param {number} target
     * @param {number} width
     * @param {number} height
     */
    create(target, width, height) {
      images.set(target, allocate(width, height));
      gl.clearColor(1, 0, 1, 1);
      gl.clear(gl.COLOR_BUFFER_BIT);
    },

    /** @param {number} target */
    destroy(target) {
      free(getImage(target));
      images.delete(target);
    },

    /**
     * @param {number} target
     * @param {Rect} rect
     * @param {number} seed
     * @param {number} texture
     */
    draw(target, rect, seed, texture) {
      // WebGL does not allow sampling the texture that is the render target.
      const copy = texture === target ? clone(getImage(target)) : undefined;
      gl.bindTexture(gl.TEXTURE_2D, texture ? (copy ?? getImage(texture)).texture : null);
      gl.bindFramebuffer(gl.FRAMEBUFFER, getImage(target).framebuffer);
      gl.viewport(rect.x, rect.y, rect.width, rect.height);
      gl.disable(gl.DITHER);
      gl.useProgram(quad.program);
      gl.uniform1i(quad.textured, texture ? 1 : 0);
      gl.uniform2i(quad.corner, rect.x, rect.y);
      gl.uniform1i(quad.seed, seed & 0xffff);
      gl.drawArrays(gl.TRIANGLES, 0, 3);
      free(copy);
    },

    copy() {
      throw new Error("copy is not supported by this renderer");
    },

    /**
     * @param {number} target
     * @param {Rect} rect
     * @param {Pixels} from
     * @param {Mask} [mask]
     */
    upload(target, { x, y, width, height }, from, mask) {
      if (mask) throw new Error("masked upload is not supported by this renderer");
      const rgba = new Uint32Array(width * height);
      for (let row = 0; row < height; row++) {
        for (let column = 0; column < width; column++) {
          rgba[row * width + column] = fromRGB565(from.data[row * from.pitch + column]);
        }
      }
      gl.bindTexture(gl.TEXTURE_2D, getImage(target).texture);
      gl.texSubImage2D(gl.TEXTURE_2D, 0, x, y, width, height, gl.RGBA, gl.UNSIGNED_BYTE, new Uint8Array(rgba.buffer));
    },

    /**
     * @param {number} target
     * @param {Rect} rect
     * @param {Pixels} to
     */
    readback(target, rect, to) {
      read(getImage(target), rect, to);
    },

    /** @param {number} target */
    present(target) {
      free(screen);
      screen = clone(getImage(target));
    },

    screenshot() {
      if (!screen) throw new Error("screenshot was called before the first present");
      const { width, height } = screen;
      const pixels = new Uint16Array(width * height);
      read(screen, { x: 0, y: 0, width, height }, { data: pixels, pitch: width });
      return { width, height, pixels };
    },

    close() {
      images.forEach(free);
      free(screen);
    },
  };
}
