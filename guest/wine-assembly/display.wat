;; The emulator's display source: a GPU target presented by the stream (STATE_SHOWN_TARGET), or the DIB of a surface
;; attached to the window (STATE_SHOWN_BITS). At most one of the two fields is set.

(import "lazysync" "gpu_copy" (func $gpu_copy (param i32 i32 i32 i32 i32 i32 i32 i32)))
(import "lazysync" "gpu_present" (func $gpu_present (param i32)))

;; The bits and pitch from this thread's last gdi_surface_create call.
(global $surface_bits (mut i32) (i32.const 0))
(global $surface_pitch (mut i32) (i32.const 0))

(func (export "host.gdi_surface_create")
  (param $id i32) (param $width i32) (param $height i32) (param $bits_per_pixel i32) (param $bits i32) (param $pitch i32)
  (param i32 i32 i32 i32 i32 i32) (result i32)
  (global.set $surface_bits (local.get $bits))
  (global.set $surface_pitch (local.get $pitch))
  (i32.const 1))

(func (export "host.gdi_surface_attach") (param $id i32) (param $window i32) (result i32)
  (@set_state STATE_SHOWN_TARGET (i32.const 0))
  (@set_state STATE_SHOWN_BITS (global.get $surface_bits))
  (@set_state STATE_SHOWN_PITCH (global.get $surface_pitch))
  (i32.const 1))

(@record PRESENT TARGET GAMMA X Y WIDTH HEIGHT WINDOW TO_X TO_Y)

;; The gamma table only widens RGB565 for the display.
(func $execute_present (param $payload i32)
  (@set_state STATE_SHOWN_BITS (i32.const 0))
  (@set_state STATE_SHOWN_TARGET (call $find_target (@get_payload_field PRESENT_TARGET)))
  (@set_state STATE_SHOWN_X (i32.sub (@get_payload_field PRESENT_X) (@get_payload_field PRESENT_TO_X)))
  (@set_state STATE_SHOWN_Y (i32.sub (@get_payload_field PRESENT_Y) (@get_payload_field PRESENT_TO_Y))))

(func $has_size (param $target i32) (param $width i32) (param $height i32) (result i32)
  (i32.and (i32.eq (@get_resource_field (local.get $target) RESOURCE_WIDTH) (local.get $width))
           (i32.eq (@get_resource_field (local.get $target) RESOURCE_HEIGHT) (local.get $height))))

;; Returns the binding's display target, recreated if its size is not $width by $height.
(func $get_display_target (param $width i32) (param $height i32) (result i32)
  (if (i32.eqz (call $has_size (@get_state STATE_SCREEN_TARGET) (local.get $width) (local.get $height)))
    (then
      (if (@get_state STATE_SCREEN_TARGET) (then (call $gpu_destroy (@get_state STATE_SCREEN_TARGET))))
      (@set_state STATE_SCREEN_TARGET (call $create_target (i32.const 0) (local.get $width) (local.get $height)))))
  (@get_state STATE_SCREEN_TARGET))

;; Presents the top left corner of the display, unless the emulator has displayed nothing since the last call.
(func (export "show") (param $width i32) (param $height i32)
  (local $target i32) (local $screen i32)
  (local.set $target (@get_state STATE_SHOWN_TARGET))
  (if (i32.eqz (i32.or (local.get $target) (@get_state STATE_SHOWN_BITS))) (then (return)))
  (if (call $has_size (local.get $target) (local.get $width) (local.get $height))
    (then (local.set $screen (local.get $target)))
    (else
      (local.set $screen (call $get_display_target (local.get $width) (local.get $height)))
      (if (local.get $target)
        (then
          (call $gpu_copy (local.get $screen) (i32.const 0) (i32.const 0) (local.get $width) (local.get $height)
            (local.get $target) (@get_state STATE_SHOWN_X) (@get_state STATE_SHOWN_Y)))
        (else
          (call $gpu_wait (call $gpu_upload (local.get $screen) (i32.const 0) (i32.const 0) (local.get $width) (local.get $height)
            (@get_state STATE_SHOWN_BITS) (@get_state STATE_SHOWN_PITCH) (i32.const 0) (i32.const 0)))))))
  (call $gpu_present (local.get $screen))
  (@set_state STATE_SHOWN_TARGET (i32.const 0))
  (@set_state STATE_SHOWN_BITS (i32.const 0)))
