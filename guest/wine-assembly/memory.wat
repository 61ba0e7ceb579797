;; Allocation and address translation.

(import "runtime" "test_dib_alloc" (func $dib_alloc (param $bytes i32) (result i32)))
(import "runtime" "test_dib_free" (func $dib_free (param $address i32)))
(import "runtime" "guest_alloc" (func $heap_alloc (param $bytes i32) (result i32)))
(import "runtime" "guest_free" (func $heap_free (param $address i32) (result i32)))
(import "runtime" "guest_to_wasm" (func $guest_to_wasm (param $address i32) (result i32)))
(import "runtime" "page_watch_write" (func $page_watch_write (param $linear i32) (param $bytes i32)))
(import "runtime" "invalidate_code_range" (func $invalidate_code_range (param $address i32) (param $bytes i32)))

(@const DIB_ARENA 0x50000000)
(@const DIB_ARENA_BYTES 0x4000000)
(@define (@is_dib $address) (i32.lt_u (i32.sub $address (i32.const DIB_ARENA)) (i32.const DIB_ARENA_BYTES)))

(@const MEM_COMMIT 0x1000)
(@const MEM_RESERVE 0x2000)
(@const MEM_RELEASE 0x8000)
(@const PAGE_READWRITE 4)
(@const MAX_SPARSE_PARTS 256)

;; The word before a non-DIB allocation holds its heap block address, or 0 for a VirtualAlloc allocation.
(@define (@block_word $address) (call $guest_to_wasm (i32.sub $address (i32.const 4))))
(@define (@round_up_to_page $value) (i32.and (i32.add $value (i32.sub (i32.const PAGE_SIZE) (i32.const 1))) (i32.sub (i32.const 0) (i32.const PAGE_SIZE))))

(func $allocate_heap (param $bytes i32) (result i32)
  (local $block i32) (local $address i32)
  (if (i32.eqz (local.tee $block (call $heap_alloc (i32.add (local.get $bytes) (i32.const PAGE_SIZE))))) (then (return (i32.const 0))))
  (local.set $address (@round_up_to_page (i32.add (local.get $block) (i32.const 4))))
  (i32.store (@block_word (local.get $address)) (local.get $block))
  (local.get $address))

(@define (@virtual_alloc $address $bytes $type)
  (call $call_with_arguments (@get_state STATE_VIRTUAL_ALLOC) (i32.const 4) $address $bytes (i32.const $type) (i32.const PAGE_READWRITE)))

;; Commits a reservation in reverse order, so that adjacent pages get non-contiguous backing memory.
(func $allocate_sparse (param $bytes i32) (result i32)
  (local $base i32) (local $part i32) (local $end i32)
  (local.set $end (i32.add (@round_up_to_page (local.get $bytes)) (i32.const PAGE_SIZE)))
  (local.set $part (@round_up_to_page (i32.div_u (local.get $end) (i32.const MAX_SPARSE_PARTS))))
  (if (i32.eqz (local.tee $base (@virtual_alloc (i32.const 0) (local.get $end) MEM_RESERVE))) (then (return (i32.const 0))))
  (loop $next
    (local.set $part (@min (local.get $part) (local.get $end)))
    (@decrease $end (local.get $part))
    (if (i32.eqz (@virtual_alloc (i32.add (local.get $base) (local.get $end)) (local.get $part) MEM_COMMIT)) (then (return (i32.const 0))))
    (br_if $next (local.get $end)))
  (i32.add (local.get $base) (i32.const PAGE_SIZE)))

(@bytes MESSAGE_MEMORY "the emulator has no room for an allocation; bytes")

(func $allocate_memory (export "allocate") (param $memory i32) (param $bytes i32) (result i32)
  (local $address i32)
  (local.set $address
    (block $allocated (result i32)
      (block $sparse (block $heap (block $dib (br_table $dib $heap $sparse (local.get $memory)))
        (br $allocated (call $dib_alloc (local.get $bytes))))
        (br $allocated (call $allocate_heap (local.get $bytes))))
      (call $allocate_sparse (local.get $bytes))))
  (if (i32.eqz (local.get $address)) (then (@stop_case $unsupported MESSAGE_MEMORY MESSAGE_MEMORY_BYTES (local.get $bytes))))
  (local.get $address))

(func (export "free") (param $address i32)
  (local $block i32)
  (if (@is_dib (local.get $address)) (then (return (call $dib_free (local.get $address)))))
  (if (local.tee $block (i32.load (@block_word (local.get $address))))
    (then (drop (call $heap_free (local.get $block))))
    (else
      (drop (call $call_with_arguments (@get_state STATE_VIRTUAL_FREE) (i32.const 3)
        (i32.sub (local.get $address) (i32.const PAGE_SIZE)) (i32.const 0) (i32.const MEM_RELEASE) (i32.const 0))))))

;; If $write is set, notifies the emulator of a write that bypasses its store instructions, as its native host does.
(func $notify_write (param $address i32) (param $linear i32) (param $bytes i32) (param $write i32) (result i32)
  (if (i32.and (local.get $write) (i32.ne (local.get $bytes) (i32.const 0)))
    (then
      (call $page_watch_write (local.get $linear) (local.get $bytes))
      (call $invalidate_code_range (local.get $address) (local.get $bytes))))
  (local.get $linear))

;; guest_to_wasm is the emulator's barrier for one byte. Deferred ranges are page-aligned, so translating one byte of a
;; page synchronises the rest of that page.
(func (export "translate") (param $address i32) (param $bytes i32) (param $write i32) (result i32)
  (call $notify_write (local.get $address) (call $guest_to_wasm (local.get $address)) (local.get $bytes) (local.get $write)))

;; The host's file I/O computes a DIB's linear address directly, and so bypasses the barrier.
(func (export "translate_for_host") (param $address i32) (param $bytes i32) (param $write i32) (result i32)
  (call $notify_write (local.get $address)
    (if (result i32) (@is_dib (local.get $address))
      (then (i32.add (local.get $address) (@get_state STATE_DIB_BIAS)))
      (else (call $guest_to_wasm (local.get $address))))
    (local.get $bytes) (local.get $write)))
