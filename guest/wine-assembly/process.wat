;; The binding for wine-assembly boots the emulator with a minimal executable, as the native host does, and calls only
;; exports of an unmodified build. The binding holds no synchronisation state. This file has start-up, threads and the
;; calls into guest code.

(import "host" "memory" (memory 1 65536 shared))

(import "runtime" "get_staging" (func $get_staging (result i32)))
(import "runtime" "load_pe" (func $load_pe (param $bytes i32) (result i32)))
(import "runtime" "init_dx_com_thunks" (func $init_dx_com_thunks))
(import "runtime" "init_thread" (func $init_thread (param i32 i32 i32 i32 i32 i32 i32 i32)))
(import "runtime" "thread_retire_storage" (func $thread_retire_storage (param $tib i32)))
(import "runtime" "get_thunk_base" (func $get_thunk_base (result i32)))
(import "runtime" "get_thunk_end" (func $get_thunk_end (result i32)))
(import "runtime" "get_num_thunks" (func $get_num_thunks (result i32)))
(import "runtime" "set_api_log" (func $set_api_log (param $on i32)))
(import "runtime" "d3dim_lazy_enable" (func $d3dim_lazy_enable (param $on i32)))
(import "runtime" "set_flip_vsync" (func $set_flip_vsync (param $on i32)))
(import "runtime" "run" (func $run (param $blocks i32)))
(import "runtime" "get_yield_reason" (func $get_yield_reason (result i32)))
(import "runtime" "get_eip" (func $get_eip (result i32)))
(import "runtime" "get_eax" (func $get_eax (result i32)))
(import "runtime" "set_eip" (func $set_eip (param i32)))
(import "runtime" "set_esp" (func $set_esp (param i32)))
;; Imported only as a link check. A build without this export draws through host JavaScript instead of the GPU stream.
(import "runtime" "d3dim_gps_stat" (func (param i32) (result i32)))

(import "lazysync" "poll" (func $poll))
(import "lazysync" "fail" (func $fail (param i32 i32 i32)))
(import "lazysync" "unsupported" (func $unsupported (param i32 i32 i32)))
(import "lazysync" "scratch_load" (func $scratch_load (param i32) (result i32)))
(import "lazysync" "scratch_store" (func $scratch_store (param i32 i32)))

;; Unlock invalidates the pointer, not all invalid calls are rejected, GPU targets are keyed by their start address,
;; and SetSurfaceDesc cannot resize a surface. Readbacks are split into chunks of 2 MiB of RGBA8.
(@custom "lazysync.json"
  "{\"version\": 1, \"kept_pointers\": false, \"api_errors\": false, \"overlap\": \"exact\", \"resize\": false,"
  " \"max_side\": 2048, \"max_readback_pixels\": 524288,"
  " \"stub_imports\": [\"host.math_log2=Math.log2\", \"host.math_pow=Math.pow\", \"host.*=0\"]}")

;; Scratch word 0 holds the linear address of the shared state, which is in the contiguous DIB arena. The arrays after
;; the record hold each thread's stack address, and the GPU resources.
(@record STATE POLICY DIB_BIAS THUNK_BASE THUNK_END THUNK_COUNT VIRTUAL_ALLOC VIRTUAL_FREE
  COLOR_TARGET TEXTURE CLIP_LEFT CLIP_TOP CLIP_RIGHT CLIP_BOTTOM HIGHEST_TARGET
  SHOWN_TARGET SHOWN_X SHOWN_Y SHOWN_BITS SHOWN_PITCH SCREEN_TARGET)
(@const STATE_STACKS 0x100)
(@const STATE_BUFFER 0x200)
(@const STATE_RESOURCES 0x1000)
(@const STATE_SIZE 0xD000)

(global $state (mut i32) (i32.const 0))
(@define (@get_state $field) (i32.load (i32.add (global.get $state) (i32.const $field))))
(@define (@set_state $field $value) (i32.store (i32.add (global.get $state) (i32.const $field)) $value))

;; Ends the case through $report, which is $fail or $unsupported.
(@define (@stop_case $report $message $length $value)
  (memory.init $message (i32.add (global.get $state) (i32.const STATE_BUFFER)) (i32.const 0) (i32.const $length))
  (call $report (i32.add (global.get $state) (i32.const STATE_BUFFER)) (i32.const $length) $value)
  (unreachable))

;; The executable is its headers and one section, which imports LoadLibraryA and GetProcAddress.
(@const IMAGE_BASE 0x400000)
(@const IMAGE_SIZE 0x2000)
(@const SECTION_ADDRESS 0x1000)
(@const SECTION_OFFSET 0x200)
(@const FILE_BYTES 0x400)
(@const IMPORT_LOAD_LIBRARY 0x401028)
(@const IMPORT_GET_PROC_ADDRESS 0x40102C)
(@const KERNEL32_NAME 0x401034)
(@const VIRTUAL_ALLOC_NAME 0x401063)
(@const VIRTUAL_FREE_NAME 0x401070)
(@bytes SECTION
  "\00\00\00\00" "\00\00\00\00" "\00\00\00\00" "\34\10\00\00" "\28\10\00\00" ;; an import descriptor
  "\00\00\00\00" "\00\00\00\00" "\00\00\00\00" "\00\00\00\00" "\00\00\00\00" ;; the null terminating descriptor
  "\42\10\00\00" "\52\10\00\00" "\00\00\00\00"                               ;; the import address table
  "KERNEL32.dll\00\00" "\00\00LoadLibraryA\00\00" "\00\00GetProcAddress\00" "VirtualAlloc\00" "VirtualFree\00")

(@define (@store_file_word $offset $value) (i32.store (i32.add (local.get $file) (i32.const $offset)) (i32.const $value)))

(func $load_executable (result i32)
  (local $file i32)
  (local.set $file (call $get_staging))
  (memory.fill (local.get $file) (i32.const 0) (i32.const FILE_BYTES))
  (@store_file_word 0x00 0x5A4D)           ;; "MZ"
  (@store_file_word 0x3C 0x40)             ;; e_lfanew
  (@store_file_word 0x40 0x4550)           ;; "PE"
  (@store_file_word 0x44 0x0001014C)       ;; Machine, NumberOfSections
  (@store_file_word 0x54 0x010F00E0)       ;; SizeOfOptionalHeader, Characteristics
  (@store_file_word 0x58 0x10B)            ;; Magic
  (@store_file_word 0x68 SECTION_ADDRESS)  ;; AddressOfEntryPoint, which never runs
  (@store_file_word 0x74 IMAGE_BASE)
  (@store_file_word 0x78 SECTION_ADDRESS)  ;; SectionAlignment
  (@store_file_word 0x7C SECTION_OFFSET)   ;; FileAlignment
  (@store_file_word 0x88 4)                ;; MajorSubsystemVersion
  (@store_file_word 0x90 IMAGE_SIZE)
  (@store_file_word 0x94 SECTION_OFFSET)   ;; SizeOfHeaders
  (@store_file_word 0x9C 2)                ;; Subsystem
  (@store_file_word 0xB4 16)               ;; NumberOfRvaAndSizes
  (@store_file_word 0xC0 SECTION_ADDRESS)  ;; the import directory
  (@store_file_word 0xC4 40)
  (@store_file_word 0x140 SECTION_OFFSET)  ;; VirtualSize
  (@store_file_word 0x144 SECTION_ADDRESS) ;; VirtualAddress
  (@store_file_word 0x148 SECTION_OFFSET)  ;; SizeOfRawData
  (@store_file_word 0x14C SECTION_OFFSET)  ;; PointerToRawData
  (@store_file_word 0x15C 0xC0000040)      ;; readable and writable data
  (memory.init SECTION (i32.add (local.get $file) (i32.const SECTION_OFFSET)) (i32.const 0) (i32.const SECTION_BYTES))
  (call $load_pe (i32.const FILE_BYTES)))

(@bytes MESSAGE_LOAD "load_pe rejected the binding's executable")

(func (export "init") (param $policy i32) (result i32)
  (local $entry i32) (local $address i32)
  (if (i32.gt_u (local.get $policy) (i32.const POLICY_LAZY)) (then (return (i32.const ERR_NOT_IMPLEMENTED))))
  (local.set $entry (call $load_executable))
  (local.set $address (call $dib_alloc (i32.const STATE_SIZE)))
  (call $scratch_store (i32.const 0) (call $guest_to_wasm (local.get $address)))
  (global.set $state (call $scratch_load (i32.const 0)))
  (if (i32.le_s (local.get $entry) (i32.const 0)) (then (@stop_case $unsupported MESSAGE_LOAD MESSAGE_LOAD_BYTES (local.get $entry))))
  (@set_state STATE_DIB_BIAS (i32.sub (global.get $state) (local.get $address)))
  (@set_state STATE_POLICY (local.get $policy))
  (call $init_dx_com_thunks)
  (call $configure_thread (i32.const 0))
  (@set_state STATE_VIRTUAL_ALLOC (call $resolve_symbol (i32.const KERNEL32_NAME) (i32.const VIRTUAL_ALLOC_NAME)))
  (@set_state STATE_VIRTUAL_FREE (call $resolve_symbol (i32.const KERNEL32_NAME) (i32.const VIRTUAL_FREE_NAME)))
  (i32.const 0))

(@const STACK_BYTES 0x10000)
(@const ARGUMENT_BYTES 0x40)

;; The top of this thread's stack, as a guest and a linear address. ARGUMENT_BYTES are reserved above the top.
(global $stack_guest (mut i32) (i32.const 0))
(global $stack (mut i32) (i32.const 0))

;; The emulator keeps these settings in each instance.
(func $configure_thread (param $index i32)
  (local $entry i32)
  (local.set $entry (@word_address (i32.add (global.get $state) (i32.const STATE_STACKS)) (local.get $index)))
  (if (i32.eqz (i32.load (local.get $entry)))
    (then (i32.store (local.get $entry) (call $allocate_memory (i32.const MEMORY_HEAP) (i32.const STACK_BYTES)))))
  (global.set $stack_guest (i32.add (i32.load (local.get $entry)) (i32.sub (i32.const STACK_BYTES) (i32.const ARGUMENT_BYTES))))
  (global.set $stack (call $guest_to_wasm (global.get $stack_guest)))
  (call $set_api_log (i32.const 0))
  (call $set_flip_vsync (i32.const 0)) ;; there is no display whose vertical blank could end a flip
  (call $d3dim_lazy_enable (@get_state STATE_POLICY))
  (call $select_tier (i32.const PATH_DIRECT)))

;; Stores the thunk range that a new thread's instance needs. Called before the thread starts.
(func $publish_thunks
  (@set_state STATE_THUNK_BASE (call $get_thunk_base))
  (@set_state STATE_THUNK_END (call $get_thunk_end))
  (@set_state STATE_THUNK_COUNT (call $get_num_thunks)))

(func (export "enter_thread") (param $index i32)
  (global.set $state (call $scratch_load (i32.const 0)))
  (call $init_thread (local.get $index) (i32.const IMAGE_BASE) (i32.const 0) (i32.const 0)
    (@get_state STATE_THUNK_BASE) (@get_state STATE_THUNK_END) (@get_state STATE_THUNK_COUNT) (i32.const 0))
  (call $configure_thread (local.get $index)))

(func (export "exit_thread") (call $thread_retire_storage (i32.const 0)))

(@const BLOCKS_PER_RUN 1000000)
(@bytes MESSAGE_YIELD "a guest call needs a host service that the binding does not implement; yield reason")

;; Calls guest code with $count words from the linear address $arguments, and returns EAX.
(func $call_guest (export "call") (param $function i32) (param $arguments i32) (param $count i32) (result i32)
  (local $bytes i32)
  (local.set $bytes (i32.shl (i32.add (local.get $count) (i32.const 1)) (i32.const 2)))
  (i32.store (i32.sub (global.get $stack) (local.get $bytes)) (i32.const 0)) ;; the emulator stops at this return address
  (memory.copy (@word_address (i32.sub (global.get $stack) (local.get $bytes)) (i32.const 1)) (local.get $arguments) (i32.sub (local.get $bytes) (i32.const 4)))
  (call $set_esp (i32.sub (global.get $stack_guest) (local.get $bytes)))
  (call $set_eip (local.get $function))
  (loop $resume
    (call $run (i32.const BLOCKS_PER_RUN))
    (if (call $get_eip)
      (then
        (if (call $get_yield_reason) (then (@stop_case $unsupported MESSAGE_YIELD MESSAGE_YIELD_BYTES (call $get_yield_reason))))
        (call $poll)
        (br $resume))))
  (call $get_eax))

;; Calls a function with the first $count of four arguments.
(func $call_with_arguments (param $function i32) (param $count i32) (param $a i32) (param $b i32) (param $c i32) (param $d i32) (result i32)
  (i32.store offset=0 (global.get $stack) (local.get $a))
  (i32.store offset=4 (global.get $stack) (local.get $b))
  (i32.store offset=8 (global.get $stack) (local.get $c))
  (i32.store offset=12 (global.get $stack) (local.get $d))
  (call $call_guest (local.get $function) (global.get $stack) (local.get $count)))

(@define (@load_import $entry) (i32.load (call $guest_to_wasm (i32.const $entry))))

(func $resolve_symbol (export "resolve") (param $library i32) (param $name i32) (result i32)
  (call $call_with_arguments (@load_import IMPORT_GET_PROC_ADDRESS) (i32.const 2)
    (call $call_with_arguments (@load_import IMPORT_LOAD_LIBRARY) (i32.const 1) (local.get $library) (i32.const 0) (i32.const 0) (i32.const 0))
    (local.get $name) (i32.const 0) (i32.const 0)))
