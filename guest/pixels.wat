;; Conversion between RGB565 and RGBA8, eight pixels per iteration. Both functions may process up to seven pixels more
;; than $pixels.

(@define (@shift_and_mask $pixels $shift $bits $mask)
  (v128.and ($shift $pixels (i32.const $bits)) (v128.const i32x4 $mask $mask $mask $mask)))

(@define (@vector_or3 $a $b $c) (v128.or (v128.or $a $b) $c))

(@define (@narrow_vector $rgba)
  (@vector_or3 (@shift_and_mask $rgba i32x4.shl 8 0xF800) (@shift_and_mask $rgba i32x4.shr_u 5 0x7E0) (@shift_and_mask $rgba i32x4.shr_u 19 0x1F)))

(@define (@advance_eight_pixels $from_bytes $to_bytes)
  (@increase $from (i32.const $from_bytes))
  (@increase $to (i32.const $to_bytes))
  (@decrease $pixels (i32.const 8))
  (br_if $next (i32.gt_s (local.get $pixels) (i32.const 0))))

;; $to may equal $from.
(func $narrow_pixels (param $to i32) (param $from i32) (param $pixels i32)
  (local $low v128) (local $high v128)
  (loop $next
    (local.set $low (v128.load (local.get $from)))
    (local.set $high (v128.load offset=16 (local.get $from)))
    (v128.store (local.get $to) (i16x8.narrow_i32x4_u (@narrow_vector (local.get $low)) (@narrow_vector (local.get $high))))
    (@advance_eight_pixels 32 16)))

;; Replicates each channel's high bits into its low bits, so that 0xFFFF converts to 0xFFFFFFFF.
(@define (@widen_vector $rgb565)
  (@vector_or3
    (@vector_or3 (@shift_and_mask $rgb565 i32x4.shr_u 8 0xF8) (@shift_and_mask $rgb565 i32x4.shl 5 0xFC00) (@shift_and_mask $rgb565 i32x4.shl 19 0xF80000))
    (@vector_or3 (@shift_and_mask $rgb565 i32x4.shr_u 13 0x7) (@shift_and_mask $rgb565 i32x4.shr_u 1 0x300) (@shift_and_mask $rgb565 i32x4.shl 14 0x70000))
    (v128.const i32x4 0xFF000000 0xFF000000 0xFF000000 0xFF000000)))

(func $widen_pixels (param $to i32) (param $from i32) (param $pixels i32)
  (local $low v128) (local $high v128)
  (loop $next
    (local.set $low (v128.load16x4_u (local.get $from)))
    (local.set $high (v128.load16x4_u offset=8 (local.get $from)))
    (v128.store (local.get $to) (@widen_vector (local.get $low)))
    (v128.store offset=16 (local.get $to) (@widen_vector (local.get $high)))
    (@advance_eight_pixels 16 32)))
