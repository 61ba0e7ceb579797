;; GDI on RGB565 bitmaps. A DC stores only an address and a layout, so accesses through a DC that aliases a surface use
;; the same barrier as any other access.

(@record DC ADDRESS WIDTH HEIGHT PITCH NEXT_BITMAP)

(@define (@dc_pitch $handle) (i32.load offset=DC_PITCH $handle))

(@define (@dc_address $handle $column $line)
  (i32.add (i32.load offset=DC_ADDRESS $handle)
    (i32.add (i32.mul $line (@dc_pitch $handle)) (i32.shl $column (i32.const 1)))))

(func $select_bitmap (param $dc i32) (param $address i32) (param $width i32) (param $height i32) (param $pitch i32)
  (i32.store offset=DC_ADDRESS (local.get $dc) (local.get $address))
  (i32.store offset=DC_WIDTH (local.get $dc) (local.get $width))
  (i32.store offset=DC_HEIGHT (local.get $dc) (local.get $height))
  (i32.store offset=DC_PITCH (local.get $dc) (local.get $pitch)))

(func (export "ls_bitmap") (param $address i32) (param $width i32) (param $height i32) (param $pitch i32) (result i32)
  (local $dc i32)
  (@validate_layout)
  (local.set $dc (call $new_record (i32.const DC_BYTES)))
  (call $select_bitmap (local.get $dc) (local.get $address) (local.get $width) (local.get $height) (local.get $pitch))
  (@acquire (i32.const BITMAPS_LOCK))
  (i32.store offset=DC_NEXT_BITMAP (local.get $dc) (i32.load (i32.const BITMAPS)))
  (i32.atomic.store (i32.const BITMAPS) (local.get $dc))
  (@release (i32.const BITMAPS_LOCK))
  (local.get $dc))

(func $has_bitmap_alias (param $view i32) (result i32)
  (local $dc i32) (local $start i32) (local $end i32)
  (local.set $dc (i32.atomic.load (i32.const BITMAPS)))
  (loop $next
    (if (local.get $dc)
      (then
        (local.set $start (i32.sub (i32.load offset=DC_ADDRESS (local.get $dc)) (i32.const DIB_BIAS)))
        (local.set $end
          (i32.add (local.get $start) (i32.mul (i32.load offset=DC_HEIGHT (local.get $dc)) (@dc_pitch (local.get $dc)))))
        (if (@overlaps_view) (then (return (i32.const 1))))
        (local.set $dc (i32.load offset=DC_NEXT_BITMAP (local.get $dc)))
        (br $next))))
  (i32.const 0))

(@define (@row_address) (@dc_address (local.get $dc) (local.get $x) (local.get $y)))
(@define (@row_bytes) (i32.shl (local.get $width) (i32.const 1)))

;; Returns from the caller if its rectangle has no pixel of $handle, a DC or a surface.
(@define (@return_if_clipped $handle)
  (if (i32.or (i32.or (i32.eqz (local.get $width)) (i32.ge_u (local.get $x) (i32.load offset=DC_WIDTH $handle)))
              (i32.or (i32.eqz (local.get $height)) (i32.ge_u (local.get $y) (i32.load offset=DC_HEIGHT $handle))))
    (then (return (i32.const 0)))))

(@define (@for_each_row $body)
  (loop $rows
    $body
    (@increase $y (i32.const 1))
    (br_if $rows (@more $height))))

;; GetPixel and SetPixel use the scalar accessors, so each pixel goes through the barrier.
(func (export "ls_get_pixel")
  (param $dc i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32) (result i32)
  (local $sum i32)
  (@for_each_row (local.set $sum (call $read_loop (@row_address) (i32.const 2) (i32.const 2) (local.get $width) (local.get $sum))))
  (local.get $sum))

(func (export "ls_set_pixel")
  (param $dc i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $color i32) (param $step i32) (result i32)
  (@for_each_row
    (block
      (drop (call $write_loop (@row_address) (i32.const 2) (i32.const 2) (local.get $width) (local.get $color) (local.get $step)))
      (@increase $color (i32.mul (local.get $step) (local.get $width)))))
  (i32.const 0))

(func (export "ls_fill_rect")
  (param $dc i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32) (param $color i32) (result i32)
  (@return_if_clipped (local.get $dc))
  (@for_each_row (call $fill_span (@row_address) (@row_bytes) (@repeat_halfword (local.get $color))))
  (i32.const 0))

;; Copies rows bottom-up if the destination address is greater than the source address, since the ranges may overlap.
(func (export "ls_bit_blt")
  (param $dc i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_x i32) (param $source_y i32) (result i32)
  (local $direction i32) (local $from i32)
  (@return_if_clipped (local.get $dc))
  (local.set $direction (i32.const 1))
  (if (i32.gt_u (@row_address) (@dc_address (local.get $source) (local.get $source_x) (local.get $source_y)))
    (then
      (local.set $direction (i32.const -1))
      (@increase $y (i32.sub (local.get $height) (i32.const 1)))
      (@increase $source_y (i32.sub (local.get $height) (i32.const 1)))))
  (loop $rows
    (local.set $from
      (call $sync_span (@dc_address (local.get $source) (local.get $source_x) (local.get $source_y)) (@row_bytes) (i32.const READ_TRAPS)))
    (memory.copy (call $begin_overwrite (@row_address) (@row_bytes)) (local.get $from) (@row_bytes))
    (@end_tracked_write)
    (@increase $y (local.get $direction))
    (@increase $source_y (local.get $direction))
    (br_if $rows (@more $height)))
  (i32.const 0))

;; Writes $color to one pixel per set bit of $bits, most significant bit first. Other pixels are unchanged.
(func $draw_glyph_row (param $address i32) (param $bits i32) (param $color i32)
  (local $run i32) (local $linear i32)
  (block $trapped
    (local.set $linear (@translate_or_branch $trapped (local.get $address) (i32.const GLYPH_ROW_BYTES) (i32.const WRITE_TRAPS)))
    (return (call $blend_bits (local.get $linear) (local.get $bits) (local.get $color))))
  (loop $runs
    (if (i32.eqz (local.get $bits)) (then (return)))
    (local.set $run (i32.clz (local.get $bits)))
    (@skip_bits)
    (local.set $run (i32.clz (i32.xor (local.get $bits) (i32.const -1))))
    (call $fill_span (local.get $address) (i32.shl (local.get $run) (i32.const 1)) (@repeat_halfword (local.get $color)))
    (@skip_bits)
    (br $runs)))

(@const GLYPH_ROW_BYTES 16)

(@define (@skip_bits)
  (@increase $address (i32.shl (local.get $run) (i32.const 1)))
  (local.set $bits (i32.shl (local.get $bits) (local.get $run))))

(func $blend_bits (param $linear i32) (param $bits i32) (param $color i32)
  (v128.store (local.get $linear)
    (v128.bitselect (v128.load (local.get $linear)) (i16x8.splat (local.get $color))
      (i16x8.eq (v128.const i16x8 0 0 0 0 0 0 0 0)
        (v128.and (i16x8.splat (i32.shr_u (local.get $bits) (i32.const 24))) (v128.const i16x8 128 64 32 16 8 4 2 1))))))

(func (export "ls_text")
  (param $dc i32) (param $x i32) (param $y i32) (param $characters i32) (param $count i32)
  (param $font i32) (param $color i32) (result i32)
  (local $glyph i32) (local $row i32)
  (loop $each_character
    (local.set $glyph
      (i32.add (local.get $font) (i32.mul (@load_guest_byte (local.get $characters)) (i32.const GLYPH_SIDE))))
    (local.set $row (i32.const 0))
    (loop $rows
      (call $draw_glyph_row (@dc_address (local.get $dc) (local.get $x) (i32.add (local.get $y) (local.get $row)))
        (i32.shl (@load_guest_byte (i32.add (local.get $glyph) (local.get $row))) (i32.const 24)) (local.get $color))
      (@increase $row (i32.const 1))
      (br_if $rows (i32.lt_u (local.get $row) (i32.const GLYPH_SIDE))))
    (@increase $characters (i32.const 1))
    (@increase $x (i32.const GLYPH_SIDE))
    (br_if $each_character (@more $count)))
  (i32.const 0))
