;; The reference runtime's memory map and start-up.
;;
;;   linear       size     guest        contents
;;   0x00000000   64 KiB   -            messages and shared variables
;;   0x00010000   864 KiB  -            three words for each page: RUNS, OWNERS, VIEWS
;;   0x000E8000   16 KiB   -            the page table of sparse memory
;;   0x00100000   3 MiB    -            three bytes for each granule: READ_TRAPS, WRITE_TRAPS, EDGES
;;   0x00400000   44 MiB   0x00400000   the direct window: ordinary memory, never synchronised
;;   0x03000000   32 MiB   -            the runtime's own records
;;   0x05000000   16 MiB   0x75000000   sparse memory, through the page table
;;   0x06000000   160 MiB  0x56000000   the DIB arena, for surfaces and bitmaps
;;   0x10000000   32 MiB   -            the masks of the masked policy

(import "env" "memory" (memory 4608 4608 shared))

(@const MESSAGE_UNMAPPED 0x100)
(@const MESSAGE_OPCODE 0x140)
(@const MESSAGE_OUT_OF_MEMORY 0x180)
(@const MESSAGE_LENGTH 64) ;; padded with zeros
(data (i32.const MESSAGE_UNMAPPED) "access to unmapped guest address")
(data (i32.const MESSAGE_OPCODE) "unknown x86 opcode")
(data (i32.const MESSAGE_OUT_OF_MEMORY) "out of memory for runtime records; bytes requested")

(@define (@fail $message $value)
  (call $fail (i32.const $message) (i32.const MESSAGE_LENGTH) $value)
  (unreachable))

(@const POLICY 0x1000)
(@const ALLOCATOR_LOCK 0x1040)
(@const LIVE_THREADS 0x1080)
(@const THREADS_CREATED 0x1084)
(@const HISTORY_PAUSED 0x1088)
(@const BITMAPS 0x108C)
(@const BITMAPS_LOCK 0x1094)
(@const HIGH_WATER_MARK 0x1090) ;; the maximum end offset of any allocation within its arena

(@const RUNS 0x10000)
(@const OWNERS 0x58000)
(@const VIEWS 0xA0000)
(@const SPARSE_FRAMES 0xE8000)
(@const READ_TRAPS 0x100000)
(@const WRITE_TRAPS 0x200000)
(@const EDGES 0x300000)

(@const DIRECT_START 0x00400000)
(@const DIRECT_SIZE 0x02BFF000) ;; each arena ends a page early, so no access straddles two
(@const RECORDS_START 0x03000000)
(@const RECORDS_SIZE 0x01FFF000)
(@const SPARSE_START 0x05000000)
(@const SPARSE_SIZE 0x00FFF000)
(@const SPARSE_GUEST 0x75000000)
(@const SPARSE_BIAS 0x70000000)
(@const DIB_START 0x06000000)
(@const DIB_SIZE 0x09FFF000)
(@const DIB_GUEST 0x56000000)
(@const DIB_BIAS 0x50000000)
(@const MASKS_START 0x10000000)
(@const MASKS_SIZE 0x01FFF000)

(@const PAGE_SHIFT 12)
(@const GRANULE_SHIFT 8)
(@const GRANULE_MASK 0xFF)

(@define (@is_in_range $address $start $size)
  (i32.lt_u (i32.sub $address (i32.const $start)) (i32.const $size)))

(@define (@policy_is $policy) (i32.eq (i32.load (i32.const POLICY)) (i32.const $policy)))

(func (export "ls_version") (result i32) (i32.const VERSION))

(func (export "ls_init") (param $policy i32) (result i32)
  (if (i32.gt_u (local.get $policy) (i32.const POLICY_MASKED))
    (then (return (i32.const ERR_NOT_IMPLEMENTED))))
  (i32.store (i32.const POLICY) (local.get $policy))
  (call $adopt_thread (call $new_thread))
  (i32.const 0))

(func (export "ls_reset") (result i32)
  (call $reset_arena (i32.const DIRECT_START) (i32.const DIRECT_SIZE))
  (call $reset_arena (i32.const RECORDS_START) (i32.const RECORDS_SIZE))
  (call $reset_arena (i32.const SPARSE_START) (i32.const SPARSE_SIZE))
  (call $reset_arena (i32.const DIB_START) (i32.const DIB_SIZE))
  (call $reset_arena (i32.const MASKS_START) (i32.const MASKS_SIZE))
  (call $reset_granules (i32.const DIB_START) (i32.load (i32.const HIGH_WATER_MARK)))
  (memory.fill (i32.const POLICY) (i32.const 0) (i32.const PAGE_SIZE))
  (global.set $buffered_bytes (i32.const 0))
  (global.set $cpu (i32.const 0))
  (global.set $locked_view (i32.const 0))
  (global.set $error (i32.const 0))
  (i32.const 0))

;; Write traps stay set whether or not a surface is locked, so writes after Unlock are tracked.
(func (export "ls_kept_writes") (result i32) (i32.const 0))

(@custom "lazysync.json" "{\"version\": 1, \"flip_across_pitches\": true, \"clipping\": true}")
