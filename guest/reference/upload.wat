;; Tracking and uploading of CPU writes to a view. Callers hold the view's lock.

;; Stale rows at most UPLOAD_GAP rows apart share one upload, because a command costs more than a few rows.
(@const UPLOAD_GAP 8)

;; Runs $body with $y, $row, $left and $right set for each row that has pixels in [$start, $end). Afterwards the
;; overlapped rows are [$top, $y).
(@define (@for_each_row_in_range $body)
  (local.set $pitch (@view VIEW_PITCH))
  (local.set $width (@view VIEW_WIDTH))
  (local.set $start (i32.sub (@max (local.get $start) (@view VIEW_START)) (@view VIEW_START)))
  (local.set $end (i32.sub (@min (local.get $end) (@view VIEW_END)) (@view VIEW_START)))
  (local.set $top (local.tee $y (i32.div_u (local.get $start) (local.get $pitch))))
  (local.set $left (i32.shr_u (i32.sub (local.get $start) (i32.mul (local.get $y) (local.get $pitch))) (i32.const 1)))
  (local.set $remaining_bytes (i32.sub (local.get $end) (i32.mul (local.get $y) (local.get $pitch))))
  (loop $rows
    (local.set $right (i32.shr_u (i32.add (local.get $remaining_bytes) (i32.const 1)) (i32.const 1)))
    (local.set $right (@min (local.get $right) (local.get $width)))
    (local.set $row (@row_record (local.get $y)))
    (if (i32.lt_u (local.get $left) (local.get $right)) (then $body))
    (local.set $left (i32.const 0))
    (@increase $y (i32.const 1))
    (@decrease $remaining_bytes (local.get $pitch))
    (br_if $rows (i32.gt_s (local.get $remaining_bytes) (i32.const 0)))))

(@define (@row_left) (i32.load offset=ROW_LEFT (local.get $row)))
(@define (@row_right) (i32.load offset=ROW_RIGHT (local.get $row)))

(@define (@include_row)
  (local.set $left (@min (local.get $left) (@row_left)))
  (local.set $right (@max (local.get $right) (@row_right))))

(func $mark_stale (param $view i32) (param $start i32) (param $end i32)
  (local $top i32) (local $y i32) (local $row i32) (local $left i32) (local $right i32)
  (local $remaining_bytes i32) (local $pitch i32) (local $width i32)
  (@for_each_row_in_range
    (block
      (if (@row_right) (then (@include_row)))
      (i32.store offset=ROW_LEFT (local.get $row) (local.get $left))
      (i32.store offset=ROW_RIGHT (local.get $row) (local.get $right))))
  (@set_view VIEW_STALE_TOP (@min (local.get $top) (@view VIEW_STALE_TOP)))
  (@set_view VIEW_STALE_BOTTOM (@max (local.get $y) (@view VIEW_STALE_BOTTOM))))

;; Uploads each run of stale rows.
(func $upload_stale (param $view i32)
  (local $y i32)
  (if (i32.eqz (@view VIEW_STALE_BOTTOM)) (then (return)))
  (call $publish_draws)
  (local.set $y (@view VIEW_STALE_TOP))
  (loop $runs
    (block $uploaded
      (if (i32.eqz (i32.load offset=ROW_RIGHT (@row_record (local.get $y))))
        (then (@increase $y (i32.const 1)) (br $uploaded)))
      (local.set $y
        (if (result i32) (@is_pending)
          (then (call $upload_written (local.get $view) (local.get $y)))
          (else (call $upload_run (local.get $view) (local.get $y))))))
    (br_if $runs (i32.lt_u (local.get $y) (@view VIEW_STALE_BOTTOM))))
  (call $clear_stale_range (local.get $view)))

;; Clears the stale state of $view without an upload, before the GPU overwrites every pixel.
(func $discard_stale (param $view i32)
  (if (i32.eqz (@view VIEW_STALE_BOTTOM)) (then (return)))
  (@clear_rows (i32.const 0) (@view VIEW_STALE_BOTTOM))
  (call $clear_stale_range (local.get $view)))

(@define (@clear_rows $from $to) (memory.fill (@row_record $from) (i32.const 0) (i32.mul (i32.sub $to $from) (i32.const ROW_BYTES))))

;; Resets the stale row range of $view, and sets its write traps.
(func $clear_stale_range (param $view i32)
  (@set_view VIEW_STALE_TOP (i32.const -1))
  (@set_view VIEW_TRACKED_WRITES (i32.const 0))
  (call $set_traps (i32.const WRITE_TRAPS) (@view VIEW_START) (@view VIEW_END))
  (i32.atomic.store offset=VIEW_STALE_BOTTOM (local.get $view) (i32.const 0)))

;; Sets $left, $right and $bottom to the bounds of the run that starts at row $top. Runs $body for each stale row, with
;; $row set to the row's record and $y to the next row index.
(@define (@measure_run $body)
  (local.set $y (local.get $top))
  (local.set $left (i32.const -1))
  (loop $rows
    (local.set $row (@row_record (local.get $y)))
    (@increase $y (i32.const 1))
    (if (@row_right)
      (then
        (@include_row)
        $body
        (local.set $bottom (local.get $y))))
    (br_if $rows
      (i32.and (i32.lt_u (local.get $y) (@view VIEW_STALE_BOTTOM))
               (i32.le_u (i32.sub (local.get $y) (local.get $bottom)) (i32.const UPLOAD_GAP))))))

;; Uploads the run that starts at row $top, and returns the next row index.
(func $upload_run (param $view i32) (param $top i32) (result i32)
  (local $y i32) (local $row i32) (local $left i32) (local $right i32) (local $bottom i32)
  (@measure_run (nop))
  (@upload_rows (i32.const 0)))

;; Uploads the rectangle from ($left, $top) to ($right, $bottom), clears its stale rows, and returns $bottom.
(@define (@upload_rows $mask)
  (@set_view VIEW_TICKET
    (call $gpu_upload (@view VIEW_TARGET) (local.get $left) (local.get $top)
      (i32.sub (local.get $right) (local.get $left)) (i32.sub (local.get $bottom) (local.get $top))
      (@pixel_address (local.get $left) (local.get $top)) (@view VIEW_PITCH) $mask (@view VIEW_WIDTH)))
  (@set_view VIEW_UPLOADING (i32.const 1))
  (@clear_rows (local.get $top) (local.get $bottom))
  (local.get $bottom))

;; Waits until no upload is reading the memory of $view.
(func $finish_uploads (param $view i32)
  (if (@view VIEW_UPLOADING)
    (then
      (call $gpu_wait (@view VIEW_TICKET))
      (@set_view VIEW_UPLOADING (i32.const 0)))))
