;; Waiting, spawning, and schedule perturbation for checking runs.

(import "host" "spawn" (func $host_spawn (param $thread i32)))

(global $schedule (mut i32) (i32.const 0))

(func (export "attach") (param $index i32)
  (global.set $thread (@thread_record (local.get $index)))
  (global.set $schedule
    (i32.mul (i32.load (i32.const IMAGE_SCHEDULE))
             (i32.or (i32.mul (local.get $index) (i32.const 0x9E3779B8)) (i32.const 1)))))

(@define (@trap_if_stopped)
  (if (i32.atomic.load (i32.const REPORT_FAULT)) (then (unreachable))))

;; Waits while the word at $address equals $value, for at most WAIT_NANOSECONDS.
(func $wait_with_timeout (param $address i32) (param $value i32)
  (@trap_if_stopped)
  (drop (memory.atomic.wait32 (local.get $address) (local.get $value) (i64.const WAIT_NANOSECONDS))))

(func $wait_while (export "wait_while") (param $address i32) (param $value i32)
  (loop $retry
    (if (i32.eq (i32.atomic.load (local.get $address)) (local.get $value))
      (then
        (call $wait_with_timeout (local.get $address) (local.get $value))
        (br $retry)))))

;; Traps if the run has stopped. An artifact calls this export between timed waits.
(func (export "poll")
  (@trap_if_stopped)
  (call $perturb_schedule))

;; Spawns the thread that the current instruction specifies. Any other spawn is FAULT_SPAWN.
(func $spawn_thread (export "spawn") (param $argument i32)
  (local $child i32) (local $start f64)
  (call $perturb_schedule)
  (local.set $child (i32.load offset=THREAD_CHILD (global.get $thread)))
  (if (i32.eqz (local.get $child))
    (then (call $raise_fault (i32.const FAULT_SPAWN) (i32.const 0) (i32.const 0) (i32.const 0))))
  (i32.store offset=THREAD_CHILD (global.get $thread) (i32.const 0))
  (i32.atomic.store offset=THREAD_EXITED (local.get $child) (i32.const 0))
  (i32.store offset=THREAD_ARGUMENT (local.get $child) (local.get $argument))
  (drop (i32.atomic.rmw.add (i32.const LIVE_HELPER_COUNT) (i32.const 1)))
  (drop (i32.atomic.rmw.add (i32.const BUSY_HELPER_COUNT) (i32.const 1)))
  (@add_to_counter (i32.const COUNTER_SPAWNS) (i32.const 1))
  (local.set $start (call $read_trace_clock))
  (call $host_spawn (@thread_index (local.get $child)))
  (call $trace_interval (i32.const LOG_SPAWN) (i32.const 0) (local.get $start)))

(@define (@shift_xor $shift $bits)
  (global.set $schedule (i32.xor (global.get $schedule) ($shift (global.get $schedule) (i32.const $bits)))))

;; With a schedule seed and multiple threads, delays this thread pseudorandomly: a spin in 1 of 4 calls, and a sleep in
;; 1 of 32.
(func $perturb_schedule (export "perturb")
  (local $deadline f64)
  (if (i32.or (i32.eqz (global.get $schedule)) (i32.eqz (i32.atomic.load (i32.const LIVE_HELPER_COUNT)))) (then (return)))
  (@shift_xor i32.shl 13)
  (@shift_xor i32.shr_u 17)
  (@shift_xor i32.shl 5)
  (if (i32.eqz (i32.and (global.get $schedule) (i32.const 0x1F00)))
    (then (drop (memory.atomic.wait32 (i32.const SLEEP_WORD) (i32.const 0) (i64.const 50000)))))
  (if (i32.and (global.get $schedule) (i32.const 0x3)) (then (return)))
  (local.set $deadline (f64.add (call $now) (f64.convert_i32_u (i32.shr_u (global.get $schedule) (i32.const 16)))))
  (loop $spin (br_if $spin (f64.lt (call $now) (local.get $deadline)))))

(@const CONTENTION_START_TIMEOUT_NANOSECONDS 1000000000)
(@const CONTENTION_FINISH_TIMEOUT_NANOSECONDS 2000000)

;; In a checking run, delays the readback of a contended read until the contending thread has started, and then long
;; enough for that thread to finish with stale pixels if the runtime does not block it.
(func $delay_if_contended
  (local $arrived i32) (local $finished i32)
  (if (i32.eqz (i32.and (i32.load (i32.const IMAGE_CHECKING)) (i32.eq (@current_opcode) (i32.const OP_CONTEND))))
    (then (return)))
  (local.set $finished (i32.atomic.load (i32.const RACE_FINISHED_COUNT)))
  (local.set $arrived (i32.atomic.load (i32.const RACE_STARTED_COUNT)))
  (if (i32.and (local.get $arrived) (i32.const 1))
    (then (drop (memory.atomic.wait32 (i32.const RACE_STARTED_COUNT) (local.get $arrived) (i64.const CONTENTION_START_TIMEOUT_NANOSECONDS)))))
  (drop (memory.atomic.wait32 (i32.const RACE_FINISHED_COUNT) (local.get $finished) (i64.const CONTENTION_FINISH_TIMEOUT_NANOSECONDS)))
  ;; COUNTER_HELD counts readbacks during which both reads had started and neither had finished.
  (@add_to_counter (i32.const COUNTER_HELD)
    (i32.eq (i32.sub (i32.atomic.load (i32.const RACE_STARTED_COUNT)) (i32.atomic.load (i32.const RACE_FINISHED_COUNT)))
            (i32.const 2))))
