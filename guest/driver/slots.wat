;; Slots: the main thread releases a start barrier, and every thread runs its instructions of the same stages.

(import "queue" "attach" (func $attach_queue (param $thread i32)))
(import "queue" "wait_while" (func $wait_while (param $address i32) (param $value i32)))
(import "queue" "finish" (func $finish_gpu_work))
(import "queue" "stamp" (func $log_timestamp (param $kind i32)))

(global $index (mut i32) (i32.const 0))
(global $stage (mut i32) (i32.const 0))
(global $remaining_stages (mut i32) (i32.const 0))

(@define (@first_instruction)
  (i32.load offset=STAGE_STREAMS (@word_address (global.get $stage) (global.get $index))))

(func $attach_thread (param $thread i32)
  (global.set $index (local.get $thread))
  (global.set $thread (@thread_record (local.get $thread)))
  (call $attach_queue (local.get $thread)))

(global $stages_since_work (mut i32) (i32.const 0))
(global $work_result (mut i32) (i32.const 1))

;; Runs the calibration loop if it is due. Each iteration depends on the last, so its time is constant.
(func $run_extra_work
  (local $remaining i32) (local $result i32)
  (global.set $stages_since_work (i32.add (global.get $stages_since_work) (i32.const 1)))
  (if (i32.lt_u (global.get $stages_since_work) (i32.load (i32.const IMAGE_WORK_PERIOD))) (then (return)))
  (global.set $stages_since_work (i32.const 0))
  (if (i32.eqz (local.tee $remaining (i32.load (i32.const IMAGE_WORK_ITERATIONS)))) (then (return)))
  (local.set $result (global.get $work_result))
  (loop $next
    (local.set $result (i32.add (i32.mul (local.get $result) (local.get $result)) (local.get $remaining)))
    (br_if $next (@more $remaining)))
  (global.set $work_result (local.get $result)))

;; Runs from instruction $first of the current stage to the end of the slot. Returns true if the thread exited.
(func $run_stages (param $first i32) (result i32)
  (loop $next
    (if (call $interpret_stage (local.get $first)) (then (return (i32.const 1))))
    (global.set $remaining_stages (i32.sub (global.get $remaining_stages) (i32.const 1)))
    (if (global.get $remaining_stages)
      (then
        (global.set $stage (i32.load offset=STAGE_NEXT (global.get $stage)))
        (local.set $first (@first_instruction))
        (br $next))))
  (i32.const 0))

(func $release_start_barrier (param $stage i32) (param $stages i32)
  (i32.store (i32.const SLOT_STAGE) (local.get $stage))
  (i32.store (i32.const SLOT_STAGE_COUNT) (local.get $stages))
  (i32.atomic.store (i32.const BUSY_HELPER_COUNT) (i32.atomic.load (i32.const LIVE_HELPER_COUNT)))
  (drop (i32.atomic.rmw.add (i32.const SLOT_GENERATION) (i32.const 1)))
  (@wake_all (i32.const SLOT_GENERATION)))

(func $run_slot_stages (result i32)
  (global.set $stage (i32.load (i32.const SLOT_STAGE)))
  (global.set $remaining_stages (i32.load (i32.const SLOT_STAGE_COUNT)))
  (if (result i32) (i32.lt_s (global.get $remaining_stages) (i32.const 0))
    (then (i32.const 1))
    (else (call $run_stages (@first_instruction)))))

;; Runs one slot on the main thread, and writes the report to the control memory.
(func (export "run") (param $stage i32) (param $stages i32) (param $tracing i32)
  (local $start f64) (local $busy_count i32)
  (if (i32.eqz (i32.load (i32.const SLOT_GENERATION))) (then (call $attach_thread (i32.const 0))))
  (memory.fill (i32.const 0) (i32.const 0) (i32.const REPORT_RESET_BYTES))
  (i32.store (i32.const SLOT_TRACING) (local.get $tracing))
  (call $release_start_barrier (local.get $stage) (local.get $stages))
  (local.set $start (call $now))
  (drop (call $run_slot_stages))
  (loop $helpers
    (if (local.tee $busy_count (i32.atomic.load (i32.const BUSY_HELPER_COUNT)))
      (then
        (call $wait_while (i32.const BUSY_HELPER_COUNT) (local.get $busy_count))
        (br $helpers))))
  (call $finish_gpu_work)
  (f64.store (i32.const REPORT_ELAPSED) (f64.sub (call $now) (local.get $start)))
  (if (local.get $tracing)
    (then
      (i32.store offset=INSTRUCTION_STEP (global.get $thread) (i32.const -1))
      (call $log_timestamp (i32.const LOG_FRAME)))))

;; Signals the running helper threads to return.
(func (export "quit") (call $release_start_barrier (i32.const 0) (i32.const -1)))

(func $leave_slot
  (drop (i32.atomic.rmw.sub (i32.const BUSY_HELPER_COUNT) (i32.const 1)))
  (@wake_all (i32.const BUSY_HELPER_COUNT)))

;; The entry point of a spawned thread.
(func (export "helper") (param $thread i32)
  (local $generation i32)
  (call $attach_thread (local.get $thread))
  (local.set $generation (i32.atomic.load (i32.const SLOT_GENERATION)))
  (global.set $stage (i32.load offset=THREAD_STAGE (global.get $thread)))
  (global.set $remaining_stages (i32.load offset=THREAD_STAGES (global.get $thread)))
  (drop (call $ls_thread_enter (i32.load offset=THREAD_ARGUMENT (global.get $thread))))
  (block $exited
    (br_if $exited (call $run_stages (i32.load offset=THREAD_START (global.get $thread))))
    (loop $next_slot
      (call $leave_slot)
      (call $wait_while (i32.const SLOT_GENERATION) (local.get $generation))
      (@increase $generation (i32.const 1))
      (br_if $next_slot (i32.eqz (call $run_slot_stages)))))
  (drop (i32.atomic.rmw.sub (i32.const LIVE_HELPER_COUNT) (i32.const 1)))
  (call $leave_slot))
