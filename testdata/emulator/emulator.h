// A small Windows emulator for testing the DirectDraw driver and the built-in binding. It has the
// exports, imports and GPU stream that the binding uses, and none of wine-assembly's code.
//
// With no option it is right, and defers every Lock. The options change its synchronisation:
//   DEFER_ON_PAGE_ONLY   a surface that does not start on a page boundary is read back at Lock
//   DISARM_AT_UNLOCK     a read has a barrier only while its surface is locked or its DC is out
//   NO_FILE_BARRIER      ReadFile and WriteFile have no barrier
//   NO_TEXTURE_UPLOAD    a texture is uploaded only once
#pragma once

typedef unsigned char u8;
typedef unsigned short u16;
typedef unsigned int u32;
typedef unsigned long long u64;

#define EXPORT(name) __attribute__((export_name(#name))) name
#define HOST(name) __attribute__((import_module("host"), import_name(#name))) host_##name
#define COUNT(array) (sizeof(array) / sizeof *(array))

enum { PAGE = 4096, THUNK_BASE = 0x300000, THUNKS_PER_CLASS = 64 };

// A thunk's address is THUNK_BASE + 4 * (class * THUNKS_PER_CLASS + index).
typedef enum { CLASS_WIN32, CLASS_DIRECTDRAW, CLASS_SURFACE, CLASS_DIRECT3D, CLASS_DEVICE, CLASS_COUNT } Class;
static inline u32 get_thunk(Class class, u32 index) { return THUNK_BASE + 4 * (class * THUNKS_PER_CLASS + index); }

typedef struct { u32 left, top, right, bottom; } Rect;

// Which side has a surface's newest pixels.
typedef enum { DIRTY, CLEAN, PENDING } State;

typedef struct {
  u32 bits, target;
  State state;
} Backing;

typedef struct Surface {
  struct Surface *next, *back;
  Backing backing;
  u32 object, width, height, pitch, caps, references, color_key, is_locked, has_dc;
  Rect locked_rect;
} Surface;

// memory.c
u32 guest_alloc(u32 bytes);
u32 test_dib_alloc(u32 bytes);
u32 allocate_virtual(u32 address, u32 bytes, u32 type);
int is_dib(u32 address);
void *to_linear(u32 address);
u64 load(u32 address, u32 bytes);
void store(u32 address, u32 bytes, u64 value);

// sync.c. The caller of each function after release_mutex holds the mutex.
void acquire_mutex(void);
void release_mutex(void);
void add_surface(Surface *surface);
void remove_surface(Surface *surface);
void detach_backing(Surface *surface);
void synchronize(u32 start, u32 end, int write, const Surface *except);
void run_barrier(u32 start, u32 end, int write);
void expose(Surface *surface);
void make_resident(Surface *surface, int write);
static inline u32 get_end(const Surface *s) { return s->backing.bits + (s->height - 1) * s->pitch + 2 * s->width; }

// stream.c. The caller holds the mutex.
typedef struct { float x, y, z, rhw; u32 diffuse, specular; float u, v; } Vertex;
u32 create_target(u32 width, u32 height);
void release_target(u32 target);
void upload(const Surface *surface);
void read_back(const Surface *surface);
void draw_strip(u32 target, u32 texture, const Rect *viewport, const Vertex strip[4]);
void present_target(u32 target, const Rect *source, const Rect *destination);

// win32.c and directdraw.c. Each returns EAX.
u32 resolve_import(const char *name);
u32 call_win32(u32 index, const u32 *arguments);
u32 call_method(Class class, u32 index, const u32 *arguments);
u32 create_directdraw(const u32 *arguments);
void copy_pixels(const Surface *to, const Rect *rect, const Surface *from, u32 x, u32 y);

void HOST(crash_unimplemented)(u32 name, u32, u32, u32);
static inline u32 report_unimplemented(void) {
  host_crash_unimplemented(0, 0, 0, 0);
  __builtin_trap();
}
