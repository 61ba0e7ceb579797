;; Barriers are keyed by address. Each 256-byte granule of DIB memory has a read trap and a write trap. An access whose
;; traps are clear skips the barrier.
;;
;; Traps are set on every granule that a range overlaps, and cleared only on granules that a range covers. A granule
;; shared by two views therefore stays trapped, and the slow path compares exact byte ranges.

(@define (@granule_index $linear) (i32.shr_u $linear (i32.const GRANULE_SHIFT)))
(@define (@granule_ceiling $linear) (@granule_index (i32.add $linear (i32.const GRANULE_MASK))))

(func $set_traps (param $traps i32) (param $start i32) (param $end i32)
  (memory.fill (i32.add (local.get $traps) (@granule_index (local.get $start))) (i32.const 1)
    (i32.sub (@granule_ceiling (local.get $end)) (@granule_index (local.get $start)))))

(func $clear_traps (param $traps i32) (param $start i32) (param $end i32)
  (local.set $start (@granule_ceiling (local.get $start)))
  (local.set $end (@granule_index (local.get $end)))
  (if (i32.lt_u (local.get $start) (local.get $end))
    (then
      (atomic.fence)
      (memory.fill (i32.add (local.get $traps) (local.get $start)) (i32.const 0)
        (i32.sub (local.get $end) (local.get $start))))))

;; Flags the granule of $linear, a view's start or end address, unless $linear is granule-aligned.
(func $mark_edge (param $linear i32)
  (if (i32.and (local.get $linear) (i32.const GRANULE_MASK))
    (then (i32.store8 offset=EDGES (@granule_index (local.get $linear)) (i32.const 1)))))

(@define (@is_edge $linear) (i32.load8_u offset=EDGES (@granule_index $linear)))

(func $reset_granules (param $start i32) (param $bytes i32)
  (local $end i32)
  (local.set $end (i32.add (local.get $start) (local.get $bytes)))
  (call $clear_traps (i32.const READ_TRAPS) (local.get $start) (local.get $end))
  (call $clear_traps (i32.const WRITE_TRAPS) (local.get $start) (local.get $end))
  (call $clear_traps (i32.const EDGES) (local.get $start) (local.get $end)))

;; Access intents for $sync_range.
(@const INTENT_READ 0)  ;; read back if the range overlaps pending rows
(@const INTENT_FENCE 1) ;; read back all pending pixels of the overlapping views
(@const INTENT_WRITE 2) ;; as INTENT_FENCE, then wait for uploads and mark the range stale

(@define (@overlaps $from $to)
  (i32.and (i32.lt_u (local.get $start) $to) (i32.lt_u $from (local.get $end))))

(@define (@overlaps_view)
  (@overlaps (@view VIEW_START) (i32.atomic.load offset=VIEW_END (local.get $view))))

;; Applies $intent to every view, other than $except, that overlaps the linear range [$start, $end).
(func $sync_range (param $start i32) (param $end i32) (param $intent i32) (param $except i32)
  (local $page i32) (local $owner i32) (local $view i32)
  (local.set $page (@page_index (local.get $start)))
  (loop $allocations
    (if (local.tee $owner (i32.load (@page_entry OWNERS (local.get $page))))
      (then
        (local.set $view (i32.load (@page_entry VIEWS (local.get $owner))))
        (loop $views
          (if (local.get $view)
            (then
              (if (i32.and (@overlaps_view) (i32.ne (local.get $view) (local.get $except)))
                (then (call $sync_view (local.get $view) (local.get $start) (local.get $end) (local.get $intent))))
              (local.set $view (@view VIEW_NEXT))
              (br $views))))
        (local.set $page (i32.add (local.get $owner) (i32.load (@page_entry RUNS (local.get $owner))))))
      (else (@increase $page (i32.const 1))))
    (br_if $allocations (i32.lt_u (@page_start (local.get $page)) (local.get $end)))))

(func $sync_view (param $view i32) (param $start i32) (param $end i32) (param $intent i32)
  (local $bottom i32)
  (local.set $bottom (@is_pending))
  (if (i32.ne (local.get $intent) (i32.const INTENT_WRITE))
    (then (if (i32.eqz (local.get $bottom)) (then (return)))))
  (if (i32.eq (local.get $intent) (i32.const INTENT_READ))
    (then (if (i32.eqz (@overlaps (@pending_start) (@pending_end (local.get $bottom)))) (then (return)))))
  (@acquire (local.get $view))
  (call $read_back (local.get $view))
  (if (i32.eq (local.get $intent) (i32.const INTENT_WRITE))
    (then
      (call $finish_uploads (local.get $view))
      ;; If the readback failed, the write is not tracked, and $error holds the status.
      (if (i32.eqz (@is_pending))
        (then (call $mark_stale (local.get $view) (local.get $start) (local.get $end))))))
  (@release (local.get $view)))

(func $run_read_barrier (param $start i32) (param $end i32)
  (call $sync_range (local.get $start) (local.get $end) (i32.const INTENT_READ) (i32.const 0)))

;; Rounds [$start, $end) out to granules that contain no view edge, so that later writes to them are not trapped.
(func $run_write_barrier (param $start i32) (param $end i32)
  (if (i32.eqz (@is_edge (local.get $start)))
    (then (local.set $start (i32.shl (@granule_index (local.get $start)) (i32.const GRANULE_SHIFT)))))
  (if (i32.eqz (@is_edge (local.get $end)))
    (then (local.set $end (i32.shl (@granule_ceiling (local.get $end)) (i32.const GRANULE_SHIFT)))))
  (call $sync_range (local.get $start) (local.get $end) (i32.const INTENT_WRITE) (i32.const 0))
  (if (i32.eqz (global.get $error))
    (then (call $clear_traps (i32.const WRITE_TRAPS) (local.get $start) (local.get $end)))))

(@define (@bit_offset $trap) (i64.extend_i32_u (i32.shl $trap (i32.const 3)))) ;; shift counts are modulo 64

;; Returns true if any granule of [$start, $end) is set in $traps. Tests eight granules per load.
(func $is_any_trapped (param $start i32) (param $end i32) (param $traps i32) (result i32)
  (local $first i32) (local $last i32) (local $trap_group i64) (local $combined i64)
  (local.set $first (i32.add (local.get $traps) (@granule_index (local.get $start))))
  (local.set $last (i32.add (local.get $traps) (@granule_index (i32.sub (local.get $end) (i32.const 1)))))
  (local.set $start (i32.and (local.get $first) (i32.const -8)))
  (local.set $end (i32.and (local.get $last) (i32.const -8)))
  (local.set $trap_group (i64.and (i64.atomic.load (local.get $start)) (i64.shl (i64.const -1) (@bit_offset (local.get $first)))))
  (if (i32.ne (local.get $start) (local.get $end))
    (then
      (loop $next
        (local.set $combined (i64.or (local.get $combined) (local.get $trap_group)))
        (@increase $start (i32.const 8))
        (local.set $trap_group (i64.atomic.load (local.get $start)))
        (br_if $next (i32.ne (local.get $start) (local.get $end))))))
  (i64.ne (i64.const 0)
    (i64.or (local.get $combined) (i64.shl (local.get $trap_group) (@bit_offset (i32.xor (local.get $last) (i32.const 7)))))))

(func $run_barrier (param $linear i32) (param $bytes i32) (param $traps i32)
  (if (i32.eqz (local.get $bytes)) (then (return)))
  (if (i32.eqz (call $is_any_trapped (local.get $linear) (i32.add (local.get $linear) (local.get $bytes)) (local.get $traps)))
    (then (return)))
  (if (i32.eq (local.get $traps) (i32.const WRITE_TRAPS))
    (then (call $run_write_barrier (local.get $linear) (i32.add (local.get $linear) (local.get $bytes))))
    (else (call $run_read_barrier (local.get $linear) (i32.add (local.get $linear) (local.get $bytes))))))
