;; Surfaces: their DirectDraw state, and the policy's readback decision at Lock.

;; A surface record starts with a DC record, so a surface handle is also a DC handle.
(@record SURFACE ADDRESS WIDTH HEIGHT PITCH VIEW REFERENCES LOCKED HAS_DC)

(@define (@surface $field) (i32.load (i32.add (local.get $surface) (i32.const $field))))
(@define (@set_surface $field $value) (i32.store (i32.add (local.get $surface) (i32.const $field)) $value))

(@define (@refuse_if $condition $error_code) (if $condition (then (return (i32.const $error_code)))))

(@define (@validate_layout)
  (@refuse_if
    (i32.or (i32.eqz (@is_in_range (local.get $address) DIB_GUEST DIB_SIZE))
      (i32.or (i32.le_s (local.get $pitch) (i32.const 0)) (i32.and (local.get $pitch) (i32.const 3))))
    REFUSED_INVALID_PARAMS))

(func $attach_memory (param $surface i32) (param $address i32) (param $width i32) (param $height i32) (param $pitch i32)
  (call $select_bitmap (local.get $surface) (local.get $address) (local.get $width) (local.get $height) (local.get $pitch))
  (@set_surface SURFACE_VIEW
    (call $new_view (i32.sub (local.get $address) (i32.const DIB_BIAS))
      (local.get $width) (local.get $height) (local.get $pitch))))

(func (export "ls_create") (param $address i32) (param $width i32) (param $height i32) (param $pitch i32) (result i32)
  (local $surface i32)
  (@validate_layout)
  (local.set $surface (call $new_record (i32.const SURFACE_BYTES)))
  (@set_surface SURFACE_REFERENCES (i32.const 1))
  (call $attach_memory (local.get $surface) (local.get $address) (local.get $width) (local.get $height) (local.get $pitch))
  (local.get $surface))

;; Returns true if the policy reads $surface back now rather than at the first access.
(func $is_eager (param $surface i32) (result i32)
  (if (@policy_is POLICY_EXCLUSIVE)
    (then
      (return
        (i32.or (i32.gt_u (i32.atomic.load (i32.const LIVE_THREADS)) (i32.const 1))
          (i32.or (@surface SURFACE_HAS_DC) (call $has_bitmap_alias (@surface SURFACE_VIEW)))))))
  (@policy_is POLICY_EAGER))

;; Prepares $surface for CPU access. Draws have already set the traps, so a lazy policy only publishes the buffered
;; draws, for the thread that will read back.
(func $prepare_cpu_access (param $surface i32)
  (local $view i32)
  (local.set $view (@surface SURFACE_VIEW))
  (call $publish_draws)
  (if (call $is_eager (local.get $surface))
    (then (call $sync_range (@view VIEW_START) (@view VIEW_END) (i32.const INTENT_FENCE) (i32.const 0)))))

(func $lock_surface (export "ls_lock")
  (param $surface i32) (param $left i32) (param $top i32) (param $right i32) (param $bottom i32) (result i32)
  (@refuse_if
    (i32.or
      (i32.or (i32.gt_u (local.get $left) (local.get $right)) (i32.gt_u (local.get $right) (@surface SURFACE_WIDTH)))
      (i32.or (i32.gt_u (local.get $top) (local.get $bottom)) (i32.gt_u (local.get $bottom) (@surface SURFACE_HEIGHT))))
    REFUSED_INVALID_PARAMS)
  (@refuse_if (@surface SURFACE_LOCKED) REFUSED_SURFACE_BUSY)
  (call $prepare_cpu_access (local.get $surface))
  (if (global.get $error) (then (return (call $take_error))))
  (@set_surface SURFACE_LOCKED (i32.const 1))
  (@dc_address (local.get $surface) (local.get $left) (local.get $top)))

;; The barrier sees each access, so the flags add nothing.
(func (export "ls_lock_with_flags")
  (param $surface i32) (param $left i32) (param $top i32) (param $right i32) (param $bottom i32) (param $flags i32) (result i32)
  (call $lock_surface (local.get $surface) (local.get $left) (local.get $top) (local.get $right) (local.get $bottom)))

(func (export "ls_unlock") (param $surface i32) (result i32)
  (@refuse_if (i32.eqz (@surface SURFACE_LOCKED)) REFUSED_NOT_LOCKED)
  (@set_surface SURFACE_LOCKED (i32.const 0))
  (i32.const 0))

(func (export "ls_get_dc") (param $surface i32) (result i32)
  (@refuse_if (@surface SURFACE_HAS_DC) REFUSED_DC_EXISTS)
  (@set_surface SURFACE_HAS_DC (i32.const 1))
  (call $prepare_cpu_access (local.get $surface))
  (local.get $surface))

(func (export "ls_release_dc") (param $surface i32) (result i32)
  (@refuse_if (i32.eqz (@surface SURFACE_HAS_DC)) REFUSED_NO_DC)
  (@set_surface SURFACE_HAS_DC (i32.const 0))
  (i32.const 0))

(func (export "ls_add_ref") (param $surface i32) (result i32)
  (i32.add (i32.atomic.rmw.add offset=SURFACE_REFERENCES (local.get $surface) (i32.const 1)) (i32.const 1)))

(func (export "ls_release") (param $surface i32) (result i32)
  (local $ref_count i32)
  (local.set $ref_count (i32.sub (i32.atomic.rmw.sub offset=SURFACE_REFERENCES (local.get $surface) (i32.const 1)) (i32.const 1)))
  (if (i32.eqz (local.get $ref_count))
    (then
      (call $retire_view (@surface SURFACE_VIEW))
      (call $free_pages (local.get $surface))))
  (local.get $ref_count))

;; Synchronises the old backing memory first, because the guest may read or reuse that memory immediately.
(func (export "ls_set_desc")
  (param $surface i32) (param $address i32) (param $width i32) (param $height i32) (param $pitch i32) (result i32)
  (@validate_layout)
  (@refuse_if (@surface SURFACE_LOCKED) REFUSED_SURFACE_BUSY)
  (call $retire_view (@surface SURFACE_VIEW))
  (call $attach_memory (local.get $surface) (local.get $address) (local.get $width) (local.get $height) (local.get $pitch))
  (i32.const 0))
