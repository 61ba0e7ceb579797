;; The masked policy: a write to a pending view needs no readback if exactly the written pixels are uploaded. A row's
;; stale column range is exact unless the writes leave gaps. Rows with gaps are recorded in the view's mask, which has
;; one byte per pixel.
;;
;; The writer holds the view's lock until the bytes are stored, so that another thread's readback cannot overwrite
;; them.

;; Tracking costs more than a readback above MAX_TRACKED_WRITES writes between two GPU uses, or above MAX_MASKED_PIXELS
;; mask pixels. The view then does READBACKS_BEFORE_RETRY readbacks before tracking resumes.
(@const MAX_TRACKED_WRITES 2048)
(@const MAX_MASKED_PIXELS 0x8000)
(@const READBACKS_BEFORE_RETRY 255)

;; A run of at most MAX_RECTANGLES rectangles is uploaded without a mask.
(@const MAX_RECTANGLES 4)

(global $locked_view (mut i32) (i32.const 0))

(@define (@end_tracked_write) (if (global.get $locked_view) (then (call $unlock_tracked_view))))

(func $unlock_tracked_view
  (@release (global.get $locked_view))
  (global.set $locked_view (i32.const 0)))

;; Returns the linear address of $bytes contiguous bytes at $address. The caller must write all of them and call
;; @end_tracked_write before the next barrier.
(func $begin_overwrite (param $address i32) (param $bytes i32) (result i32)
  (local $start i32)
  (if (i32.and (@policy_is POLICY_MASKED) (@is_in_range (local.get $address) DIB_GUEST DIB_SIZE))
    (then
      (local.set $start (i32.sub (local.get $address) (i32.const DIB_BIAS)))
      (call $begin_tracked_write (local.get $start) (i32.add (local.get $start) (local.get $bytes)))
      (if (global.get $locked_view) (then (return (local.get $start))))))
  (call $sync_span (local.get $address) (local.get $bytes) (i32.const WRITE_TRAPS)))

(func $begin_tracked_write (param $start i32) (param $end i32)
  (local $view i32)
  (local.set $view (i32.load (@view_list_address (local.get $start))))
  (loop $views
    (if (i32.eqz (local.get $view)) (then (return)))
    (if (i32.and (i32.ne (@is_pending) (i32.const 0)) (@overlaps_view))
      (then
        (@acquire (local.get $view))
        (if (call $try_track_write (local.get $view) (local.get $start) (local.get $end))
          (then
            (global.set $locked_view (local.get $view))
            (call $finish_uploads (local.get $view))
            (return (call $record_write (local.get $start) (local.get $end)))))
        (@release (local.get $view))))
    (local.set $view (@view VIEW_NEXT))
    (br $views)))

(@define (@contains $outer_start $outer_end $inner_start $inner_end)
  (i32.and (i32.le_u $outer_start $inner_start) (i32.le_u $inner_end $outer_end)))

;; Returns nonzero if the write to [$start, $end) is tracked. A write that covers all pending pixels clears the pending
;; state instead.
(func $try_track_write (param $view i32) (param $start i32) (param $end i32) (result i32)
  (@return_false_if (i32.eqz (@is_pending)))
  (if (@contains (local.get $start) (local.get $end) (@pending_start) (@pending_end (@is_pending)))
    (then
      (call $clear_pending (local.get $view))
      (return (i32.const 0))))
  (@return_false_if (i32.eqz (@contains (@view VIEW_START) (@view VIEW_END) (local.get $start) (local.get $end))))
  ;; A partial pixel write needs a readback of the other byte.
  (@return_false_if (i32.and (i32.or (local.get $start) (local.get $end)) (i32.const 1)))
  (@set_view VIEW_TRACKED_WRITES (i32.add (@view VIEW_TRACKED_WRITES) (i32.const 1)))
  (if (i32.gt_u (@view VIEW_TRACKED_WRITES) (i32.const MAX_TRACKED_WRITES))
    (then (@set_view VIEW_RETRY_COUNTDOWN (i32.const READBACKS_BEFORE_RETRY))))
  (if (@view VIEW_RETRY_COUNTDOWN)
    (then
      (@set_view VIEW_RETRY_COUNTDOWN (i32.sub (@view VIEW_RETRY_COUNTDOWN) (i32.const 1)))
      (return (i32.const 0))))
  (if (i32.eqz (@view VIEW_MASK))
    (then
      (@set_view VIEW_MASK
        (call $allocate_pages (i32.const MASKS_START) (i32.const MASKS_SIZE) (i32.mul (@view VIEW_WIDTH) (@view VIEW_HEIGHT))))))
  (@view VIEW_MASK))

(func $free_mask (param $view i32)
  (if (@view VIEW_MASK) (then (call $free_pages (@view VIEW_MASK))))
  (@set_view VIEW_MASK (i32.const 0))
  (@set_view VIEW_RETRY_COUNTDOWN (i32.const 0)))

(@define (@mask_address $column $line) (i32.add (@view VIEW_MASK) (i32.add (i32.mul $line (@view VIEW_WIDTH)) $column)))

(@define (@set_mask $from $to) (memory.fill (@mask_address $from (local.get $y)) (i32.const 1) (i32.sub $to $from)))

(@define (@is_in_mask) (i32.load offset=ROW_IN_MASK (local.get $row)))

;; Initialises row $y of the mask from the row's stale columns. The mask row is undefined before this call.
(func $init_mask_row (param $view i32) (param $y i32)
  (local $row i32)
  (local.set $row (@row_record (local.get $y)))
  (if (@is_in_mask) (then (return)))
  (memory.fill (@mask_address (i32.const 0) (local.get $y)) (i32.const 0) (@view VIEW_WIDTH))
  (@set_mask (@row_left) (@row_right))
  (i32.store offset=ROW_IN_MASK (local.get $row) (i32.const 1)))

;; Records a write to [$start, $end) in $locked_view.
(func $record_write (param $start i32) (param $end i32)
  (call $record_gaps (global.get $locked_view) (local.get $start) (local.get $end))
  (call $mark_stale (global.get $locked_view) (local.get $start) (local.get $end)))

(func $record_gaps (param $view i32) (param $start i32) (param $end i32)
  (local $top i32) (local $y i32) (local $row i32) (local $left i32) (local $right i32)
  (local $remaining_bytes i32) (local $pitch i32) (local $width i32)
  (@for_each_row_in_range
    (if (@row_right)
      (then
        (if (i32.or (@is_in_mask) (i32.or (i32.gt_u (local.get $left) (@row_right)) (i32.lt_u (local.get $right) (@row_left))))
          (then
            (call $init_mask_row (local.get $view) (local.get $y))
            (@set_mask (local.get $left) (local.get $right))))))))

;; Uploads the written pixels of the run at row $top, or only the run's first rectangle. Returns the next row.
(func $upload_written (param $view i32) (param $top i32) (result i32)
  (local $y i32) (local $row i32) (local $left i32) (local $right i32) (local $bottom i32)
  (local $rectangles i32) (local $first_bottom i32) (local $columns i64)
  (@measure_run
    (block
      (if (i32.or (i32.ne (i32.sub (local.get $y) (local.get $bottom)) (i32.const 1)) (i64.ne (i64.load (local.get $row)) (local.get $columns)))
        (then (@increase $rectangles (i32.const 1))))
      (if (@is_in_mask) (then (@increase $rectangles (i32.const MAX_RECTANGLES))))
      (if (i32.eq (local.get $rectangles) (i32.const 1)) (then (local.set $first_bottom (local.get $y))))
      (local.set $columns (i64.load (local.get $row)))))
  (if (i32.le_u (local.get $rectangles) (i32.const MAX_RECTANGLES))
    (then (return (call $upload_rectangle (local.get $view) (local.get $top) (local.get $first_bottom)))))
  (if (i32.gt_u (i32.mul (i32.sub (local.get $right) (local.get $left)) (i32.sub (local.get $bottom) (local.get $top)))
                (i32.const MAX_MASKED_PIXELS))
    (then (@set_view VIEW_RETRY_COUNTDOWN (i32.const READBACKS_BEFORE_RETRY))))
  (local.set $y (local.get $top))
  (loop $rows
    (call $init_mask_row (local.get $view) (local.get $y))
    (@increase $y (i32.const 1))
    (br_if $rows (i32.lt_u (local.get $y) (local.get $bottom))))
  (@upload_rows (@mask_address (local.get $left) (local.get $top))))

;; Uploads rows [$top, $bottom), which have equal stale columns. Clears the pending state if they cover the pending
;; rectangle.
(func $upload_rectangle (param $view i32) (param $top i32) (param $bottom i32) (result i32)
  (local $row i32) (local $left i32) (local $right i32)
  (local.set $row (@row_record (local.get $top)))
  (local.set $left (@row_left))
  (local.set $right (@row_right))
  (if (i32.and (@contains (local.get $left) (local.get $right) (@view VIEW_PENDING_LEFT) (@view VIEW_PENDING_RIGHT))
               (@contains (local.get $top) (local.get $bottom) (@view VIEW_PENDING_TOP) (@is_pending)))
    (then (call $clear_pending (local.get $view))))
  (@upload_rows (i32.const 0)))

;; Writes up to $count adjacent elements at $linear, stopping at the end of $locked_view. Returns the number written.
(func $write_tracked (param $linear i32) (param $size i32) (param $count i32) (param $value i32) (param $step i32) (result i32)
  (local $capacity i32)
  (local.set $capacity (i32.div_u (i32.sub (i32.load offset=VIEW_END (global.get $locked_view)) (local.get $linear)) (local.get $size)))
  (local.set $count (@min (local.get $count) (local.get $capacity)))
  (call $record_write (local.get $linear) (i32.add (local.get $linear) (i32.mul (local.get $count) (local.get $size))))
  (call $write_raw (local.get $linear) (local.get $size) (local.get $size) (local.get $count) (local.get $value) (local.get $step))
  (local.get $count))
