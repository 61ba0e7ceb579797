// Threads and the x86 interpreter, which has only the instructions of lazysync's loops.
// The micro-op tier is a counter that starts once a loop is hot. The folded tier never runs.
#include "emulator.h"

enum { EAX, ECX, EDX, EBX, ESP, EBP, ESI, EDI };
enum { MAX_THREADS = 64, STACK_BYTES = 16384, HOT_BRANCH_COUNT = 300 };

typedef struct {
  u32 registers[8], eip, is_zero, allows_uop, uop_entries, heat[1024];
  double st0;
} Cpu;

static Cpu cpus[MAX_THREADS];
static _Alignas(16) u8 stacks[MAX_THREADS][STACK_BYTES];

// A wasm global, of which each thread's instance has its own.
static u32 __attribute__((address_space(1))) thread_index;
#define cpu (cpus[thread_index])
#define REGISTER(name) cpu.registers[name]

// It has no stack frame, since the instance starts with the main thread's stack.
void EXPORT(init_thread)(u32 index, u32 image_base, u32 code_start, u32 code_end, u32 thunk_base, u32 thunk_end, u32 thunk_count, u32 resources) {
  if (index == 0 || index >= MAX_THREADS || thunk_base != THUNK_BASE) __builtin_trap();
  thread_index = index;
  __asm__ volatile(".globaltype __stack_pointer, i32\nlocal.get %0\nglobal.set __stack_pointer" : : "r"(stacks[index] + STACK_BYTES));
}

void EXPORT(thread_retire_storage)(u32 tib) {}
u32 EXPORT(get_thunk_base)(void) { return THUNK_BASE; }
u32 EXPORT(get_thunk_end)(void) { return get_thunk(CLASS_COUNT, 0); }
u32 EXPORT(get_num_thunks)(void) { return CLASS_COUNT * THUNKS_PER_CLASS; }
void EXPORT(set_api_log)(int on) {}
u32 EXPORT(get_yield_reason)(void) { return 0; }
u32 EXPORT(get_eip)(void) { return cpu.eip; }
u32 EXPORT(get_eax)(void) { return REGISTER(EAX); }
void EXPORT(set_eip)(u32 value) { cpu.eip = value; }
void EXPORT(set_eax)(u32 value) { REGISTER(EAX) = value; }
void EXPORT(set_ecx)(u32 value) { REGISTER(ECX) = value; }
void EXPORT(set_esp)(u32 value) { REGISTER(ESP) = value; }
void EXPORT(set_esi)(u32 value) { REGISTER(ESI) = value; }
void EXPORT(set_edi)(u32 value) { REGISTER(EDI) = value; }
void EXPORT(set_uop)(int on) { cpu.allows_uop = on; }
u32 EXPORT(uop_stats)(u32 index) { return index == 4 ? cpu.uop_entries : 0; }
void EXPORT(set_tree_fold)(int on) {}
u32 EXPORT(get_tree_fold_runs)(void) { return 0; }

static u32 fetch(u32 bytes) {
  cpu.eip += bytes;
  return load(cpu.eip - bytes, bytes);
}

typedef union { float f32; double f64; u64 bits; } Float;

double HOST(math_pow2)(double exponent);

static double load_float(u32 address, u32 bytes) {
  Float value = {.bits = load(address, bytes == 4 ? 4 : 8)};
  if (bytes != 10) return bytes == 4 ? value.f32 : value.f64;
  u32 high = load(address + 8, 2);
  double magnitude = value.bits * 0x1p-63 * host_math_pow2((int)(high & 0x7FFF) - 16383);
  return high >> 15 ? -magnitude : magnitude;
}

static void store_float(u32 address, u32 bytes, double number) {
  if (bytes == 4) return store(address, 4, (Float){.f32 = number}.bits);
  u64 bits = (Float){.f64 = number}.bits, mantissa = bits << 12 >> 1;
  if (bytes == 8) return store(address, 8, bits);
  u32 exponent = bits >> 52 & 0x7FF;
  if (exponent) mantissa |= 1ull << 63;
  else if (mantissa) {
    exponent = 1 - __builtin_clzll(mantissa);
    mantissa <<= __builtin_clzll(mantissa);
  }
  store(address, 8, mantissa);
  store(address + 8, 2, bits >> 63 << 15 | (mantissa ? exponent + 16383 - 1023 : 0));
}

static void repeat_string(u32 opcode, u32 size) {
  int is_copy = opcode < 0xAA;
  if (opcode % 2 == 0) size = 1;
  for (; REGISTER(ECX); REGISTER(ECX)--, REGISTER(EDI) += size, REGISTER(ESI) += is_copy * size)
    store(REGISTER(EDI), size, is_copy ? load(REGISTER(ESI), size) : REGISTER(EAX));
}

static void branch(u32 target) {
  u32 *heat = &cpu.heat[target % COUNT(cpu.heat)];
  if (cpu.allows_uop && ++*heat > HOT_BRANCH_COUNT) cpu.uop_entries++;
  if (!cpu.is_zero) cpu.eip = target;
}

static void execute_instruction(void) {
  u32 size = 4, opcode = fetch(1);
  if (opcode == 0x66) size = 2, opcode = fetch(1);
  if (opcode == 0x0F) opcode = 0xF00 | fetch(1);
  if (opcode == 0xC3) {
    cpu.eip = load(REGISTER(ESP), 4);
    return;
  }
  if (opcode == 0x49) {
    cpu.is_zero = --REGISTER(ECX) == 0;
    return;
  }
  u32 modrm = fetch(1), field = modrm >> 3 & 7, *reg = &REGISTER(field), *rm = &REGISTER(modrm & 7);
  switch (opcode) {
    case 0x01: *rm += *reg; break;
    case 0x75: branch(cpu.eip + (signed char)modrm); break;
    case 0x81: *rm += fetch(4); break;
    case 0x83: *rm &= fetch(1); break;
    case 0x88: store(*rm, 1, *reg); break;
    case 0x89: modrm >= 0xC0 ? (void)(*rm = *reg) : store(*rm, size, *reg); break;
    case 0x8B: *reg = load(*rm, 4); break;
    case 0xC1: *rm = field ? *rm >> fetch(1) : __builtin_rotateleft32(*rm, fetch(1)); break;
    case 0xD9: case 0xDB: case 0xDD:
      size = opcode == 0xD9 ? 4 : opcode == 0xDD ? 8 : 10;
      field % 4 == 3 ? store_float(*rm, size, cpu.st0) : (void)(cpu.st0 = load_float(*rm, size));
      break;
    case 0xF3: repeat_string(modrm, size); break;
    case 0xFB6: case 0xFB7: *reg = load(*rm, opcode - 0xFB5); break;
    default: report_unimplemented();
  }
}

// It returns early after a thousandth of the blocks, so that long loops make the binding resume it.
void EXPORT(run)(u32 blocks) {
  for (blocks /= 1000; blocks && cpu.eip; blocks--) {
    u32 thunk = (cpu.eip - THUNK_BASE) / 4, class = thunk / THUNKS_PER_CLASS, index = thunk % THUNKS_PER_CLASS;
    if (class >= CLASS_COUNT) {
      execute_instruction();
      continue;
    }
    const u32 *stack = to_linear(REGISTER(ESP));
    REGISTER(EAX) = class == CLASS_WIN32 ? call_win32(index, stack + 1) : call_method(class, index, stack + 1);
    cpu.eip = stack[0];
  }
}
