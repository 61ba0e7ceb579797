;; The slot report: counters, log records and faults.

(@define (@add_to_counter $counter $amount)
  (drop (i64.atomic.rmw.add offset=REPORT_COUNTERS (i32.shl $counter (i32.const 3)) (i64.extend_i32_u $amount))))

;; In the renderer, the thread whose command is being counted.
(global $attributed_thread (mut i32) (i32.const 0))

(func $read_trace_clock (result f64)
  (if (result f64) (@is_tracing) (then (call $now)) (else (f64.const 0))))

;; Logs an interval from $start to the current time, if the slot is traced.
(func $trace_interval (param $kind i32) (param $value i32) (param $start f64)
  (if (@is_tracing)
    (then (call $append_record (local.get $kind) (local.get $value) (local.get $start) (call $now)))))

(func (export "stamp") (param $kind i32)
  (local $time f64)
  (local.set $time (call $now))
  (call $append_record (local.get $kind) (i32.const 0) (local.get $time) (local.get $time)))

;; Records past the log's end are counted and dropped.
(func $append_record (param $kind i32) (param $value i32) (param $start f64) (param $end f64)
  (local $record i32)
  (local.set $record (i32.atomic.rmw.add (i32.const REPORT_LOG_COUNT) (i32.const 1)))
  (if (i32.ge_u (local.get $record) (i32.const MAX_LOG_RECORDS)) (then (return)))
  (local.set $record (i32.add (i32.const LOG) (i32.mul (local.get $record) (i32.const RECORD_BYTES))))
  (i32.store8 offset=RECORD_KIND (local.get $record) (local.get $kind))
  (i32.store8 offset=RECORD_CAUSE (local.get $record) (@current_cause))
  (i32.store offset=RECORD_STEP (local.get $record) (@current_step))
  (i32.store offset=RECORD_VALUE (local.get $record) (local.get $value))
  (i32.store offset=RECORD_OWNER (local.get $record)
    (select (global.get $attributed_thread) (global.get $thread) (global.get $attributed_thread)))
  (f64.store offset=RECORD_START (local.get $record) (local.get $start))
  (f64.store offset=RECORD_END (local.get $record) (local.get $end)))

;; Stops every thread of the instance. The first fault is the one reported.
(func $stop_threads (export "stop") (param $fault i32) (param $step i32) (param $a i32) (param $b i32) (param $c i32)
  (if (i32.eqz (i32.atomic.rmw.cmpxchg (i32.const REPORT_FAULT) (i32.const 0) (local.get $fault)))
    (then
      (i32.store (i32.const REPORT_FAULT_STEP) (local.get $step))
      (i32.store offset=0 (i32.const REPORT_FAULT_VALUES) (local.get $a))
      (i32.store offset=4 (i32.const REPORT_FAULT_VALUES) (local.get $b))
      (i32.store offset=8 (i32.const REPORT_FAULT_VALUES) (local.get $c))))
  (@wake_all (i32.const RING_LIMIT))
  (@wake_all (i32.const RING_TAIL))
  (@wake_all (i32.const SLOT_GENERATION))
  (@wake_all (i32.const BUSY_HELPER_COUNT)))

;; Stops the instance with $fault, and traps.
(func $raise_fault (export "fault") (param $fault i32) (param $a i32) (param $b i32) (param $c i32)
  (call $stop_threads (local.get $fault) (@current_step) (local.get $a) (local.get $b) (local.get $c))
  (unreachable))

;; Ends the case as a failure with the artifact's $message. Never returns.
(func (export "fail") (param $message i32) (param $length i32) (param $value i32)
  (call $raise_fault (i32.const FAULT_FAILED) (local.get $message) (local.get $length) (local.get $value)))

;; Ends the case as UNSUPPORTED with the artifact's $message. Never returns.
(func (export "unsupported") (param $message i32) (param $length i32) (param $value i32)
  (call $raise_fault (i32.const FAULT_UNSUPPORTED) (local.get $message) (local.get $length) (local.get $value)))

;; The maximum number of calls to stubs without a result, because a runtime may poll such a stub indefinitely.
(@const MAX_MISSING_CALLS 100000)

;; Called by the generated stub of unknown import $import. A stub without a result is recorded and returns 0, so that
;; one run reports all such imports.
(func (export "stub") (param $import i32) (param $has_result i32)
  (local $index i32)
  (if (i32.eqz (local.get $has_result))
    (then
      (if (i32.ge_u (i32.atomic.rmw.add (i32.const MISSING_CALLS) (i32.const 1)) (i32.const MAX_MISSING_CALLS))
        (then (call $raise_fault (i32.const FAULT_STUB) (i32.const 0) (i32.const 0) (i32.const 0))))))
  (if (i32.load8_u offset=STUBS_CALLED (local.get $import)) (then (return)))
  (if (i32.atomic.rmw8.xchg_u offset=STUBS_CALLED (local.get $import) (i32.const 1)) (then (return)))
  (if (local.get $has_result)
    (then
      (call $append_record (i32.const LOG_STUB) (local.get $import) (f64.const 0) (f64.const 0))
      (return)))
  (local.set $index (i32.atomic.rmw.add (i32.const REPORT_MISSING_COUNT) (i32.const 1)))
  (if (i32.lt_u (local.get $index) (i32.const MAX_MISSING))
    (then (i32.store16 offset=REPORT_MISSING (i32.shl (local.get $index) (i32.const 1)) (local.get $import)))))
