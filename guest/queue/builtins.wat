;; Built-in threads, events and scratch words. The thread and event functions are also the defaults for the ls_ exports
;; of the same names.

;; Spawns the thread that the current instruction specifies. Returns its index, which is also the argument of
;; ls_thread_enter.
(func (export "thread_create") (result i32)
  (local $index i32)
  (local.set $index (@thread_index (i32.load offset=THREAD_CHILD (global.get $thread))))
  (call $spawn_thread (local.get $index))
  (local.get $index))

(func (export "thread_exit") (result i32) (i32.const 0))

(@define (@exited_flag $record) (i32.add $record (i32.const THREAD_EXITED)))

;; Called by the driver after ls_thread_exit.
(func (export "mark_exited")
  (i32.atomic.store (@exited_flag (global.get $thread)) (i32.const 1))
  (@wake_all (@exited_flag (global.get $thread))))

(func (export "thread_join") (param $index i32) (result i32)
  (if (i32.ge_u (i32.sub (local.get $index) (i32.const 1)) (i32.sub (i32.const MAX_THREADS) (i32.const 1)))
    (then (return (i32.const REFUSED_INVALID_PARAMS))))
  (call $wait_while (@exited_flag (@thread_record (local.get $index))) (i32.const 0))
  (i32.const 0))

;; Events are numbered from 1.
(func $get_event_flag (param $event i32) (result i32)
  (if (i32.ge_u (i32.sub (local.get $event) (i32.const 1))
                (@min (i32.atomic.load (i32.const EVENT_COUNT)) (i32.const MAX_EVENTS)))
    (then (call $raise_fault (i32.const FAULT_EVENT) (local.get $event) (i32.const 0) (i32.const 0))))
  (@word_address (i32.const EVENTS) (i32.sub (local.get $event) (i32.const 1))))

(func (export "event_create") (result i32)
  (local $event i32)
  (local.set $event (i32.add (i32.atomic.rmw.add (i32.const EVENT_COUNT) (i32.const 1)) (i32.const 1)))
  (i32.atomic.store (call $get_event_flag (local.get $event)) (i32.const 0))
  (local.get $event))

(func (export "event_set") (param $event i32) (result i32)
  (local $flag i32)
  (local.set $flag (call $get_event_flag (local.get $event)))
  (i32.atomic.store (local.get $flag) (i32.const 1))
  (@wake_all (local.get $flag))
  (call $perturb_schedule)
  (i32.const 0))

(func (export "event_wait") (param $event i32) (result i32)
  (local $flag i32)
  (local.set $flag (call $get_event_flag (local.get $event)))
  (loop $retry
    (call $wait_while (local.get $flag) (i32.const 0))
    (br_if $retry (i32.eqz (i32.atomic.rmw.xchg (local.get $flag) (i32.const 0)))))
  (i32.const 0))

(func $get_scratch_address (param $index i32) (result i32)
  (if (i32.ge_u (local.get $index) (i32.const SCRATCH_WORDS))
    (then (call $raise_fault (i32.const FAULT_SCRATCH) (local.get $index) (i32.const 0) (i32.const 0))))
  (@word_address (i32.const SCRATCH) (local.get $index)))

(func (export "scratch_load") (param $index i32) (result i32)
  (i32.atomic.load (call $get_scratch_address (local.get $index))))

(func (export "scratch_store") (param $index i32) (param $value i32)
  (i32.atomic.store (call $get_scratch_address (local.get $index)) (local.get $value)))

(func (export "scratch_compare_exchange") (param $index i32) (param $expected i32) (param $value i32) (result i32)
  (i32.atomic.rmw.cmpxchg (call $get_scratch_address (local.get $index)) (local.get $expected) (local.get $value)))
