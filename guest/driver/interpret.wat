;; The interpreter of one thread's instructions.

(import "queue" "fault" (func $raise_fault (param $fault i32) (param $a i32) (param $b i32) (param $c i32)))
(import "queue" "perturb" (func $perturb_schedule))
(import "queue" "screenshot" (func $take_screenshot))
(import "queue" "reset" (func $reset_queue))
(import "queue" "mark_exited" (func $mark_exited))

(@define (@register_address $number) (@word_address (i32.const REGISTERS) $number))

;; Operand $n of $instruction.
(@define (@operand $n)
  (i32.add
    (i32.load offset=INSTRUCTION_IMMEDIATES (@word_address (local.get $instruction) (i32.const $n)))
    (i32.load (@register_address
      (i32.load16_u offset=INSTRUCTION_REGISTERS (i32.add (local.get $instruction) (i32.shl (i32.const $n) (i32.const 1))))))))

;; Runs to the end of the stage. Returns true if the thread exited first.
(func $interpret_stage (param $instruction i32) (result i32)
  (loop $next
    (i64.store offset=THREAD_CURRENT (global.get $thread) (i64.load (local.get $instruction)))
    (block $done
      (block $end (block $exit (block $extra_work (block $repeat (block $warm_up (block $reset (block $skip (block $failing (block $host_copy (block $finish
      (block $screenshot (block $capture (block $store (block $stamp (block $spawn (block $contend (block $call
        (br_table $call $contend $spawn $stamp $store $capture $screenshot $finish $host_copy $failing $skip $reset $warm_up
          $repeat $extra_work $exit $end
          (i32.load8_u offset=INSTRUCTION_OPCODE (local.get $instruction))))
        (call $call_export (local.get $instruction))
        (br $done))
        (call $call_contended (local.get $instruction))
        (br $done))
        (call $spawn_helper (local.get $instruction))
        (br $done))
        (if (@is_tracing) (then (call $log_timestamp (@operand 0))))
        (br $done))
        (call $transfer_memory (local.get $instruction) (i32.const 1))
        (br $done))
        (call $transfer_memory (local.get $instruction) (i32.const 0))
        (br $done))
        (call $take_screenshot)
        (br $done))
        (if (@is_tracing) (then (call $finish_gpu_work)))
        (br $done))
        (call $host_copy (local.get $instruction))
        (br $done))
        (i32.store offset=THREAD_FAIL_READBACKS (global.get $thread) (@operand 0))
        (br $done))
        (if (@is_error (@operand 0)) (then (@increase $instruction (i32.mul (@operand 1) (i32.const INSTRUCTION_BYTES)))))
        (br $done))
        (call $reset_queue)
        (memory.fill (i32.const REGISTERS) (i32.const 0) (i32.shl (@operand 0) (i32.const 2)))
        (br $done))
        (call $warm_up (local.get $instruction))
        (br $done))
        (call $repeat_call (local.get $instruction))
        (br $done))
        (if (i32.load (i32.const IMAGE_WORK_PERIOD)) (then (call $run_extra_work)))
        (br $done))
        (drop (call $ls_thread_exit))
        (call $mark_exited)
        (return (i32.const 1)))
      (return (i32.const 0)))
    (@increase $instruction (i32.const INSTRUCTION_BYTES))
    (br $next))
  (unreachable))

;; Calls the export of $instruction, and compares the result with the expected value, in timed frames too.
(func $call_export (param $instruction i32)
  (local $result i32) (local $expect i32) (local $is_expected i32) (local $register i32)
  (if (i32.load (i32.const IMAGE_SCHEDULE)) (then (call $perturb_schedule)))
  (local.set $result (call $invoke_export (local.get $instruction)))
  (local.set $expect (i32.load8_u offset=INSTRUCTION_EXPECT (local.get $instruction)))
  (local.set $is_expected
    (block $evaluated (result i32)
      (block $success (block $tier (block $equal (block $nothing
        (br_table $nothing $equal $tier $equal $success (local.get $expect)))
        (br $evaluated (i32.const 1)))
        (br $evaluated (i32.eq (local.get $result) (@operand OPERAND_EXPECTED))))
        (if (i32.ne (i32.eqz (local.get $result)) (i32.eqz (@operand OPERAND_EXPECTED)))
          (then (drop (i32.atomic.rmw.cmpxchg (i32.const REPORT_TIER_MISS) (i32.const 0) (local.get $instruction)))))
        (br $evaluated (i32.const 1)))
      (i32.eqz (@is_error (local.get $result)))))
  (if (i32.eqz (local.get $is_expected))
    (then
      (if (i32.ge_u (local.get $expect) (i32.const EXPECT_STATUS))
        (then (call $raise_fault (i32.const FAULT_RESULT) (local.get $instruction) (local.get $result) (@operand OPERAND_EXPECTED))))
      (if (i32.eqz (i32.atomic.rmw.cmpxchg (i32.const REPORT_MISMATCH) (i32.const 0) (local.get $instruction)))
        (then
          (i32.store offset=0 (i32.const REPORT_MISMATCH_VALUES) (local.get $result))
          (i32.store offset=4 (i32.const REPORT_MISMATCH_VALUES) (@operand OPERAND_EXPECTED))))))
  (if (local.tee $register (i32.load16_u offset=INSTRUCTION_RESULT (local.get $instruction)))
    (then (i32.store (@register_address (local.get $register)) (local.get $result)))))

(func $repeat_call (param $instruction i32)
  (local $remaining i32)
  (local.set $remaining (@operand 1))
  (loop $next
    (call $call_export (local.get $instruction))
    (br_if $next (@more $remaining))))

(func $warm_up (param $instruction i32)
  (local $remaining i32)
  (local.set $remaining (i32.const MAX_WARM_UP_RUNS))
  (loop $next
    (call $call_export (local.get $instruction))
    (if (call $ls_x86_retired (@operand 0)) (then (return)))
    (br_if $next (@more $remaining))))

(@define (@increment_and_notify $counter)
  (drop (i32.atomic.rmw.add (i32.const $counter) (i32.const 1)))
  (@wake_all (i32.const $counter)))

(func $call_contended (param $instruction i32)
  (@increment_and_notify RACE_STARTED_COUNT)
  (call $call_export (local.get $instruction))
  (@increment_and_notify RACE_FINISHED_COUNT))

(func $spawn_helper (param $instruction i32)
  (local $child i32)
  (local.set $child (@thread_record (@operand 0)))
  (i32.store offset=THREAD_START (local.get $child) (@operand 1))
  (i32.store offset=THREAD_STAGE (local.get $child) (global.get $stage))
  (i32.store offset=THREAD_STAGES (local.get $child) (global.get $remaining_stages))
  (i32.store offset=THREAD_CHILD (global.get $thread) (local.get $child))
  (call $call_export (local.get $instruction))
  (i32.store offset=THREAD_CHILD (global.get $thread) (i32.const 0)))
