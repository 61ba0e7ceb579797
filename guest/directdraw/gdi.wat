;; GDI on surfaces' DCs. There is no ls_text, since TextOut cannot take a bitmap font from memory.

(func $get_dc (export "ls_get_dc") (param $surface i32) (result i32)
  (local $status i32)
  (@push_argument (@guest_address PAGE_RESULT))
  (@return_if_error (@call_method (@surface SURFACE_OBJECT) DDSURFACE_GET_DC))
  (@set_surface SURFACE_DC (@load_result))
  (@load_result))

(func (export "ls_release_dc") (param $surface i32) (result i32)
  (@push_argument (@surface SURFACE_DC))
  (@call_method (@surface SURFACE_OBJECT) DDSURFACE_RELEASE_DC))

;; A DIB section cannot use existing memory, so a bitmap is a surface whose DC is never released.
(func (export "ls_bitmap") (param $address i32) (param $width i32) (param $height i32) (param $pitch i32) (result i32)
  (local $status i32)
  (@return_if_error (call $create_surface (local.get $address) (local.get $width) (local.get $height) (local.get $pitch) (i32.const 0) (i32.const 0)))
  (call $get_dc (local.get $status)))

(@define (@extract_bits $shift $count $mask) (i32.and ($shift (local.get $color) (i32.const $count)) (i32.const $mask)))

(func $to_rgb565 (param $color i32) (result i32)
  (@or3 (@extract_bits i32.shl 8 0xF800) (@extract_bits i32.shr_u 5 0x7E0) (@extract_bits i32.shr_u 19 0x1F)))

;; Replicates each channel's high bits into its low bits, so that both truncation and rounding recover the RGB565
;; value.
(func $to_colorref (param $color i32) (result i32)
  (i32.or
    (@or3 (@extract_bits i32.shr_u 8 0xF8) (@extract_bits i32.shl 5 0xFC00) (@extract_bits i32.shl 19 0xF80000))
    (@or3 (@extract_bits i32.shr_u 13 0x7) (@extract_bits i32.shr_u 1 0x300) (@extract_bits i32.shl 14 0x70000))))

;; Runs $body for each pixel of the caller's rectangle, after adding the DC and the coordinates as arguments.
(@define (@for_each_pixel $body)
  (loop $next_row
    (local.set $column (i32.const 0))
    (loop $next_column
      (@push_arguments3 (local.get $dc) (i32.add (local.get $x) (local.get $column)) (local.get $y))
      $body
      (@increase $column (i32.const 1))
      (br_if $next_column (i32.lt_u (local.get $column) (local.get $width))))
    (@increase $y (i32.const 1))
    (br_if $next_row (@more $height))))

(func (export "ls_get_pixel") (param $dc i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32) (result i32)
  (local $column i32) (local $sum i32)
  (@for_each_pixel
    (local.set $sum (i32.add (i32.rotl (local.get $sum) (i32.const CHECKSUM_ROTATION)) (call $to_rgb565 (@call_function API_GET_PIXEL)))))
  (local.get $sum))

(func (export "ls_set_pixel")
  (param $dc i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32) (param $color i32) (param $step i32) (result i32)
  (local $column i32)
  (@for_each_pixel
    (block
      (@push_argument (call $to_colorref (local.get $color)))
      (if (@is_error (@call_function API_SET_PIXEL)) (then (return (i32.const E_FAIL))))
      (@increase $color (local.get $step))))
  (i32.const 0))

(func (export "ls_fill_rect")
  (param $dc i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32) (param $color i32) (result i32)
  (local $status i32) (local $brush i32)
  (@push_argument (call $to_colorref (local.get $color)))
  (@return_if_error (@to_hresult (local.tee $brush (@call_function API_CREATE_SOLID_BRUSH))))
  (@push_arguments3 (local.get $dc) (@store_rect PAGE_RECT (local.get $x) (local.get $y)) (local.get $brush))
  (@return_if_error (@to_hresult (@call_function API_FILL_RECT)))
  (@push_argument (local.get $brush))
  (@to_hresult (@call_function API_DELETE_OBJECT)))

(func (export "ls_bit_blt") (param $dc i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_x i32) (param $source_y i32) (result i32)
  (@push_arguments5 (local.get $dc) (local.get $x) (local.get $y) (local.get $width) (local.get $height))
  (@push_arguments4 (local.get $source) (local.get $source_x) (local.get $source_y) (i32.const SRCCOPY))
  (@to_hresult (@call_function API_BIT_BLT)))
