;; The ring buffer of GPU commands, with multiple guest threads as producers and one renderer as consumer.
;; A ticket is the number of commands written so far, and wraps.

(@define (@command_address $ticket)
  (i32.add (i32.const RING)
    (i32.mul (i32.rem_u $ticket (i32.const RING_COMMANDS)) (i32.const COMMAND_BYTES))))

(@define (@is_before $a $b) (i32.lt_s (i32.sub $a $b) (i32.const 0)))

(@define (@set_command_word $index $value)
  (i32.store (@word_address (local.get $command) (i32.const $index)) $value))

;; Acquires RING_LOCK, and returns the address of the next command, which the caller fills in and submits.
(func $begin_command (param $kind i32) (param $target i32) (result i32)
  (local $head i32) (local $command i32)
  (call $perturb_schedule)
  (@acquire (i32.const RING_LOCK))
  (local.set $head (i32.load (i32.const RING_HEAD)))
  (if (i32.ge_u (i32.sub (local.get $head) (i32.atomic.load (i32.const RING_TAIL))) (i32.const RING_COMMANDS))
    (then (call $await_ticket (i32.sub (local.get $head) (i32.div_u (i32.const RING_COMMANDS) (i32.const 2))))))
  (local.set $command (@command_address (local.get $head)))
  (@set_command_word WORD_KIND (local.get $kind))
  (@set_command_word WORD_TARGET (local.get $target))
  (@set_command_word WORD_INSTRUCTION (i32.load offset=THREAD_CURRENT (global.get $thread)))
  (@set_command_word WORD_STEP (@current_step))
  (@set_command_word WORD_THREAD (global.get $thread))
  (local.get $command))

(import "host" "execute" (func $host_execute (param $command i32)))

;; Releases RING_LOCK and returns the command's ticket. A checking run defers the command until a thread waits for the
;; ticket, which detects an upload whose source is modified too early.
(func $submit_command (result i32)
  (local $ticket i32)
  (local.set $ticket (i32.add (i32.load (i32.const RING_HEAD)) (i32.const 1)))
  (i32.atomic.store (i32.const RING_HEAD) (local.get $ticket))
  (@release (i32.const RING_LOCK))
  (if (i32.eqz (i32.load (i32.const IMAGE_CHECKING)))
    (then (call $raise_ring_limit (local.get $ticket))))
  (local.get $ticket))

(func $send_command (param $kind i32) (param $target i32) (result i32)
  (drop (call $begin_command (local.get $kind) (local.get $target)))
  (call $submit_command))

;; Executes the commands up to $ticket on this thread.
(func $execute_commands (param $ticket i32)
  (local $tail i32)
  (@acquire (i32.const RING_INLINE_LOCK))
  (loop $next
    (if (@is_before (local.tee $tail (i32.load (i32.const RING_TAIL))) (local.get $ticket))
      (then
        (call $host_execute (@command_address (local.get $tail)))
        (i32.atomic.store (i32.const RING_TAIL) (i32.add (local.get $tail) (i32.const 1)))
        (br $next))))
  (@release (i32.const RING_INLINE_LOCK)))

;; Raises RING_LIMIT to $ticket and wakes the renderer, or executes the commands if there is no renderer thread.
(func $raise_ring_limit (param $ticket i32)
  (local $limit i32)
  (if (i32.load (i32.const RENDERS_INLINE)) (then (return (call $execute_commands (local.get $ticket)))))
  (loop $retry
    (local.set $limit (i32.atomic.load (i32.const RING_LIMIT)))
    (if (i32.eqz (@is_before (local.get $limit) (local.get $ticket))) (then (return)))
    (br_if $retry
      (i32.ne (i32.atomic.rmw.cmpxchg (i32.const RING_LIMIT) (local.get $limit) (local.get $ticket))
              (local.get $limit))))
  (if (i32.atomic.load (i32.const RING_RENDERER_WAITING))
    (then
      (i32.atomic.store (i32.const RING_RENDERER_WAITING) (i32.const 0))
      (@wake_all (i32.const RING_LIMIT)))))

;; The renderer notifies waiters only after an awaited command, because each notification costs a context switch.
(@define (@awaited_word_address $ticket) (@word_address (@command_address (i32.sub $ticket (i32.const 1))) (i32.const WORD_AWAITED)))

;; Waits until the renderer has completed every command up to $ticket.
(func $await_ticket (param $ticket i32)
  (local $tail i32)
  (if (i32.eqz (@is_before (i32.atomic.load (i32.const RING_TAIL)) (local.get $ticket))) (then (return)))
  (i32.atomic.store (@awaited_word_address (local.get $ticket)) (local.get $ticket))
  (call $raise_ring_limit (local.get $ticket))
  (loop $retry
    (local.set $tail (i32.atomic.load (i32.const RING_TAIL)))
    (if (@is_before (local.get $tail) (local.get $ticket))
      (then
        (call $wait_with_timeout (i32.const RING_TAIL) (local.get $tail))
        (br $retry)))))

;; Waits for the GPU, if commands were submitted since the last such wait. Called by the driver.
(func (export "finish")
  (if (i32.ne (i32.atomic.load (i32.const RING_HEAD)) (i32.load (i32.const RING_FINISHED)))
    (then (call $drain_commands (i32.const COMMAND_FINISH)))))

;; Makes serve return, so that the host's renderer can switch to another ring.
(func (export "park") (call $drain_commands (i32.const COMMAND_PARK)))

(func $drain_commands (param $kind i32)
  (i32.store (i32.const RING_FINISHED) (call $send_command (local.get $kind) (i32.const 0)))
  (call $await_ticket (i32.load (i32.const RING_FINISHED))))

(func (export "screenshot") (drop (call $send_command (i32.const COMMAND_SCREENSHOT) (i32.const 0))))

;; The renderer's loop: executes commands through the host until COMMAND_PARK. Traps if the run has stopped.
(func (export "serve")
  (local $tail i32) (local $parked i32)
  (local.set $tail (i32.load (i32.const RING_TAIL)))
  (loop $next
    (if (i32.eq (i32.atomic.load (i32.const RING_LIMIT)) (local.get $tail))
      (then
        (i32.atomic.store (i32.const RING_RENDERER_WAITING) (i32.const 1))
        (call $wait_with_timeout (i32.const RING_LIMIT) (local.get $tail))
        (br $next)))
    (local.set $parked
      (i32.eq (i32.load (@word_address (@command_address (local.get $tail)) (i32.const WORD_KIND))) (i32.const COMMAND_PARK)))
    (call $host_execute (@command_address (local.get $tail)))
    (@increase $tail (i32.const 1))
    (i32.atomic.store (i32.const RING_TAIL) (local.get $tail))
    (if (i32.eq (i32.atomic.load (@awaited_word_address (local.get $tail))) (local.get $tail))
      (then (@wake_all (i32.const RING_TAIL))))
    (br_if $next (i32.eqz (local.get $parked)))))
