;; Definitions shared by the driver and the queue: the control memory, the clock and the thread record.

(import "control" "memory" (memory CONTROL_PAGES CONTROL_PAGES shared))
(import "host" "now" (func $now (result f64)))

(global $thread (mut i32) (i32.const REPORT_THREADS))

(@define (@thread_record $index)
  (i32.add (i32.const REPORT_THREADS) (i32.mul $index (i32.const THREAD_BYTES))))

(@define (@thread_index $record)
  (i32.div_u (i32.sub $record (i32.const REPORT_THREADS)) (i32.const THREAD_BYTES)))

;; Fields of the instruction that this thread is running.
(@define (@current_step) (i32.load offset=INSTRUCTION_STEP (global.get $thread)))
(@define (@current_opcode) (i32.load8_u offset=INSTRUCTION_OPCODE (global.get $thread)))
(@define (@current_cause) (i32.load8_u offset=INSTRUCTION_CAUSE (global.get $thread)))

(@define (@is_tracing) (i32.load (i32.const SLOT_TRACING)))

(@define (@wake_all $address)
  (drop (memory.atomic.notify $address (i32.const -1))))
