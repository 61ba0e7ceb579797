;; Guest threads and events.

;; A thread's handle is the address of its record. Other per-thread state is in globals.
(@const SELF_EXITED 0)
(@const SELF_CODE_CACHE 4)
(@const SELF_SCRATCH 16)
(@const SELF_DRAWS 64)
(@const SELF_BYTES 2048)

(global $self (mut i32) (i32.const 0))

(func $wait_while (param $address i32) (param $value i32)
  (loop $retry
    (if (i32.eq (i32.atomic.load (local.get $address)) (local.get $value))
      (then
        (call $poll)
        (drop (memory.atomic.wait32 (local.get $address) (local.get $value) (i64.const WAIT_NANOSECONDS)))
        (br $retry)))))

(func $signal_flag (param $flag i32)
  (call $publish_draws)
  (i32.atomic.store (local.get $flag) (i32.const 1))
  (drop (memory.atomic.notify (local.get $flag) (i32.const -1))))

(func $new_thread (result i32)
  (drop (i32.atomic.rmw.add (i32.const LIVE_THREADS) (i32.const 1)))
  (call $new_record (i32.const SELF_BYTES)))

(func $adopt_thread (param $thread i32) (global.set $self (local.get $thread)))

;; Under the exclusive policy, all pending views are read back before the second thread starts.
(func (export "ls_thread_create") (result i32)
  (local $thread i32)
  (call $publish_draws)
  (if (i32.and (@policy_is POLICY_EXCLUSIVE) (i32.eq (i32.atomic.load (i32.const LIVE_THREADS)) (i32.const 1)))
    (then
      (call $sync_range (i32.const DIB_START) (i32.add (i32.const DIB_START) (i32.load (i32.const HIGH_WATER_MARK)))
        (i32.const INTENT_FENCE) (i32.const 0))))
  (if (i32.eqz (i32.atomic.load (i32.const HISTORY_PAUSED)))
    (then (drop (i32.atomic.rmw.add (i32.const THREADS_CREATED) (i32.const 1)))))
  (call $spawn (local.tee $thread (call $new_thread)))
  (local.get $thread))

(func (export "ls_thread_enter") (param $thread i32) (result i32)
  (call $adopt_thread (local.get $thread))
  (i32.const 0))

;; Publishes the draws before decrementing LIVE_THREADS, after which another thread may read them back.
(func (export "ls_thread_exit") (result i32)
  (call $publish_draws)
  (drop (i32.atomic.rmw.sub (i32.const LIVE_THREADS) (i32.const 1)))
  (call $signal_flag (i32.add (global.get $self) (i32.const SELF_EXITED)))
  (i32.const 0))

;; Also frees the $thread handle, which a later thread may reuse.
(func (export "ls_thread_join") (param $thread i32) (result i32)
  (local $cache i32)
  (call $wait_while (i32.add (local.get $thread) (i32.const SELF_EXITED)) (i32.const 0))
  (if (local.tee $cache (i32.load offset=SELF_CODE_CACHE (local.get $thread)))
    (then (call $free_pages (local.get $cache))))
  (call $free_pages (local.get $thread))
  (i32.const 0))

;; Returns the number of threads created, including those that have exited.
(func (export "ls_thread_history") (result i32) (i32.atomic.load (i32.const THREADS_CREATED)))

(func (export "ls_thread_tracking") (param $on i32) (result i32)
  (i32.atomic.store (i32.const HISTORY_PAUSED) (i32.eqz (local.get $on)))
  (i32.const 0))

(func (export "ls_event_create") (result i32) (call $new_record (i32.const 4)))

(func (export "ls_event_set") (param $event i32) (result i32)
  (call $signal_flag (local.get $event))
  (i32.const 0))

(func (export "ls_event_wait") (param $event i32) (result i32)
  (loop $retry
    (call $wait_while (local.get $event) (i32.const 0))
    (br_if $retry (i32.eqz (i32.atomic.rmw.xchg (local.get $event) (i32.const 0)))))
  (i32.const 0))
