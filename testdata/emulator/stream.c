// The producer of the GPU stream. The ring is small, so that it wraps within every case.
#include "emulator.h"

enum { RING_BYTES = 1024, ARENA_BYTES = 4 << 20, BAND_PIXELS = 524288 };
enum { WRAP, CREATE, UPLOAD, RELEASE, TARGETS = 10, RASTER = 12, BIND, DRAW_UP = 21, READBACK = 31, PRESENT };
enum { RENDER_TARGET = 5, TRIANGLE_LIST = 4, COMPARE_ALWAYS = 8 };

static u32 ring[RING_BYTES / 4];
static struct {
  u32 magic, version, ring_size, arena_size, write_position, read_position, submitted, done;
  u32 arena_head, arena_tail, error_sequence, error_code;
  u32 *ring_data;
  u8 *arena_data;
  u32 api, counter, slots[1];
} stream = {.version = 2, .ring_size = RING_BYTES, .arena_size = ARENA_BYTES, .ring_data = ring, .arena_data = (u8 *)(16 << 20)};

int HOST(gpu_stream_kick)(void *stream, u32 mode);
u32 EXPORT(d3dim_gps_stat)(u32 index) { return stream.counter; }

// Publishes a record, which the next kick executes.
static void write_record(u32 operation, const u32 *payload, u32 words) {
  u32 length = 12 + 4 * words, room = RING_BYTES - stream.write_position % RING_BYTES;
  if (length > room) {
    ring[stream.write_position % RING_BYTES / 4] = WRAP;
    stream.write_position += room;
  }
  u32 *record = &ring[stream.write_position % RING_BYTES / 4];
  record[0] = operation;
  record[1] = length;
  record[2] = ++stream.counter;
  __builtin_memcpy(record + 3, payload, 4 * words);
  stream.write_position += (length + 7) & -8;
}
#define RECORD(operation, ...) write_record(operation, (u32[]){__VA_ARGS__}, sizeof((u32[]){__VA_ARGS__}) / 4)

// Traps unless the consumer has executed every record, and returned the arena.
static void kick(void) {
  if (!host_gpu_stream_kick(&stream, 1) || stream.done != stream.counter || stream.read_position != stream.write_position ||
      stream.arena_tail != stream.arena_head)
    __builtin_trap();
}

// Returns the position of contiguous bytes.
static u32 allocate_arena(u32 bytes) {
  u32 room = ARENA_BYTES - stream.arena_head % ARENA_BYTES;
  if (bytes > room) stream.arena_head += room;
  stream.arena_head += bytes;
  return stream.arena_head - bytes;
}

static void *get_arena(u32 position) { return stream.arena_data + position % ARENA_BYTES; }

u32 create_target(u32 width, u32 height) {
  static u32 last_id;
  RECORD(CREATE, ++last_id, RENDER_TARGET, width, height);
  kick();
  return last_id;
}

void release_target(u32 target) {
  RECORD(RELEASE, target);
  kick();
}

static u32 count_band_rows(const Surface *s, u32 top) {
  u32 rows = BAND_PIXELS / s->width;
  return rows < s->height - top ? rows : s->height - top;
}

static u16 *get_row(const Surface *s, u32 y) { return to_linear(s->backing.bits + y * s->pitch); }

void upload(const Surface *s) {
  for (u32 top = 0, rows; (rows = count_band_rows(s, top)); top += rows) {
    u32 bytes = 4 * s->width * rows, position = allocate_arena(bytes), *rgba = get_arena(position);
    for (u32 y = top; y < top + rows; y++)
      for (const u16 *pixel = get_row(s, y), *end = pixel + s->width; pixel < end; pixel++)
        *rgba++ = *pixel >> 11 << 3 | (*pixel >> 5 & 63) << 10 | (*pixel & 31) << 19 | 0xFF000000;
    RECORD(UPLOAD, s->backing.target, 0, 0, top, s->width, rows, 4 * s->width, position, bytes);
    kick();
  }
}

void read_back(const Surface *s) {
  for (u32 top = 0, rows; (rows = count_band_rows(s, top)); top += rows) {
    u32 position = allocate_arena(4 * s->width * rows), *rgba = get_arena(position);
    RECORD(READBACK, s->backing.target, 0, top, s->width, rows, 0, position, 4 * s->width, 0);
    kick();
    if (stream.slots[0] != stream.counter) __builtin_trap();
    for (u32 y = top; y < top + rows; y++)
      for (u16 *pixel = get_row(s, y), *end = pixel + s->width; pixel < end; pixel++, rgba++)
        *pixel = (*rgba >> 3 & 31) << 11 | (*rgba >> 10 & 63) << 5 | (*rgba >> 19 & 31);
  }
}

void draw_strip(u32 target, u32 texture, const Rect *viewport, const Vertex strip[4]) {
  static const u8 corners[] = {0, 1, 2, 2, 1, 3};
  u32 position = allocate_arena(COUNT(corners) * sizeof *strip);
  for (u32 i = 0; i < COUNT(corners); i++) ((Vertex *)get_arena(position))[i] = strip[corners[i]];
  RECORD(TARGETS, target);
  RECORD(RASTER, 0, 0, COMPARE_ALWAYS << 8, 0, 0, 0, 0, viewport->left, viewport->top, viewport->right, viewport->bottom);
  RECORD(BIND, 1, 0, texture);
  RECORD(DRAW_UP, TRIANGLE_LIST, 0, 0, 0, 0, position, sizeof *strip, 0, 0, COUNT(corners));
  kick();
}

void present_target(u32 target, const Rect *source, const Rect *destination) {
  RECORD(PRESENT, target, 0, source->left, source->top, source->right - source->left, source->bottom - source->top,
         0, destination->left, destination->top);
  kick();
}
