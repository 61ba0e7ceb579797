;; The emulator's imports that need a non-constant result, other than those of the display and the GPU stream.

(import "lazysync" "thread_create" (func $thread_create (result i32)))
(import "lazysync" "thread_join" (func $thread_join (param i32) (result i32)))
(import "lazysync" "event_create" (func $event_create (result i32)))
(import "lazysync" "event_set" (func $event_set (param i32) (result i32)))
(import "lazysync" "event_wait" (func $event_wait (param i32) (result i32)))
(import "Math" "pow" (func $pow (param f64 f64) (result f64)))

;; A handle is one of these bases plus the harness's index of the object.
(@const HANDLE_THREADS 0xE1000)
(@const HANDLE_EVENTS 0x100000)

(func (export "host.create_thread") (param i32 i32 i32 i32 i32 i32) (result i32)
  (call $publish_thunks)
  (i32.add (i32.const HANDLE_THREADS) (call $thread_create)))

(func (export "host.create_event") (param i32 i32 i32 i32) (result i32)
  (i32.add (i32.const HANDLE_EVENTS) (call $event_create)))

(func (export "host.set_event") (param $handle i32) (result i32)
  (i32.eqz (call $event_set (i32.sub (local.get $handle) (i32.const HANDLE_EVENTS)))))

(func (export "host.wait_single") (param $handle i32) (param $timeout i32) (result i32)
  (if (result i32) (i32.ge_u (local.get $handle) (i32.const HANDLE_EVENTS))
    (then (call $event_wait (i32.sub (local.get $handle) (i32.const HANDLE_EVENTS))))
    (else (call $thread_join (i32.sub (local.get $handle) (i32.const HANDLE_THREADS))))))

(func (export "host.math_pow2") (param $exponent f64) (result f64) (call $pow (f64.const 2) (local.get $exponent)))

(@bytes MESSAGE_UNIMPLEMENTED "the guest called an API that the emulator does not implement; EIP")
(@bytes MESSAGE_EXCEPTION "the guest raised an unhandled exception; code")

(func (export "host.crash_unimplemented") (param $name i32) (param i32 i32 i32)
  (@stop_case $unsupported MESSAGE_UNIMPLEMENTED MESSAGE_UNIMPLEMENTED_BYTES (call $get_eip)))

(func (export "host.unhandled_exception") (param $code i32) (param i32 i32 i32)
  (@stop_case $fail MESSAGE_EXCEPTION MESSAGE_EXCEPTION_BYTES (local.get $code)))
