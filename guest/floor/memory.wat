;; Memory of the lower-bound artifact. Guest addresses are linear addresses, and accesses have no barrier.

(import "env" "memory" (memory 4608 4608 shared))

(@const NEXT_FREE_ADDRESS 0)

(func (export "ls_version") (result i32) (i32.const VERSION))

(func (export "ls_init") (param $policy i32) (result i32)
  (i32.store (i32.const NEXT_FREE_ADDRESS) (i32.const PAGE_SIZE))
  (i32.const 0))

;; A bump allocator: memory is never freed.
(func $allocate_bytes (param $bytes i32) (result i32) (i32.atomic.rmw.add (i32.const NEXT_FREE_ADDRESS) (local.get $bytes)))

(func (export "ls_alloc") (param $memory i32) (param $bytes i32) (result i32)
  (local $start i32)
  (local.set $start (i32.load (i32.const NEXT_FREE_ADDRESS)))
  (drop (call $allocate_bytes (@bytes_to_page_end (local.get $start))))
  (call $allocate_bytes (i32.add (local.get $bytes) (@bytes_to_page_end (local.get $bytes)))))

(func (export "ls_map") (param $address i32) (param $bytes i32) (param $write i32) (result i32) (local.get $address))

(@define (@read_elements $bytes $load $store)
  (loop $next
    (@update_checksum $sum ($load (local.get $address)))
    (@increase $address (local.get $stride))
    (br_if $next (@more $count))))

(func (export "ls_read") (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (result i32)
  (local $sum i32)
  (@specialize_integer_size @read_elements)
  (local.get $sum))

(func (export "ls_write")
  (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (param $value i32) (param $step i32) (result i32)
  (call $write_raw (local.get $address) (local.get $size) (local.get $stride) (local.get $count) (local.get $value) (local.get $step))
  (i32.const 0))

(func (export "ls_copy") (param $to i32) (param $from i32) (param $bytes i32) (result i32)
  (memory.copy (local.get $to) (local.get $from) (local.get $bytes))
  (i32.const 0))

(func (export "ls_fill") (param $address i32) (param $size i32) (param $count i32) (param $value i32) (result i32)
  (call $repeat_pattern (local.get $address) (i32.mul (local.get $size) (local.get $count))
    (call $make_fill_pattern (local.get $size) (local.get $value)))
  (i32.const 0))

(func (export "ls_convert")
  (param $to i32) (param $to_size i32) (param $to_stride i32)
  (param $from i32) (param $from_size i32) (param $from_stride i32) (param $count i32) (result i32)
  (call $convert_raw (local.get $to) (local.get $to_size) (local.get $to_stride)
    (local.get $from) (local.get $from_size) (local.get $from_stride) (local.get $count))
  (i32.const 0))
