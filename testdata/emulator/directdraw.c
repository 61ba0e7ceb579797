// DirectDraw 7 and Direct3D 7. Methods and structures are in the order of Microsoft's headers, and
// a call that Windows would refuse is refused, so that the driver's numbers and its use of the API are checked.
#include "emulator.h"

enum { QueryInterface, AddRef, Release };
enum { Compact = 3, CreateClipper, CreatePalette, CreateSurface, DuplicateSurface, EnumDisplayModes, EnumSurfaces, FlipToGDISurface,
  GetDriverCaps, GetDisplayMode, GetFourCCCodes, GetGDISurface, GetMonitorFrequency, GetScanLine, GetVerticalBlankStatus,
  InitializeDriver, RestoreDisplayMode, SetCooperativeLevel, SetDisplayMode };
enum { AddAttachedSurface = 3, AddOverlayDirtyRect, Blt, BltBatch, BltFast, DeleteAttachedSurface, EnumAttachedSurfaces,
  EnumOverlayZOrders, Flip, GetAttachedSurface, GetBltStatus, GetSurfaceCaps, GetClipper, GetColorKey, GetDC, GetFlipStatus,
  GetOverlayPosition, GetPalette, GetPixelFormat, GetSurfaceDesc, InitializeSurface, IsLost, Lock, ReleaseDC, Restore, SetClipper,
  SetColorKey, SetOverlayPosition, SetPalette, Unlock, UpdateOverlay, UpdateOverlayDisplay, UpdateOverlayZOrder, GetDDInterface,
  PageLock, PageUnlock, SetSurfaceDesc };
enum { EnumDevices = 3, CreateDevice };
enum { GetDeviceCaps = 3, EnumTextureFormats, BeginScene, EndScene, GetDirect3D, SetRenderTarget, GetRenderTarget, Clear,
  SetTransform, GetTransform, SetViewport, MultiplyTransform, GetViewport, SetMaterial, GetMaterial, SetLight, GetLight,
  SetRenderState, GetRenderState, BeginStateBlock, EndStateBlock, PreLoad, DrawPrimitive, DrawIndexedPrimitive, SetClipStatus,
  GetClipStatus, DrawPrimitiveStrided, DrawIndexedPrimitiveStrided, DrawPrimitiveVB, DrawIndexedPrimitiveVB,
  ComputeSphereVisibility, GetTexture, SetTexture, GetTextureStageState, SetTextureStageState };

typedef struct { u32 size, flags, four_cc, bit_count, red_mask, green_mask, blue_mask, alpha_mask; } PixelFormat;
typedef struct {
  u32 size, flags, height, width, pitch, back_buffer_count, mipmap_count, alpha_depth, reserved, surface, color_keys[8];
  PixelFormat format;
  u32 caps[4], texture_stage;
} Description;

enum { DDSD_LPSURFACE = 0x800, CAPS_FLIP = 0x10, CAPS_PRIMARY = 0x200, CAPS_TEXTURE = 0x1000, CAPS_3DDEVICE = 0x2000 };
enum { TRIANGLE_STRIP = 5, FVF_TLVERTEX = 0x1C4 };
enum { DD_OK, INVALID_PARAMS = 0x80070057, SURFACE_BUSY = 0x887601AE, NOT_LOCKED = 0x88760248 };

int HOST(gdi_surface_create)(u32 id, u32 width, u32 height, u32 bits_per_pixel, void *bits, u32 pitch, u32, u32, u32, u32, u32, u32);
int HOST(gdi_surface_attach)(u32 id, u32 window);

static u32 vtables[CLASS_COUNT], display_width, display_height, waits_for_vsync = 1;
static struct { Surface *target, *texture; Rect viewport; u32 in_scene; } device;

void EXPORT(set_flip_vsync)(int on) { waits_for_vsync = on; }

void EXPORT(init_dx_com_thunks)(void) {
  for (Class class = 0; class < CLASS_COUNT; class++) {
    vtables[class] = guest_alloc(4 * THUNKS_PER_CLASS);
    for (u32 index = 0; index < THUNKS_PER_CLASS; index++) store(vtables[class] + 4 * index, 4, get_thunk(class, index));
  }
}

// An object is its vtable's address and then its state.
static u32 create_object(Class class, u32 bytes) {
  u32 object = guest_alloc(8 + bytes);
  store(object, 4, vtables[class]);
  return object;
}

static Surface *get_surface(u32 object) { return object ? to_linear(object + 8) : 0; }

static u32 return_word(u32 address, u32 value) {
  store(address, 4, value);
  return DD_OK;
}

u32 create_directdraw(const u32 *a) { return return_word(a[1], create_object(CLASS_DIRECTDRAW, 0)); }

static int is_rgb565(const Description *d) {
  return d->size == sizeof *d && d->format.size == sizeof d->format && d->format.bit_count == 16 && d->format.green_mask == 0x7E0;
}

static Surface *new_surface(const Description *d) {
  u32 object = create_object(CLASS_SURFACE, sizeof(Surface)), is_primary = d->caps[0] & CAPS_PRIMARY;
  Surface *s = get_surface(object);
  *s = (Surface){.object = object, .references = 1, .caps = d->caps[0],
                 .width = is_primary ? display_width : d->width, .height = is_primary ? display_height : d->height};
  s->pitch = d->flags & DDSD_LPSURFACE ? d->pitch : (2 * s->width + 15) & -8;
  s->backing.bits = d->flags & DDSD_LPSURFACE ? d->surface : test_dib_alloc(s->pitch * s->height);
  add_surface(s);
  return s;
}

static u32 create_surface(const Description *d, u32 result) {
  if (!(d->caps[0] & CAPS_PRIMARY || is_rgb565(d)) || (d->caps[0] & CAPS_FLIP && d->flags & DDSD_LPSURFACE)) return INVALID_PARAMS;
  Surface *s = new_surface(d);
  if (d->caps[0] & CAPS_FLIP && d->back_buffer_count == 1) s->back = new_surface(d);
  return return_word(result, s->object);
}

static u32 release(Surface *s) {
  if (--s->references == 0) remove_surface(s);
  return s->references;
}

// The device holds a reference to its render target and to its texture.
static u32 bind(Surface **binding, Surface *s, u32 required_caps) {
  if (s && !(s->caps & required_caps)) return INVALID_PARAMS;
  if (s) s->references++;
  if (*binding) release(*binding);
  *binding = s;
  return DD_OK;
}

void copy_pixels(const Surface *to, const Rect *rect, const Surface *from, u32 x, u32 y) {
  u32 rows = rect->bottom - rect->top, bytes = 2 * (rect->right - rect->left);
  u32 destination = to->backing.bits + rect->top * to->pitch + 2 * rect->left, source = from->backing.bits + y * from->pitch + 2 * x;
  synchronize(from->backing.bits, get_end(from), 0, 0);
  synchronize(to->backing.bits, get_end(to), 1, 0);
  for (u32 i = 0; i < rows; i++) {
    u32 row = destination > source ? rows - 1 - i : i;
    __builtin_memmove(to_linear(destination + row * to->pitch), to_linear(source + row * from->pitch), bytes);
  }
}

enum { BLT_COLOR_FILL = 0x400, BLT_KEY_SOURCE = 0x8000, FILL_COLOR_OFFSET = 80 };

static unsigned short *get_pixel_pointer(const Surface *s, u32 x, u32 y) { return to_linear(s->backing.bits + y * s->pitch + 2 * x); }

// Fills rect with color if from is null. Otherwise stretches source to rect, and leaves out the colour key if is_keyed.
static void blt_each_pixel(const Surface *to, const Rect *rect, const Surface *from, const Rect *source, u32 color, int is_keyed) {
  u32 width = rect->right - rect->left, height = rect->bottom - rect->top;
  if (from) synchronize(from->backing.bits, get_end(from), 0, 0);
  synchronize(to->backing.bits, get_end(to), 1, 0);
  for (u32 y = 0; y < height; y++)
    for (u32 x = 0; x < width; x++) {
      if (from) color = *get_pixel_pointer(from, source->left + x * (source->right - source->left) / width, source->top + y * (source->bottom - source->top) / height);
      if (!is_keyed || color != from->color_key) *get_pixel_pointer(to, rect->left + x, rect->top + y) = color;
    }
}

// A Blt to the primary surface presents: from the GPU if the source is pending there, and otherwise through the host's window.
static u32 blt(Surface *to, const Rect *rect, Surface *from, const Rect *source, u32 flags) {
  if (to->is_locked || from->is_locked) return SURFACE_BUSY;
  if (rect->right > to->width || rect->bottom > to->height) return INVALID_PARAMS;
  if (flags & BLT_KEY_SOURCE || rect->right - rect->left != source->right - source->left) {
    blt_each_pixel(to, rect, from, source, 0, flags & BLT_KEY_SOURCE);
    return DD_OK;
  }
  if (to->caps & CAPS_PRIMARY && from->backing.state == PENDING) {
    present_target(from->backing.target, source, rect);
    return DD_OK;
  }
  copy_pixels(to, rect, from, source->left, source->top);
  if (to->caps & CAPS_PRIMARY) {
    host_gdi_surface_create(1, to->width, to->height, 16, to_linear(to->backing.bits), to->pitch, 0, 0, 0, 0, 0, 0);
    host_gdi_surface_attach(1, 1);
  }
  return DD_OK;
}

static u32 flip(Surface *front) {
  if (!front->back || waits_for_vsync) return INVALID_PARAMS;
  if (front->is_locked || front->back->is_locked) return SURFACE_BUSY;
  Backing backing = front->backing;
  front->backing = front->back->backing;
  front->back->backing = backing;
  return DD_OK;
}

static Rect get_rect(const Surface *s, u32 address) { return address ? *(Rect *)to_linear(address) : (Rect){0, 0, s->width, s->height}; }

static u32 lock(Surface *s, Rect rect, Description *d) {
  if (d->size != sizeof *d) return INVALID_PARAMS;
  if (s->is_locked) return SURFACE_BUSY;
  expose(s);
  s->is_locked = 1;
  s->locked_rect = rect;
  d->pitch = s->pitch;
  d->surface = s->backing.bits + rect.top * s->pitch + 2 * rect.left;
  return DD_OK;
}

static u32 unlock(Surface *s, Rect rect) {
  const Rect *locked = &s->locked_rect;
  if (!s->is_locked || rect.left != locked->left || rect.top != locked->top || rect.right != locked->right || rect.bottom != locked->bottom)
    return NOT_LOCKED;
  s->is_locked = 0;
  return DD_OK;
}

static u32 set_description(Surface *s, const Description *d) {
  if (!is_rgb565(d) || !(d->flags & DDSD_LPSURFACE)) return INVALID_PARAMS;
  if (s->is_locked) return SURFACE_BUSY;
  detach_backing(s);
  s->backing.bits = d->surface;
  s->pitch = d->pitch;
  return DD_OK;
}

static u32 call_surface(Surface *s, u32 index, const u32 *a) {
  switch (index) {
    case AddRef: return ++s->references;
    case Release: return release(s);
    case Blt:
      if (!(a[4] & BLT_COLOR_FILL)) return blt(s, to_linear(a[1]), get_surface(a[2]), to_linear(a[3]), a[4]);
      blt_each_pixel(s, to_linear(a[1]), 0, 0, *(u32 *)to_linear(a[5] + FILL_COLOR_OFFSET), 0);
      return DD_OK;
    case SetColorKey: s->color_key = a[2] ? *(u32 *)to_linear(a[2]) : 0; return DD_OK;
    case Flip: return flip(s);
    case GetAttachedSurface: return s->back ? return_word(a[2], s->back->object) : INVALID_PARAMS;
    case GetDC: expose(s); s->has_dc = 1; return return_word(a[1], (u32)s);
    case ReleaseDC: s->has_dc = 0; return a[1] == (u32)s ? DD_OK : INVALID_PARAMS;
    case Lock: return lock(s, get_rect(s, a[1]), to_linear(a[2]));
    case Unlock: return unlock(s, get_rect(s, a[1]));
    case SetSurfaceDesc: return set_description(s, to_linear(a[1]));
    default: return report_unimplemented();
  }
}

static u32 draw_primitive(const u32 *a) {
  if (a[1] != TRIANGLE_STRIP || a[2] != FVF_TLVERTEX || a[4] != 4 || !device.in_scene || !device.texture) return INVALID_PARAMS;
  make_resident(device.texture, 0);
  make_resident(device.target, 1);
  draw_strip(device.target->backing.target, device.texture->backing.target, &device.viewport, to_linear(a[3]));
  return DD_OK;
}

static u32 call_device(u32 index, const u32 *a) {
  switch (index) {
    case BeginScene: case EndScene: return (device.in_scene ^= 1) == (index == BeginScene) ? DD_OK : INVALID_PARAMS;
    case SetRenderTarget: return a[1] ? bind(&device.target, get_surface(a[1]), CAPS_3DDEVICE) : INVALID_PARAMS;
    case SetTexture: return bind(&device.texture, get_surface(a[2]), CAPS_TEXTURE);
    case SetViewport: device.viewport = *(Rect *)to_linear(a[1]); return DD_OK;
    case SetRenderState: case SetTextureStageState: return DD_OK;
    case DrawPrimitive: return draw_primitive(a);
    default: return report_unimplemented();
  }
}

static u32 call_directdraw(u32 index, const u32 *a) {
  switch (index) {
    case QueryInterface: return return_word(a[2], create_object(CLASS_DIRECT3D, 0));
    case CreateSurface: return create_surface(to_linear(a[1]), a[2]);
    case SetCooperativeLevel: return a[1] ? DD_OK : INVALID_PARAMS;
    case SetDisplayMode: display_width = a[1]; display_height = a[2]; return a[3] == 16 ? DD_OK : INVALID_PARAMS;
    default: return report_unimplemented();
  }
}

static u32 call_direct3d(u32 index, const u32 *a) {
  if (index != CreateDevice) return report_unimplemented();
  store(a[3], 4, create_object(CLASS_DEVICE, 0));
  return bind(&device.target, get_surface(a[2]), CAPS_3DDEVICE);
}

u32 call_method(Class class, u32 index, const u32 *a) {
  acquire_mutex();
  u32 result = class == CLASS_SURFACE      ? call_surface(get_surface(a[0]), index, a)
               : class == CLASS_DEVICE     ? call_device(index, a)
               : class == CLASS_DIRECTDRAW ? call_directdraw(index, a)
                                           : call_direct3d(index, a);
  release_mutex();
  return result;
}
