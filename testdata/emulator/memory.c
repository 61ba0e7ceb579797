// Guest memory and the loader. Nothing is ever freed.
#include "emulator.h"

enum {
  IMAGE_BASE = 0x400000, HEAP_BASE = 0x500000, LOW_BYTES = 96 << 20,
  VIRTUAL_BASE = 0x20000000, VIRTUAL_BYTES = 16 << 20,
  DIB_BASE = 0x50000000, DIB_BYTES = 64 << 20,
  MEM_RESERVE = 0x2000,
};

// Fixed linear addresses, above the data, since wasm-ld would fill zeros into static arrays at start-up.
#define LOW ((u8 *)(32 << 20))
#define VIRTUAL (LOW + LOW_BYTES)
#define DIB (VIRTUAL + VIRTUAL_BYTES)

static u8 staging[PAGE];
static _Atomic u32 heap_used, dib_used, virtual_used;

// Returns base plus the offset of the allocation, or 0.
static u32 allocate(_Atomic u32 *used, u32 base, u32 capacity, u32 bytes, u32 alignment) {
  bytes = (bytes + alignment - 1) & -alignment;
  u32 offset = __c11_atomic_fetch_add(used, bytes, __ATOMIC_SEQ_CST);
  return offset + bytes <= capacity ? base + offset : 0;
}

u32 EXPORT(guest_alloc)(u32 bytes) { return allocate(&heap_used, HEAP_BASE, LOW_BYTES - HEAP_BASE, bytes, 16); }
u32 EXPORT(guest_free)(u32 address) { return 1; }
u32 EXPORT(test_dib_alloc)(u32 bytes) { return allocate(&dib_used, DIB_BASE, DIB_BYTES, bytes, PAGE); }
void EXPORT(test_dib_free)(u32 address) {}

u32 allocate_virtual(u32 address, u32 bytes, u32 type) {
  return type & MEM_RESERVE ? allocate(&virtual_used, VIRTUAL_BASE, VIRTUAL_BYTES, bytes, PAGE) : address;
}

int is_dib(u32 address) { return address - DIB_BASE < DIB_BYTES; }

void HOST(unhandled_exception)(u32 code, u32, u32, u32);

// The pages of VirtualAlloc are in reverse order.
void *to_linear(u32 address) {
  if (address >= IMAGE_BASE && address < LOW_BYTES) return LOW + address;
  if (is_dib(address)) return DIB + (address - DIB_BASE);
  if (address - VIRTUAL_BASE < VIRTUAL_BYTES) return VIRTUAL + ((address - VIRTUAL_BASE) ^ (VIRTUAL_BYTES - PAGE));
  host_unhandled_exception(0xC0000005, 0, 0, 0);
  __builtin_trap();
}

static void run_locked_barrier(u32 start, u32 end, int write) {
  if (!is_dib(start)) return;
  acquire_mutex();
  run_barrier(start, end, write);
  release_mutex();
}

// The result is valid for reading up to the end of the page.
void *EXPORT(guest_to_wasm)(u32 address) {
  run_locked_barrier(address, (address | (PAGE - 1)) + 1, 0);
  return to_linear(address);
}

void EXPORT(page_watch_write)(u8 *linear, u32 bytes) {
  if ((u32)(linear - DIB) < DIB_BYTES) run_locked_barrier(DIB_BASE + (linear - DIB), DIB_BASE + (linear - DIB) + bytes, 1);
}

void EXPORT(invalidate_code_range)(u32 address, u32 bytes) {}

u64 load(u32 address, u32 bytes) {
  u64 value = 0;
  run_locked_barrier(address, address + bytes, 0);
  for (u32 i = 0; i < bytes; i++) value |= (u64) * (u8 *)to_linear(address + i) << 8 * i;
  return value;
}

void store(u32 address, u32 bytes, u64 value) {
  run_locked_barrier(address, address + bytes, 1);
  for (u32 i = 0; i < bytes; i++) *(u8 *)to_linear(address + i) = value >> 8 * i;
}

u8 *EXPORT(get_staging)(void) { return staging; }

// The offsets are those of the PE format's headers. Returns the entry point, or -1.
int EXPORT(load_pe)(u32 bytes) {
  const u8 *header = staging + *(u32 *)(staging + 0x3C), *optional = header + 24;
  if (*(u16 *)staging != 0x5A4D || *(u32 *)header != 0x4550 || *(u32 *)(optional + 28) != IMAGE_BASE) return -1;
  const u32 *section = (u32 *)(optional + *(u16 *)(header + 20));
  for (u32 remaining = *(u16 *)(header + 6); remaining; remaining--, section += 10) {
    if (section[5] + section[4] > bytes) return -1;
    __builtin_memcpy(to_linear(IMAGE_BASE + section[3]), staging + section[5], section[4]);
  }
  for (const u32 *library = to_linear(IMAGE_BASE + *(u32 *)(optional + 104)); library[3]; library += 5)
    for (u32 *entry = to_linear(IMAGE_BASE + library[4]); *entry; entry++)
      if (!(*entry = resolve_import(to_linear(IMAGE_BASE + *entry + 2)))) return -1;
  return IMAGE_BASE + *(u32 *)(optional + 16);
}
