;; A mutex in one word. The module supplies $wait_while.

(@const MUTEX_FREE 0)
(@const MUTEX_HELD 1)
(@const MUTEX_CONTENDED 2)

(@define (@acquire $mutex)
  (if (i32.atomic.rmw.cmpxchg $mutex (i32.const MUTEX_FREE) (i32.const MUTEX_HELD))
    (then (call $wait_for_mutex $mutex))))

(@define (@release $mutex)
  (if (i32.eq (i32.atomic.rmw.xchg $mutex (i32.const MUTEX_FREE)) (i32.const MUTEX_CONTENDED))
    (then (drop (memory.atomic.notify $mutex (i32.const 1))))))

(func $wait_for_mutex (param $mutex i32)
  (loop $retry
    (if (i32.atomic.rmw.xchg (local.get $mutex) (i32.const MUTEX_CONTENDED))
      (then
        (call $wait_while (local.get $mutex) (i32.const MUTEX_CONTENDED))
        (br $retry)))))
