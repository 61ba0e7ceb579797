// A small emulator runtime with its own names, memory layout and surface synchronisation.
//
// One lock guards all surfaces. Two counts for each guest page let most accesses skip that lock.

typedef unsigned char u8;
typedef unsigned int u32;

#define API(name) __attribute__((export_name(#name))) name
#define HOST(name) __attribute__((import_module("host"), import_name(#name))) host_##name

typedef struct { u32 left, top, right, bottom; } Rect;
typedef struct { u32 done; } Thread;

u32 HOST(texture_new)(u32 height, u32 width);
void HOST(texture_write)(u32 texture, const u8 *pixels, u32 pitch, u32 width, u32 height);
// Returns nonzero on success.
int HOST(texture_read)(u32 texture, u8 *pixels, u32 pitch, u32 width, u32 height);
void HOST(quad)(u32 texture, u32 sampled, u32 seed, const Rect *rect);
void HOST(show)(u32 texture);
// The new thread's stack ends where its record begins.
void HOST(thread_start)(Thread *thread);
u32 HOST(event_new)(void);
void HOST(event_set)(u32 event);
void HOST(event_wait)(u32 event);

enum { PAGE = 4096, PAGES = 1 << 17, GUEST_BASE = 0x10000000, STACK_BYTES = 16384 };
enum { DD_OK, DD_BAD_RECT, DD_BUSY, DD_NOT_LOCKED, DD_LOST };

// DIRTY: memory is newer than the texture. PENDING: the texture is newer than memory.
typedef enum { DIRTY, CLEAN, PENDING } State;

typedef struct Surface {
  struct Surface *next;
  u32 start, end, width, height, pitch, texture, locked;
  State state;
} Surface;

typedef struct {
  u8 *linear;
  _Atomic u32 pending;  // Surfaces on this page that need a readback before a read.
  _Atomic u32 watched;  // Surfaces on this page that a write must mark dirty.
} Page;

extern u8 __heap_base;
static _Atomic u32 heap_used, pages_used, lock_count;
static Page pages[PAGES];
static Surface *surfaces;
static u32 lock_event;
static int defer_readback;

static u32 fetch_add(_Atomic u32 *word, u32 amount) {
  return __c11_atomic_fetch_add(word, amount, __ATOMIC_SEQ_CST);
}

static void acquire_lock(void) {
  if (lock_count++ > 0) host_event_wait(lock_event);
}

static void release_lock(void) {
  if (--lock_count > 0) host_event_set(lock_event);
}

// Returns zeroed linear memory, which is never freed.
void *API(Heap_Alloc)(u32 bytes) {
  bytes = (bytes + 15) & -16;
  u32 end = (u32)&__heap_base + fetch_add(&heap_used, bytes) + bytes;
  if (end > __builtin_wasm_memory_size(0) * 65536) __builtin_trap();
  return (void *)(end - bytes);
}

void API(Emu_Boot)(int eager) {
  defer_readback = !eager;
  lock_event = host_event_new();
}

static Page *get_page(u32 address) {
  u32 index = (address - GUEST_BASE) / PAGE;
  if (index >= PAGES) __builtin_trap();
  return &pages[index];
}

static u8 *to_linear(u32 address) { return get_page(address)->linear + address % PAGE; }

u32 API(Mem_Commit)(u32 bytes, int scattered) {
  u32 count = (bytes + PAGE - 1) / PAGE;
  u32 address = GUEST_BASE + fetch_add(&pages_used, count) * PAGE;
  u8 *block = Heap_Alloc(count * PAGE);
  for (u32 i = 0; i < count; i++)
    get_page(address + i * PAGE)->linear = block + (scattered ? count - 1 - i : i) * PAGE;
  return address;
}

static void set_state(Surface *s, State state) {
  int pending = (state == PENDING) - (s->state == PENDING);
  int watched = (state != DIRTY) - (s->state != DIRTY);
  if (state == s->state) return;
  s->state = state;
  for (Page *p = get_page(s->start), *last = get_page(s->end - 1); p <= last; p++) {
    p->pending += pending;
    p->watched += watched;
  }
}

// Synchronises [start, end) with every surface other than except. The caller holds the lock.
static int sync_range(u32 start, u32 end, int write, const Surface *except) {
  for (Surface *s = surfaces; s; s = s->next) {
    if (s == except || start >= s->end || s->start >= end) continue;
    if (s->state == PENDING) {
      if (!host_texture_read(s->texture, to_linear(s->start), s->pitch, s->width, s->height)) return 0;
      set_state(s, CLEAN);
    }
    if (write) set_state(s, DIRTY);
  }
  return 1;
}

// The barrier for every CPU access. The range must be within one page.
u8 *API(Mem_Translate)(u32 address, u32 bytes, int write) {
  Page *page = get_page(address);
  if (write ? page->watched : page->pending) {
    acquire_lock();
    int synced = sync_range(address, address + bytes, write, 0);
    release_lock();
    if (!synced) __builtin_trap();
  }
  return to_linear(address);
}

// Accesses one byte at a time, because an operand may cross into a non-contiguous page.
static u32 load(u32 address, u32 bytes) {
  u32 value = 0;
  for (u32 i = 0; i < bytes; i++) value |= (u32)*Mem_Translate(address + i, 1, 0) << 8 * i;
  return value;
}

static void store(u32 address, u32 bytes, u32 value) {
  for (u32 i = 0; i < bytes; i++) *Mem_Translate(address + i, 1, 1) = value >> 8 * i;
}

u32 API(Mem_Read8)(u32 address) { return load(address, 1); }
u32 API(Mem_Read16)(u32 address) { return load(address, 2); }
u32 API(Mem_Read32)(u32 address) { return load(address, 4); }
void API(Mem_Write8)(u32 value, u32 address) { store(address, 1, value); }
void API(Mem_Write16)(u32 value, u32 address) { store(address, 2, value); }
void API(Mem_Write32)(u32 value, u32 address) { store(address, 4, value); }

Surface *API(DDraw_CreateSurface)(u32 width, u32 height, u32 pitch, u32 bits) {
  Surface *s = Heap_Alloc(sizeof *s);
  s->start = bits;
  s->end = bits + (height - 1) * pitch + 2 * width;
  s->width = width;
  s->height = height;
  s->pitch = pitch;
  s->texture = host_texture_new(height, width);
  acquire_lock();
  s->next = surfaces;
  surfaces = s;
  release_lock();
  return s;
}

// Returns the guest address of the rectangle's corner, or a negated DD_ code.
int API(DDraw_Lock)(Surface *s, u32 left, u32 right, u32 top, u32 bottom) {
  if (left > right || right > s->width || top > bottom || bottom > s->height) return -DD_BAD_RECT;
  int result = s->start + top * s->pitch + 2 * left;
  acquire_lock();
  if (s->locked) result = -DD_BUSY;
  else if (!defer_readback && !sync_range(s->start, s->end, 0, 0)) result = -DD_LOST;
  else s->locked = 1;
  release_lock();
  return result;
}

int API(DDraw_Unlock)(Surface *s) {
  acquire_lock();
  int result = s->locked ? DD_OK : -DD_NOT_LOCKED;
  s->locked = 0;
  release_lock();
  return result;
}

// Brings a surface's texture up to date. The caller holds the lock.
static int make_resident(Surface *s, int write) {
  if (!sync_range(s->start, s->end, write, s)) return 0;
  if (s->state == DIRTY) {
    set_state(s, CLEAN);
    host_texture_write(s->texture, to_linear(s->start), s->pitch, s->width, s->height);
  }
  if (write) set_state(s, PENDING);
  return 1;
}

int API(D3D_DrawQuad)(Surface *s, Surface *sampled, u32 seed, u32 left, u32 top, u32 right, u32 bottom) {
  Rect rect = {left, top, right, bottom};
  acquire_lock();
  int ready = (!sampled || make_resident(sampled, 0)) && make_resident(s, 1);
  if (ready) host_quad(s->texture, sampled ? sampled->texture : 0, seed, &rect);
  release_lock();
  return ready ? DD_OK : -DD_LOST;
}

int API(DDraw_Present)(Surface *s) {
  acquire_lock();
  int ready = make_resident(s, 0);
  if (ready) host_show(s->texture);
  release_lock();
  return ready ? DD_OK : -DD_LOST;
}

Thread *API(Kernel_CreateThread)(void) {
  Thread *thread = (Thread *)((u8 *)Heap_Alloc(STACK_BYTES + sizeof *thread) + STACK_BYTES);
  thread->done = host_event_new();
  host_thread_start(thread);
  return thread;
}

void API(Kernel_ExitThread)(Thread *thread) { host_event_set(thread->done); }
void API(Kernel_JoinThread)(Thread *thread) { host_event_wait(thread->done); }
u32 API(Kernel_CreateEvent)(void) { return host_event_new(); }
void API(Kernel_SetEvent)(u32 event) { host_event_set(event); }
void API(Kernel_WaitEvent)(u32 event) { host_event_wait(event); }
