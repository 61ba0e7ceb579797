;; Blts that fill, stretch, or have a colour key.

(func (export "ls_color_fill") (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $color i32) (result i32)
  (call $clear_description)
  (@set_field DESC_SIZE (i32.const DDBLTFX_BYTES))
  (@set_field DDBLTFX_FILL_COLOR (local.get $color))
  (@push_arguments5 (@store_rect PAGE_RECT (local.get $x) (local.get $y)) (i32.const 0) (i32.const 0)
    (i32.or (i32.const DDBLT_WAIT) (i32.const DDBLT_COLORFILL)) (@guest_address PAGE_STRUCTURE))
  (@call_method (@surface SURFACE_OBJECT) DDSURFACE_BLT))

;; Calls Blt with the caller's rectangle, $source and $source_corner.
(@define (@blt_scaled $factor $blt_flags)
  (block (result i32)
    (@push_arguments5 (@store_rect PAGE_RECT (local.get $x) (local.get $y)) (@get_surface_object (local.get $source))
      (call $store_rect (i32.const PAGE_SOURCE_RECT)
        (i32.and (local.get $source_corner) (i32.const 0xFFFF)) (i32.shr_u (local.get $source_corner) (i32.const 16))
        (i32.div_u (local.get $width) $factor) (i32.div_u (local.get $height) $factor))
      (i32.or (i32.const DDBLT_WAIT) (i32.const $blt_flags)) (i32.const 0))
    (@call_method (@surface SURFACE_OBJECT) DDSURFACE_BLT)))

;; $color_key is the guest address of a DDCOLORKEY, or 0 to remove the key.
(func $set_color_key (param $surface i32) (param $color_key i32) (result i32)
  (@push_arguments2 (i32.const DDCKEY_SRCBLT) (local.get $color_key))
  (@call_method (@surface SURFACE_OBJECT) DDSURFACE_SET_COLOR_KEY))

(func (export "ls_keyed_blt") (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_corner i32) (param $key i32) (result i32)
  (local $status i32)
  (@set_field 0 (local.get $key))
  (@set_field 4 (local.get $key))
  (@return_if_error (call $set_color_key (local.get $source) (@guest_address PAGE_STRUCTURE)))
  (@return_if_error (@blt_scaled (i32.const 1) DDBLT_KEYSRC))
  (call $set_color_key (local.get $source) (i32.const 0)))

(func (export "ls_stretch_blt") (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_corner i32) (param $scale i32) (result i32)
  (@blt_scaled (local.get $scale) 0))
