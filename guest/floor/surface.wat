;; Surfaces of the lower-bound artifact. GPU commands are not buffered, and Lock reads back its rectangle.

(@record SURFACE ADDRESS PITCH TARGET)

(@define (@get_surface_target $surface) (i32.load offset=SURFACE_TARGET $surface))

(func (export "ls_create") (param $address i32) (param $width i32) (param $height i32) (param $pitch i32) (result i32)
  (local $surface i32)
  (local.set $surface (call $allocate_bytes (i32.const SURFACE_BYTES)))
  (i32.store offset=SURFACE_ADDRESS (local.get $surface) (local.get $address))
  (i32.store offset=SURFACE_PITCH (local.get $surface) (local.get $pitch))
  (i32.store offset=SURFACE_TARGET (local.get $surface) (call $gpu_create (local.get $width) (local.get $height)))
  (call $gpu_wait
    (call $gpu_upload (@get_surface_target (local.get $surface)) (i32.const 0) (i32.const 0) (local.get $width) (local.get $height)
      (local.get $address) (local.get $pitch) (i32.const 0) (i32.const 0)))
  (local.get $surface))

(func (export "ls_lock")
  (param $surface i32) (param $left i32) (param $top i32) (param $right i32) (param $bottom i32) (result i32)
  (local $pitch i32) (local $address i32)
  (local.set $pitch (i32.load offset=SURFACE_PITCH (local.get $surface)))
  (local.set $address
    (i32.add (i32.load offset=SURFACE_ADDRESS (local.get $surface))
      (i32.add (i32.mul (local.get $top) (local.get $pitch)) (i32.shl (local.get $left) (i32.const 1)))))
  (drop (call $gpu_readback (@get_surface_target (local.get $surface)) (local.get $left) (local.get $top)
    (i32.sub (local.get $right) (local.get $left)) (i32.sub (local.get $bottom) (local.get $top))
    (local.get $address) (local.get $pitch)))
  (local.get $address))

(func (export "ls_unlock") (param $surface i32) (result i32) (i32.const 0))

(func (export "ls_draw")
  (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $seed i32) (param $texture i32) (result i32)
  (call $gpu_draw (@get_surface_target (local.get $surface)) (local.get $x) (local.get $y) (local.get $width) (local.get $height)
    (local.get $seed) (select (@get_surface_target (local.get $texture)) (i32.const 0) (local.get $texture)))
  (i32.const 0))

(func (export "ls_blt")
  (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_x i32) (param $source_y i32) (result i32)
  (call $gpu_copy (@get_surface_target (local.get $surface)) (local.get $x) (local.get $y) (local.get $width) (local.get $height)
    (@get_surface_target (local.get $source)) (local.get $source_x) (local.get $source_y))
  (i32.const 0))

(func (export "ls_flip") (param $front i32) (param $back i32) (result i32)
  (@swap_field SURFACE_ADDRESS)
  (@swap_field SURFACE_PITCH)
  (@swap_field SURFACE_TARGET)
  (i32.const 0))

(func (export "ls_present") (param $surface i32) (result i32)
  (call $gpu_present (@get_surface_target (local.get $surface)))
  (i32.const 0))
