;; A view pairs a range of DIB memory with a GPU target. A region is pending if the target is newer than memory, and
;; stale if memory is newer than the target; only the masked policy allows both in one view. Among overlapping views,
;; at most one is pending, and the others are stale in the overlap.
;;
;; An allocation's view list only grows until the allocation is freed, so threads traverse the list without a lock. A
;; retired view has an empty range, and is reused.

(@record VIEW
  LOCK NEXT CAPACITY
  START END WIDTH HEIGHT PITCH TARGET
  PENDING_LEFT PENDING_TOP PENDING_RIGHT PENDING_BOTTOM ;; PENDING_BOTTOM is 0 if nothing is pending
  STALE_TOP STALE_BOTTOM
  MASK TRACKED_WRITES RETRY_COUNTDOWN ;; see masked.wat
  TICKET UPLOADING)

;; One ROW record per row follows the VIEW record. RIGHT is 0 if the row has no stale columns.
(@record ROW LEFT RIGHT IN_MASK)

(@define (@row_record $y)
  (i32.add (i32.add (local.get $view) (i32.const VIEW_BYTES)) (i32.mul $y (i32.const ROW_BYTES))))

(@define (@view $field) (i32.load (i32.add (local.get $view) (i32.const $field))))
(@define (@set_view $field $value) (i32.store (i32.add (local.get $view) (i32.const $field)) $value))

(@define (@is_pending) (i32.atomic.load offset=VIEW_PENDING_BOTTOM (local.get $view)))

(@define (@pixel_address $x $y)
  (i32.add (@view VIEW_START) (i32.add (i32.mul $y (@view VIEW_PITCH)) (i32.shl $x (i32.const 1)))))

;; The linear range that holds the pending pixels.
(@define (@pending_start) (@pixel_address (@view VIEW_PENDING_LEFT) (@view VIEW_PENDING_TOP)))
(@define (@pending_end $bottom) (@pixel_address (@view VIEW_PENDING_RIGHT) (i32.sub $bottom (i32.const 1))))

(@define (@view_list_address $linear) (@page_entry VIEWS (i32.load (@page_entry OWNERS (@page_index $linear)))))

(func $new_view (param $start i32) (param $width i32) (param $height i32) (param $pitch i32) (result i32)
  (local $view i32)
  (local.set $view (call $acquire_free_view (@view_list_address (local.get $start)) (local.get $height)))
  (@set_view VIEW_START (local.get $start))
  (@set_view VIEW_WIDTH (local.get $width))
  (@set_view VIEW_HEIGHT (local.get $height))
  (@set_view VIEW_PITCH (local.get $pitch))
  (@set_view VIEW_END (@pixel_address (local.get $width) (i32.sub (local.get $height) (i32.const 1))))
  (@set_view VIEW_TARGET (call $gpu_create (local.get $width) (local.get $height)))
  (@set_view VIEW_STALE_TOP (i32.const -1))
  (@set_view VIEW_STALE_BOTTOM (i32.const 0))
  (@clear_rows (i32.const 0) (local.get $height))
  (call $mark_edge (local.get $start))
  (call $mark_edge (@view VIEW_END))
  (call $mark_stale (local.get $view) (local.get $start) (@view VIEW_END))
  (local.get $view))

;; Returns a retired view from $list with capacity for $height rows, adding one if needed.
(func $acquire_free_view (param $list i32) (param $height i32) (result i32)
  (local $view i32)
  (local.set $view (i32.load (local.get $list)))
  (loop $next
    (if (local.get $view)
      (then
        (if (i32.and (i32.eqz (@view VIEW_END)) (i32.ge_u (@view VIEW_CAPACITY) (local.get $height)))
          (then (return (local.get $view))))
        (local.set $view (@view VIEW_NEXT))
        (br $next))))
  (local.set $view
    (call $new_record (i32.add (i32.const VIEW_BYTES) (i32.mul (local.get $height) (i32.const ROW_BYTES)))))
  (@set_view VIEW_CAPACITY (local.get $height))
  (@set_view VIEW_NEXT (i32.load (local.get $list)))
  (i32.store (local.get $list) (local.get $view))
  (local.get $view))

;; Reads $view back, waits for its uploads, and destroys its GPU target.
(func $retire_view (param $view i32)
  (call $publish_draws)
  (@acquire (local.get $view))
  (call $read_back (local.get $view))
  (call $finish_uploads (local.get $view))
  (call $free_mask (local.get $view))
  (call $gpu_destroy (@view VIEW_TARGET))
  (i32.atomic.store offset=VIEW_END (local.get $view) (i32.const 0))
  (@release (local.get $view)))

;; Frees the retired views of the allocation at $first_page, and clears its traps.
(func $free_views (param $first_page i32)
  (local $view i32) (local $next i32)
  (local.set $view (i32.atomic.rmw.xchg (@page_entry VIEWS (local.get $first_page)) (i32.const 0)))
  (loop $next_item
    (if (local.get $view)
      (then
        (local.set $next (@view VIEW_NEXT))
        (call $free_pages (local.get $view))
        (local.set $view (local.get $next))
        (br $next_item))))
  (call $reset_granules (@page_start (local.get $first_page))
    (@page_start (i32.load (@page_entry RUNS (local.get $first_page))))))

;; Adds a rectangle to the pending rectangle of $view. The caller holds the lock.
(func $mark_pending (param $view i32) (param $left i32) (param $top i32) (param $right i32) (param $bottom i32)
  (if (@is_pending)
    (then
      (local.set $left (@min (local.get $left) (@view VIEW_PENDING_LEFT)))
      (local.set $top (@min (local.get $top) (@view VIEW_PENDING_TOP)))
      (local.set $right (@max (local.get $right) (@view VIEW_PENDING_RIGHT)))
      (local.set $bottom (@max (local.get $bottom) (@view VIEW_PENDING_BOTTOM)))))
  (if (i32.or (i32.ne (local.get $top) (@view VIEW_PENDING_TOP)) (i32.ne (local.get $bottom) (@is_pending)))
    (then
      (call $set_traps (i32.const READ_TRAPS)
        (@pixel_address (i32.const 0) (local.get $top))
        (@pixel_address (@view VIEW_WIDTH) (i32.sub (local.get $bottom) (i32.const 1))))))
  (@set_view VIEW_PENDING_LEFT (local.get $left))
  (@set_view VIEW_PENDING_TOP (local.get $top))
  (@set_view VIEW_PENDING_RIGHT (local.get $right))
  (@set_view VIEW_PENDING_BOTTOM (local.get $bottom)))

;; Reads back the pending rectangle of $view with one command, and then clears the read traps. The caller holds the
;; lock, so other threads that need these pixels block.
(func $read_back (param $view i32)
  (local $status i32)
  (if (@is_pending) (then (call $upload_stale (local.get $view))))
  (if (i32.eqz (@is_pending)) (then (return)))
  (call $publish_draws)
  (local.set $status (call $gpu_readback (@view VIEW_TARGET) (@view VIEW_PENDING_LEFT) (@view VIEW_PENDING_TOP)
    (i32.sub (@view VIEW_PENDING_RIGHT) (@view VIEW_PENDING_LEFT))
    (i32.sub (@view VIEW_PENDING_BOTTOM) (@view VIEW_PENDING_TOP))
    (@pending_start) (@view VIEW_PITCH)))
  ;; On failure the pixels stay pending, so that the next access retries.
  (if (local.get $status)
    (then
      (global.set $error (local.get $status))
      (return)))
  (call $clear_pending (local.get $view)))

(func $clear_pending (param $view i32)
  (call $clear_traps (i32.const READ_TRAPS) (@view VIEW_START) (@view VIEW_END))
  (i32.atomic.store offset=VIEW_PENDING_BOTTOM (local.get $view) (i32.const 0)))

;; The status of this thread's failed readback, until $take_error clears the status.
(global $error (mut i32) (i32.const 0))

(func $take_error (export "ls_take_error") (result i32)
  (global.get $error)
  (global.set $error (i32.const 0)))
