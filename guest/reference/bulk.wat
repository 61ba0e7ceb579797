;; Copies and fills, with one barrier for each contiguous span.

(func $copy (export "ls_copy") (param $to i32) (param $from i32) (param $left i32) (result i32)
  (local $bytes i32) (local $room i32) (local $source i32)
  (loop $spans
    (local.set $bytes (call $contiguous (local.get $from)))
    (local.set $room (call $contiguous (local.get $to)))
    (local.set $bytes (@min (local.get $bytes) (local.get $room)))
    (local.set $bytes (@min (local.get $bytes) (local.get $left)))
    (local.set $source (call $span (local.get $from) (local.get $bytes) (i32.const READ_TRAPS)))
    (memory.copy (call $span (local.get $to) (local.get $bytes) (i32.const WRITE_TRAPS))
      (local.get $source) (local.get $bytes))
    (@increase $to (local.get $bytes))
    (@increase $from (local.get $bytes))
    (@decrease $left (local.get $bytes))
    (br_if $spans (local.get $left)))
  (i32.const 0))

;; Repeats the four bytes of $pattern over linear memory.
(func $repeat (param $linear i32) (param $bytes i32) (param $pattern i32)
  (loop $vectors
    (if (i32.ge_u (local.get $bytes) (i32.const 16))
      (then
        (v128.store (local.get $linear) (i32x4.splat (local.get $pattern)))
        (@increase $linear (i32.const 16))
        (@decrease $bytes (i32.const 16))
        (br $vectors))))
  (loop $tail
    (if (local.get $bytes)
      (then
        (i32.store8 (local.get $linear) (local.get $pattern))
        (local.set $pattern (i32.rotr (local.get $pattern) (i32.const 8)))
        (@increase $linear (i32.const 1))
        (@decrease $bytes (i32.const 1))
        (br $tail)))))

(@define (@twice $half) (i32.mul (i32.and $half (i32.const 0xFFFF)) (i32.const 0x10001)))

(func $fill (export "ls_fill") (param $address i32) (param $size i32) (param $count i32) (param $value i32) (result i32)
  (local $left i32) (local $bytes i32)
  (if (i32.eq (local.get $size) (i32.const 1))
    (then (local.set $value (i32.mul (i32.and (local.get $value) (i32.const 0xFF)) (i32.const 0x01010101)))))
  (if (i32.eq (local.get $size) (i32.const 2))
    (then (local.set $value (@twice (local.get $value)))))
  (local.set $left (i32.mul (local.get $size) (local.get $count)))
  (loop $spans
    (local.set $bytes (call $contiguous (local.get $address)))
    (local.set $bytes (@min (local.get $bytes) (local.get $left)))
    (call $repeat (call $span (local.get $address) (local.get $bytes) (i32.const WRITE_TRAPS))
      (local.get $bytes) (local.get $value))
    (local.set $value (i32.rotr (local.get $value) (i32.shl (local.get $bytes) (i32.const 3))))
    (@increase $address (local.get $bytes))
    (@decrease $left (local.get $bytes))
    (br_if $spans (local.get $left)))
  (i32.const 0))
