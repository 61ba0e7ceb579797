;; 80-bit floats. Registers hold doubles, so a load rounds to nearest, as an FPU store to a double does.

(@const EXTENDED_SPECIAL 0x7FFF) ;; the exponent of infinities and NaNs
(@const DOUBLE_SPECIAL 0x7FF)
(@const REBIAS 15360) ;; the extended exponent bias minus the double exponent bias
(@const DOUBLE_INFINITY 0x7FF0000000000000)
(@const DOUBLE_NAN 0x7FF8000000000000)
(@const DOUBLE_INDEFINITE 0xFFF8000000000000)
(@const INTEGER_BIT 0x8000000000000000)
(@const QUIET_BIT 0x4000000000000000)

(func $load_extended (param $linear i32) (result f64)
  (local $significand i64) (local $exponent i32) (local $sign i64)
  (local.set $significand (i64.load (local.get $linear)))
  (local.set $exponent (i32.and (i32.load16_u offset=8 (local.get $linear)) (i32.const EXTENDED_SPECIAL)))
  (local.set $sign (i64.and (i64.load16_s offset=8 (local.get $linear)) (i64.const INTEGER_BIT)))
  (if (i32.eqz (local.get $exponent)) (then (return (f64.reinterpret_i64 (local.get $sign)))))
  ;; With no integer bit the encoding is invalid.
  (if (i64.ge_s (local.get $significand) (i64.const 0))
    (then (return (f64.reinterpret_i64 (i64.const DOUBLE_INDEFINITE)))))
  (f64.reinterpret_i64 (i64.or (local.get $sign) (call $round_to_double (local.get $significand) (local.get $exponent)))))

;; The bits of the double nearest to a positive extended number whose integer bit is set.
(func $round_to_double (param $significand i64) (param $exponent i32) (result i64)
  (local $shift i64) (local $high_bits i64) (local $low_bits i64)
  (if (i32.eq (local.get $exponent) (i32.const EXTENDED_SPECIAL))
    (then
      (local.set $high_bits (i64.shl (local.get $significand) (i64.const 1)))
      (return
        (select (i64.const DOUBLE_INFINITY)
          (i64.or (i64.const DOUBLE_NAN) (i64.shr_u (local.get $high_bits) (i64.const 12)))
          (i64.eqz (local.get $high_bits))))))
  (@decrease $exponent (i32.const REBIAS))
  (if (i32.ge_s (local.get $exponent) (i32.const DOUBLE_SPECIAL)) (then (return (i64.const DOUBLE_INFINITY))))
  (local.set $shift (i64.const 11))
  (if (i32.le_s (local.get $exponent) (i32.const 0))
    (then
      (local.set $shift (i64.extend_i32_s (i32.sub (i32.const 12) (local.get $exponent))))
      (local.set $exponent (i32.const 1))
      (if (i64.gt_u (local.get $shift) (i64.const 64)) (then (return (i64.const 0))))))
  ;; Two shifts, because wasm takes a count of 64 as 0.
  (local.set $high_bits
    (i64.shr_u (i64.shr_u (local.get $significand) (i64.const 1)) (i64.sub (local.get $shift) (i64.const 1))))
  (local.set $low_bits (i64.shl (local.get $significand) (i64.sub (i64.const 64) (local.get $shift))))
  ;; The integer bit, and a carry out of the rounding, both add to the exponent.
  (i64.add
    (i64.add (i64.shl (i64.extend_i32_u (i32.sub (local.get $exponent) (i32.const 1))) (i64.const 52)) (local.get $high_bits))
    (i64.extend_i32_u
      (i64.gt_u (i64.or (local.get $low_bits) (i64.and (local.get $high_bits) (i64.const 1))) (i64.const INTEGER_BIT)))))

(func $store_extended (param $linear i32) (param $value f64)
  (local $bits i64) (local $significand i64) (local $exponent i32)
  (local.set $bits (i64.reinterpret_f64 (local.get $value)))
  (local.set $exponent (i32.and (i32.wrap_i64 (i64.shr_u (local.get $bits) (i64.const 52))) (i32.const DOUBLE_SPECIAL)))
  (local.set $significand (i64.shr_u (i64.shl (local.get $bits) (i64.const 12)) (i64.const 1)))
  (block $widened
    (if (i32.eqz (local.get $exponent))
      (then
        (br_if $widened (i64.eqz (local.get $significand)))
        (local.set $exponent
          (i32.sub (i32.add (i32.const REBIAS) (i32.const 1)) (i32.wrap_i64 (i64.clz (local.get $significand)))))
        (local.set $significand (i64.shl (local.get $significand) (i64.clz (local.get $significand))))
        (br $widened)))
    (if (f64.ne (local.get $value) (local.get $value))
      (then (local.set $significand (i64.or (local.get $significand) (i64.const QUIET_BIT)))))
    (local.set $significand (i64.or (local.get $significand) (i64.const INTEGER_BIT)))
    (local.set $exponent
      (select (i32.const EXTENDED_SPECIAL) (i32.add (local.get $exponent) (i32.const REBIAS))
        (i32.eq (local.get $exponent) (i32.const DOUBLE_SPECIAL)))))
  (i64.store (local.get $linear) (local.get $significand))
  (i32.store16 offset=8 (local.get $linear)
    (i32.or (local.get $exponent) (i32.shl (i64.lt_s (local.get $bits) (i64.const 0)) (i32.const 15)))))
