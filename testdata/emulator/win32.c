// The functions of kernel32, user32 and gdi32. A DC is the address of its Surface.
#include "emulator.h"

u32 HOST(create_thread)(u32, u32, u32, u32, u32, u32);
u32 HOST(create_event)(u32, u32, u32, u32);
u32 HOST(set_event)(u32 handle);
u32 HOST(wait_single)(u32 handle, u32 timeout);

#define FUNCTIONS(F) \
  F(LoadLibraryA) F(GetProcAddress) F(VirtualAlloc) F(VirtualFree) F(CreateThread) F(CreateEventA) F(SetEvent) \
  F(WaitForSingleObject) F(CreateFileA) F(ReadFile) F(WriteFile) F(RegisterClassA) F(CreateWindowExA) F(DefWindowProcA) \
  F(FillRect) F(GetPixel) F(SetPixel) F(BitBlt) F(CreateSolidBrush) F(DeleteObject) F(DirectDrawCreateEx)
#define ENUMERATOR(name) name,
#define STRING(name) #name,
enum { FUNCTIONS(ENUMERATOR) };
static const char *const names[] = {FUNCTIONS(STRING)};

u32 resolve_import(const char *name) {
  for (u32 index = 0; index < COUNT(names); index++)
    for (u32 i = 0; names[index][i] == name[i]; i++)
      if (!name[i]) return get_thunk(CLASS_WIN32, index);
  return 0;
}

enum { BRUSH = 1 << 24, SRCCOPY = 0xCC0020 };

static u32 get_pixel_address(u32 dc, u32 x, u32 y) {
  const Surface *s = (Surface *)dc;
  if (!s->has_dc || x >= s->width || y >= s->height) __builtin_trap();
  return s->backing.bits + y * s->pitch + 2 * x;
}

static u32 set_pixel(u32 dc, u32 x, u32 y, u32 color) {
  store(get_pixel_address(dc, x, y), 2, (color >> 3 & 31) << 11 | (color >> 10 & 63) << 5 | (color >> 19 & 31));
  return color;
}

static u32 get_pixel(u32 dc, u32 x, u32 y) {
  u32 pixel = load(get_pixel_address(dc, x, y), 2);
  return pixel >> 11 << 3 | (pixel >> 5 & 63) << 10 | (pixel & 31) << 19;
}

static u32 fill_rect(u32 dc, const Rect *rect, u32 brush) {
  for (u32 y = rect->top; y < rect->bottom; y++)
    for (u32 x = rect->left; x < rect->right; x++) set_pixel(dc, x, y, brush - BRUSH);
  return 1;
}

static u32 bit_blt(const u32 *a) {
  acquire_mutex();
  copy_pixels((Surface *)a[0], &(Rect){a[1], a[2], a[1] + a[3], a[2] + a[4]}, (Surface *)a[5], a[6], a[7]);
  release_mutex();
  return a[8] == SRCCOPY;
}

// The host moves the bytes afterwards.
static u32 prepare_file_io(u32 address, u32 bytes, int write) {
#ifndef NO_FILE_BARRIER
  acquire_mutex();
  run_barrier(address, address + bytes, write);
  release_mutex();
#endif
  return 1;
}

u32 call_win32(u32 index, const u32 *a) {
  switch (index) {
    case GetProcAddress: return resolve_import(to_linear(a[1]));
    case VirtualAlloc: return allocate_virtual(a[0], a[1], a[2]);
    case CreateThread: return host_create_thread(0, 0, 0, 0, 0, 0);
    case CreateEventA: return host_create_event(0, 0, 0, 0);
    case SetEvent: return host_set_event(a[0]);
    case WaitForSingleObject: return host_wait_single(a[0], a[1]);
    case ReadFile: case WriteFile: return prepare_file_io(a[1], a[2], index == ReadFile);
    case FillRect: return fill_rect(a[0], to_linear(a[1]), a[2]);
    case GetPixel: return get_pixel(a[0], a[1], a[2]);
    case SetPixel: return set_pixel(a[0], a[1], a[2], a[3]);
    case BitBlt: return bit_blt(a);
    case CreateSolidBrush: return BRUSH + a[0];
    case DirectDrawCreateEx: return create_directdraw(a);
    default: return 1;
  }
}
