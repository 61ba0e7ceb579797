;; Loads and stores at linear addresses, and loops of them with no barrier.

;; Loads a full word and masks the result to $size bytes. Every arena is followed by padding.
(@define (@load_integer $linear $size)
  (i32.and (i32.load $linear)
    (i32.shr_u (i32.const -1) (i32.sub (i32.const 32) (i32.shl $size (i32.const 3))))))

(@define (@store_integer $linear $size $value)
  (if (i32.eq $size (i32.const 2))
    (then (i32.store16 $linear $value))
    (else
      (if (i32.eq $size (i32.const 4))
        (then (i32.store $linear $value))
        (else (i32.store8 $linear $value))))))

(@define (@update_checksum $sum $value)
  (local.set $sum (i32.add (i32.rotl (local.get $sum) (i32.const CHECKSUM_ROTATION)) $value)))

(@define (@load_native $linear $size)
  (if (result f64) (i32.eq $size (i32.const 8))
    (then (f64.load $linear))
    (else (f64.promote_f32 (f32.load $linear)))))

(@define (@store_native $linear $size $value)
  (if (i32.eq $size (i32.const 8))
    (then (f64.store $linear $value))
    (else (f32.store $linear (f32.demote_f64 $value)))))

(@define (@is_extended $size) (i32.eq $size (i32.const 10)))

(@define (@load_float $linear $size)
  (if (result f64) (@is_extended $size) (then (call $load_extended $linear)) (else (@load_native $linear $size))))

(@define (@store_float $linear $size $value)
  (if (@is_extended $size) (then (call $store_extended $linear $value)) (else (@store_native $linear $size $value))))

(@define (@load_single $linear) (f64.promote_f32 (f32.load $linear)))
(@define (@store_single $linear $value) (f32.store $linear (f32.demote_f64 $value)))

;; These macros specialise $loop for each operand size, so that the size is not tested per element.
(@define (@specialize_integer_size $loop)
  (if (i32.eq (local.get $size) (i32.const 2))
    (then ($loop 2 i32.load16_u i32.store16))
    (else
      (if (i32.eq (local.get $size) (i32.const 4))
        (then ($loop 4 i32.load i32.store))
        (else ($loop 1 i32.load8_u i32.store8))))))

(@define (@specialize_stored_size $loop $loaded_bytes $load)
  (if (i32.eq (local.get $to_size) (i32.const 8))
    (then ($loop $loaded_bytes $load 8 f64.store))
    (else ($loop $loaded_bytes $load 4 @store_single))))

(@define (@specialize_native_sizes $loop)
  (if (i32.eq (local.get $from_size) (i32.const 8))
    (then (@specialize_stored_size $loop 8 f64.load))
    (else (@specialize_stored_size $loop 4 @load_single))))

(@define (@either_is_extended) (i32.or (@is_extended (local.get $from_size)) (@is_extended (local.get $to_size))))

(@define (@advance_operands $loop_label)
  (@increase $from (local.get $from_stride))
  (@increase $to (local.get $to_stride))
  (br_if $loop_label (@more $count)))

(@define (@write_elements $bytes $load $store)
  (loop $next
    ($store (local.get $linear) (local.get $value))
    (@increase $linear (local.get $stride))
    (@increase $value (local.get $step))
    (br_if $next (@more $count))))

(func $write_raw (param $linear i32) (param $size i32) (param $stride i32) (param $count i32) (param $value i32) (param $step i32)
  (@specialize_integer_size @write_elements))

(@define (@convert_elements $from_bytes $load $to_bytes $store)
  (loop $next
    ($store (local.get $to) ($load (local.get $from)))
    (@advance_operands $next)))

(func $convert_raw
  (param $to i32) (param $to_size i32) (param $to_stride i32)
  (param $from i32) (param $from_size i32) (param $from_stride i32) (param $count i32)
  (if (@either_is_extended)
    (then
      (call $convert_extended (local.get $to) (local.get $to_size) (local.get $to_stride)
        (local.get $from) (local.get $from_size) (local.get $from_stride) (local.get $count)))
    (else (@specialize_native_sizes @convert_elements))))

;; A separate function, because calls in a loop reduce the number of locals kept in registers.
(func $convert_extended
  (param $to i32) (param $to_size i32) (param $to_stride i32)
  (param $from i32) (param $from_size i32) (param $from_stride i32) (param $count i32)
  (local $value f64)
  (loop $next
    (local.set $value (@load_float (local.get $from) (local.get $from_size)))
    (@store_float (local.get $to) (local.get $to_size) (local.get $value))
    (@advance_operands $next)))

(@define (@repeat_halfword $half) (i32.mul (i32.and $half (i32.const 0xFFFF)) (i32.const 0x10001)))

;; Returns the low $size bytes of $value, repeated to fill four bytes.
(func $make_fill_pattern (param $size i32) (param $value i32) (result i32)
  (if (i32.eq (local.get $size) (i32.const 1))
    (then (return (i32.mul (i32.and (local.get $value) (i32.const 0xFF)) (i32.const 0x01010101)))))
  (select (@repeat_halfword (local.get $value)) (local.get $value) (i32.eq (local.get $size) (i32.const 2))))

;; Repeats the four bytes of $pattern over linear memory.
(func $repeat_pattern (param $linear i32) (param $bytes i32) (param $pattern i32)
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
