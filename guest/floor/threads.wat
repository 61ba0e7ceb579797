;; Threads of the lower-bound artifact, using only wait and notify. A thread's handle is its exit event.

(global $self (mut i32) (i32.const 0))

(func $new_event (export "ls_event_create") (result i32) (call $allocate_bytes (i32.const 4)))

(func $set_event (export "ls_event_set") (param $event i32) (result i32)
  (i32.atomic.store (local.get $event) (i32.const 1))
  (drop (memory.atomic.notify (local.get $event) (i32.const 1)))
  (i32.const 0))

(func (export "ls_event_wait") (export "ls_thread_join") (param $event i32) (result i32)
  (loop $retry
    (if (i32.eqz (i32.atomic.rmw.xchg (local.get $event) (i32.const 0)))
      (then
        (call $poll)
        (drop (memory.atomic.wait32 (local.get $event) (i32.const 0) (i64.const WAIT_NANOSECONDS)))
        (br $retry))))
  (i32.const 0))

(func (export "ls_thread_create") (result i32)
  (local $thread i32)
  (call $spawn (local.tee $thread (call $new_event)))
  (local.get $thread))

(func (export "ls_thread_enter") (param $thread i32) (result i32)
  (global.set $self (local.get $thread))
  (i32.const 0))

(func (export "ls_thread_exit") (result i32) (call $set_event (global.get $self)))
