;; x87 loads and stores of 4, 8 and 10 bytes, each through the barrier.

;; The number of bytes of an x87 operand that the barrier covers.
(@define (@x87_extent $address $size $traps) $size)

(@define (@translate_x87 $address $size $traps) (@translate $address (@x87_extent $address $size $traps) $traps))

(@define (@translate_x87_or_branch $slow $pointer $bytes $traps)
  (@translate_or_branch $slow (local.get $pointer)
    (@x87_extent (local.get $pointer) (i32.const $bytes) (i32.const $traps)) (i32.const $traps)))

(@define (@convert_untrapped_elements $from_bytes $load $to_bytes $store)
  (loop $next
    (local.set $linear (@translate_x87_or_branch $slow $from $from_bytes READ_TRAPS))
    (local.set $value ($load (local.get $linear)))
    (local.set $linear (@translate_x87_or_branch $slow $to $to_bytes WRITE_TRAPS))
    ($store (local.get $linear) (local.get $value))
    (@advance_operands $next)))

;; Converts floats and doubles until one is trapped, and returns the remaining count.
(func $convert_untrapped
  (param $to i32) (param $to_size i32) (param $to_stride i32)
  (param $from i32) (param $from_size i32) (param $from_stride i32) (param $count i32) (result i32)
  (local $linear i32) (local $value f64)
  (block $slow (@specialize_native_sizes @convert_untrapped_elements))
  (local.get $count))

(func $convert_loop (export "ls_convert")
  (param $to i32) (param $to_size i32) (param $to_stride i32)
  (param $from i32) (param $from_size i32) (param $from_stride i32) (param $count i32) (result i32)
  (local $linear i32) (local $value f64) (local $remaining i32) (local $done i32)
  (loop $next
    (if (i32.eqz (@either_is_extended))
      (then
        (local.set $remaining
          (call $convert_untrapped (local.get $to) (local.get $to_size) (local.get $to_stride)
            (local.get $from) (local.get $from_size) (local.get $from_stride) (local.get $count)))
        (if (i32.eqz (@has_remaining_elements)) (then (return (i32.const 0))))
        (@advance_by_done $from $from_stride)
        (@advance_by_done $to $to_stride)))
    (local.set $linear (@translate_x87 (local.get $from) (local.get $from_size) (i32.const READ_TRAPS)))
    (local.set $value (@load_float (local.get $linear) (local.get $from_size)))
    (local.set $linear (@translate_x87 (local.get $to) (local.get $to_size) (i32.const WRITE_TRAPS)))
    (@store_float (local.get $linear) (local.get $to_size) (local.get $value))
    (@commit_store (local.get $linear) (local.get $to) (local.get $to_size))
    (@advance_operands $next))
  (i32.const 0))
