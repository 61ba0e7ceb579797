;; Colour fills, and keyed and stretched Blts. They run on the CPU, through the same barrier as any other access.

(func (export "ls_color_fill")
  (param $dc i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32) (param $color i32) (result i32)
  (@for_each_row (call $fill_span (@row_address) (@row_bytes) (@repeat_halfword (local.get $color))))
  (i32.const 0))

(@const NO_KEY -1)

;; Copies from $source at $source_corner, enlarged $scale times, every pixel that does not equal $key.
(func $copy_pixels
  (param $dc i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_corner i32) (param $scale i32) (param $key i32) (result i32)
  (local $row i32) (local $column i32) (local $color i32)
  (@for_each_row
    (block
      (local.set $column (i32.const 0))
      (loop $columns
        (local.set $color
          (call $read_loop
            (@dc_address (local.get $source)
              (i32.add (i32.and (local.get $source_corner) (i32.const 0xFFFF)) (i32.div_u (local.get $column) (local.get $scale)))
              (i32.add (i32.shr_u (local.get $source_corner) (i32.const 16)) (i32.div_u (local.get $row) (local.get $scale))))
            (i32.const 2) (i32.const 2) (i32.const 1) (i32.const 0)))
        (if (i32.ne (local.get $color) (local.get $key))
          (then
            (drop (call $write_loop (@dc_address (local.get $dc) (i32.add (local.get $x) (local.get $column)) (local.get $y))
              (i32.const 2) (i32.const 2) (i32.const 1) (local.get $color) (i32.const 0)))))
        (@increase $column (i32.const 1))
        (br_if $columns (i32.ne (local.get $column) (local.get $width))))
      (@increase $row (i32.const 1))))
  (i32.const 0))

(func (export "ls_keyed_blt")
  (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_corner i32) (param $key i32) (result i32)
  (call $copy_pixels (local.get $surface) (local.get $x) (local.get $y) (local.get $width) (local.get $height)
    (local.get $source) (local.get $source_corner) (i32.const 1) (local.get $key)))

(func (export "ls_stretch_blt")
  (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_corner i32) (param $scale i32) (result i32)
  (call $copy_pixels (local.get $surface) (local.get $x) (local.get $y) (local.get $width) (local.get $height)
    (local.get $source) (local.get $source_corner) (local.get $scale) (i32.const NO_KEY)))
