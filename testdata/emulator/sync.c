// Surface synchronisation. One mutex guards every surface, and every transfer is of a whole one.
#include "emulator.h"

static _Atomic int mutex;
static Surface *surfaces;
static int is_lazy;

void EXPORT(d3dim_lazy_enable)(int on) { is_lazy = on; }

void acquire_mutex(void) {
  while (__c11_atomic_exchange(&mutex, 1, __ATOMIC_SEQ_CST)) __builtin_wasm_memory_atomic_wait32((int *)&mutex, 1, 100000);
}

void release_mutex(void) { mutex = 0; }

void add_surface(Surface *surface) {
  surface->next = surfaces;
  surfaces = surface;
}

void detach_backing(Surface *surface) {
  if (surface->backing.state == PENDING) read_back(surface);
  if (surface->backing.target) release_target(surface->backing.target);
  surface->backing = (Backing){0};
}

void remove_surface(Surface *surface) {
  detach_backing(surface);
  Surface **link = &surfaces;
  while (*link != surface) link = &(*link)->next;
  *link = surface->next;
}

static void synchronize_surface(Surface *surface, u32 start, u32 end, int write) {
  if (start >= get_end(surface) || surface->backing.bits >= end || start == end) return;
  if (surface->backing.state == PENDING) {
    read_back(surface);
    surface->backing.state = CLEAN;
  }
  if (write) surface->backing.state = DIRTY;
}

void synchronize(u32 start, u32 end, int write, const Surface *except) {
  for (Surface *s = surfaces; s; s = s->next)
    if (s != except) synchronize_surface(s, start, end, write);
}

// The barrier of a CPU access. An eager read has none.
void run_barrier(u32 start, u32 end, int write) {
  if (!is_lazy && !write) return;
#ifdef DISARM_AT_UNLOCK
  for (Surface *s = surfaces; s && !write; s = s->next)
    if (s->is_locked || s->has_dc) synchronize(start > s->backing.bits ? start : s->backing.bits, end < get_end(s) ? end : get_end(s), 0, 0);
  if (!write) return;
#endif
  synchronize(start, end, write, 0);
}

// At Lock and GetDC.
void expose(Surface *surface) {
  int defers = is_lazy;
#ifdef DEFER_ON_PAGE_ONLY
  defers = defers && surface->backing.bits % PAGE == 0;
#endif
  if (!defers) synchronize(surface->backing.bits, get_end(surface), 0, 0);
}

void make_resident(Surface *surface, int write) {
  Backing *backing = &surface->backing;
  synchronize(backing->bits, get_end(surface), write, surface);
#ifdef NO_TEXTURE_UPLOAD
  if (backing->target && !write) return;
#endif
  if (!backing->target) backing->target = create_target(surface->width, surface->height);
  if (backing->state == DIRTY) {
    upload(surface);
    backing->state = CLEAN;
  }
  if (write) backing->state = PENDING;
}
