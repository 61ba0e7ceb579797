;; Integer loads and stores of 1, 2 and 4 bytes, each through the barrier.
;;
;; Each loop runs its untrapped elements in a separate function, which returns the remaining count, and then runs one
;; element on the slow path.

;; The last translated granule is cached, as in a one-entry TLB, so another element in that granule costs one
;; comparison.
(@define (@for_each_untrapped $bytes $traps $body)
  (loop $granules
    (local.set $linear (@translate_or_branch $slow (local.get $address) (i32.const $bytes) (i32.const $traps)))
    (local.set $limit (i32.sub (i32.or (local.get $linear) (i32.const GRANULE_MASK)) (i32.const $bytes)))
    (@increase $limit (i32.const 2))
    (@decrease $address (local.get $linear))
    (loop $next
      $body
      (@increase $linear (local.get $stride))
      (br_if $slow (i32.eqz (@more $count)))
      (br_if $next (i32.lt_u (local.get $linear) (local.get $limit))))
    (@increase $address (local.get $linear))
    (br $granules)))

(@define (@read_elements $bytes $load $store)
  (@for_each_untrapped $bytes READ_TRAPS (@update_checksum $sum ($load (local.get $linear)))))

(func $read_untrapped
  (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (param $sum i32) (result i32 i32)
  (local $linear i32) (local $limit i32)
  (block $slow (@specialize_integer_size @read_elements))
  (local.get $sum) (local.get $count))

;; Reads $count elements, and returns the checksum continued from $sum.
(func $read_loop (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (param $sum i32) (result i32)
  (local $linear i32) (local $remaining i32) (local $done i32)
  (loop $next
    (call $read_untrapped (local.get $address) (local.get $size) (local.get $stride) (local.get $count) (local.get $sum))
    (local.set $remaining)
    (local.set $sum)
    (if (@has_remaining_elements)
      (then
        (@advance_by_done $address $stride)
        (local.set $linear (call $translate_slow_path (local.get $address) (local.get $size) (i32.const READ_TRAPS)))
        (@update_checksum $sum (@load_integer (local.get $linear) (local.get $size)))
        (@increase $address (local.get $stride))
        (br_if $next (@more $count)))))
  (local.get $sum))

(func (export "ls_read") (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (result i32)
  (call $read_loop (local.get $address) (local.get $size) (local.get $stride) (local.get $count) (i32.const 0)))

(func $load_scalar (param $address i32) (param $size i32) (result i32)
  (local $linear i32)
  (local.set $linear (@translate (local.get $address) (local.get $size) (i32.const READ_TRAPS)))
  (@load_integer (local.get $linear) (local.get $size)))

(@define (@load_guest_byte $address) (call $load_scalar $address (i32.const 1)))

(func $store_scalar (param $address i32) (param $size i32) (param $value i32)
  (local $linear i32)
  (local.set $linear (@translate (local.get $address) (local.get $size) (i32.const WRITE_TRAPS)))
  (@store_integer (local.get $linear) (local.get $size) (local.get $value))
  (@commit_store (local.get $linear) (local.get $address) (local.get $size)))

(@define (@write_untrapped_elements $bytes $load $store)
  (@for_each_untrapped $bytes WRITE_TRAPS
    (block
      ($store (local.get $linear) (local.get $value))
      (@increase $value (local.get $step)))))

(func $write_untrapped
  (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (param $value i32) (param $step i32) (result i32)
  (local $linear i32) (local $limit i32)
  (block $slow (@specialize_integer_size @write_untrapped_elements))
  (local.get $count))

(func $write_loop (export "ls_write")
  (param $address i32) (param $size i32) (param $stride i32) (param $count i32)
  (param $value i32) (param $step i32) (result i32)
  (local $linear i32) (local $remaining i32) (local $done i32)
  (loop $next
    (local.set $remaining
      (call $write_untrapped (local.get $address) (local.get $size) (local.get $stride) (local.get $count)
        (local.get $value) (local.get $step)))
    (if (@has_remaining_elements)
      (then
        (@advance_by_done $address $stride)
        (@advance_by_done $value $step)
        (local.set $linear (call $translate_slow_path (local.get $address) (local.get $size) (i32.const WRITE_TRAPS)))
        (local.set $done (i32.const 1))
        (if (i32.and (i32.ne (global.get $locked_view) (i32.const 0)) (i32.eq (local.get $stride) (local.get $size)))
          (then
            (local.set $done
              (call $write_tracked (local.get $linear) (local.get $size) (local.get $count) (local.get $value) (local.get $step))))
          (else (@store_integer (local.get $linear) (local.get $size) (local.get $value))))
        (@commit_store (local.get $linear) (local.get $address) (local.get $size))
        (@advance_by_done $address $stride)
        (@advance_by_done $value $step)
        (@decrease $count (local.get $done))
        (br_if $next (local.get $count)))))
  (i32.const 0))
