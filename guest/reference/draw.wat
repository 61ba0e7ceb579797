;; GPU commands. Each thread buffers its draws, and publishes them before its next other command and before any
;; operation that unblocks another thread.

(@record DRAW TARGET X Y WIDTH HEIGHT SEED TEXTURE)
(@const DRAW_BUFFER_BYTES 1792) ;; 64 draws

(global $buffered_bytes (mut i32) (i32.const 0))

(@define (@draw_buffer) (i32.add (global.get $self) (i32.const SELF_DRAWS)))

(func $publish_draws
  (local $draw i32) (local $end i32)
  (local.set $end (i32.add (local.tee $draw (@draw_buffer)) (global.get $buffered_bytes)))
  (global.set $buffered_bytes (i32.const 0))
  (loop $next
    (if (i32.lt_u (local.get $draw) (local.get $end))
      (then
        (call $gpu_draw (i32.load offset=DRAW_TARGET (local.get $draw))
          (i32.load offset=DRAW_X (local.get $draw)) (i32.load offset=DRAW_Y (local.get $draw))
          (i32.load offset=DRAW_WIDTH (local.get $draw)) (i32.load offset=DRAW_HEIGHT (local.get $draw))
          (i32.load offset=DRAW_SEED (local.get $draw)) (i32.load offset=DRAW_TEXTURE (local.get $draw)))
        (@increase $draw (i32.const DRAW_BYTES))
        (br $next)))))

;; A GPU operation stops at a failed readback, since the memory that it would upload is out of date.
(@define (@return_if_readback_failed $result) (if (global.get $error) (then (return $result))))

;; Synchronises and returns the GPU target of $view. $intent is applied to overlapping views: INTENT_FENCE for a GPU
;; read, INTENT_WRITE for a GPU write. If $view is pending, they are already synchronised.
(func $sync_target (param $view i32) (param $intent i32) (result i32)
  (if (i32.eqz (@is_pending))
    (then (call $sync_range (@view VIEW_START) (@view VIEW_END) (local.get $intent) (local.get $view))))
  (@return_if_readback_failed (i32.const 0))
  (if (i32.atomic.load offset=VIEW_STALE_BOTTOM (local.get $view))
    (then
      (@acquire (local.get $view))
      (call $upload_stale (local.get $view))
      (@release (local.get $view))))
  (@view VIEW_TARGET))

(@define (@source_target $handle)
  (call $sync_target (i32.load offset=SURFACE_VIEW $handle) (i32.const INTENT_FENCE)))

;; Synchronises the GPU target of $surface, marks the rectangle pending, and returns the target.
(func $prepare_draw_target
  (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32) (result i32)
  (local $view i32)
  (local.set $view (@surface SURFACE_VIEW))
  (if (i32.and (i32.eq (local.get $width) (@view VIEW_WIDTH)) (i32.eq (local.get $height) (@view VIEW_HEIGHT)))
    (then
      (@acquire (local.get $view))
      (call $discard_stale (local.get $view))
      (@release (local.get $view))))
  (call $sync_target (local.get $view) (i32.const INTENT_WRITE))
  (@return_if_readback_failed (i32.const 0))
  (@acquire (local.get $view))
  (call $mark_pending (local.get $view) (local.get $x) (local.get $y)
    (i32.add (local.get $x) (local.get $width)) (i32.add (local.get $y) (local.get $height)))
  (@release (local.get $view)))

(func (export "ls_draw")
  (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $seed i32) (param $texture i32) (result i32)
  (local $target i32) (local $draw i32)
  (@return_if_clipped (local.get $surface))
  (if (local.get $texture) (then (local.set $texture (@source_target (local.get $texture)))))
  (local.set $target
    (call $prepare_draw_target (local.get $surface) (local.get $x) (local.get $y) (local.get $width) (local.get $height)))
  (@return_if_readback_failed (call $take_error))
  (if (i32.eq (global.get $buffered_bytes) (i32.const DRAW_BUFFER_BYTES)) (then (call $publish_draws)))
  (local.set $draw (i32.add (@draw_buffer) (global.get $buffered_bytes)))
  (global.set $buffered_bytes (i32.add (global.get $buffered_bytes) (i32.const DRAW_BYTES)))
  (i32.store offset=DRAW_TARGET (local.get $draw) (local.get $target))
  (i32.store offset=DRAW_X (local.get $draw) (local.get $x))
  (i32.store offset=DRAW_Y (local.get $draw) (local.get $y))
  (i32.store offset=DRAW_WIDTH (local.get $draw) (local.get $width))
  (i32.store offset=DRAW_HEIGHT (local.get $draw) (local.get $height))
  (i32.store offset=DRAW_SEED (local.get $draw) (local.get $seed))
  (i32.store offset=DRAW_TEXTURE (local.get $draw) (local.get $texture))
  (i32.const 0))

(func (export "ls_blt")
  (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_x i32) (param $source_y i32) (result i32)
  (local $target i32)
  (local.set $source (@source_target (local.get $source)))
  (local.set $target
    (call $prepare_draw_target (local.get $surface) (local.get $x) (local.get $y) (local.get $width) (local.get $height)))
  (@return_if_readback_failed (call $take_error))
  (call $publish_draws)
  (call $gpu_copy (local.get $target) (local.get $x) (local.get $y) (local.get $width) (local.get $height)
    (local.get $source) (local.get $source_x) (local.get $source_y))
  (i32.const 0))

;; The pending and stale state is stored in the view, so swapping views keeps that state with the memory.
(func (export "ls_flip") (param $front i32) (param $back i32) (result i32)
  (@refuse_if (i32.or (i32.load offset=SURFACE_LOCKED (local.get $front)) (i32.load offset=SURFACE_LOCKED (local.get $back)))
    REFUSED_SURFACE_BUSY)
  (@swap_field SURFACE_ADDRESS)
  (@swap_field SURFACE_PITCH)
  (@swap_field SURFACE_VIEW)
  (i32.const 0))

(func (export "ls_present") (param $surface i32) (result i32)
  (call $publish_draws)
  (local.set $surface (@source_target (local.get $surface)))
  (@return_if_readback_failed (call $take_error))
  (call $gpu_present (local.get $surface))
  (i32.const 0))
