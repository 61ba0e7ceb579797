;; Adapts runtime.c to the core and threads groups. All synchronisation is in the runtime.
(module
  (import "env" "memory" (memory 1 65536 shared))

  (import "runtime" "__stack_pointer" (global $stack_pointer (mut i32)))
  (import "runtime" "Emu_Boot" (func $Emu_Boot (param i32)))
  (import "runtime" "Heap_Alloc" (func $Heap_Alloc (param i32) (result i32)))
  (import "runtime" "Mem_Commit" (func $Mem_Commit (param i32 i32) (result i32)))
  (import "runtime" "Mem_Translate" (func $Mem_Translate (param i32 i32 i32) (result i32)))
  (import "runtime" "Mem_Read8" (func $Mem_Read8 (param i32) (result i32)))
  (import "runtime" "Mem_Read16" (func $Mem_Read16 (param i32) (result i32)))
  (import "runtime" "Mem_Read32" (func $Mem_Read32 (param i32) (result i32)))
  (import "runtime" "Mem_Write8" (func $Mem_Write8 (param i32 i32)))
  (import "runtime" "Mem_Write16" (func $Mem_Write16 (param i32 i32)))
  (import "runtime" "Mem_Write32" (func $Mem_Write32 (param i32 i32)))
  (import "runtime" "DDraw_CreateSurface" (func $DDraw_CreateSurface (param i32 i32 i32 i32) (result i32)))
  (import "runtime" "DDraw_Lock" (func $DDraw_Lock (param i32 i32 i32 i32 i32) (result i32)))
  (import "runtime" "DDraw_Unlock" (func $DDraw_Unlock (param i32) (result i32)))
  (import "runtime" "DDraw_Present" (func $DDraw_Present (param i32) (result i32)))
  (import "runtime" "D3D_DrawQuad" (func $D3D_DrawQuad (param i32 i32 i32 i32 i32 i32 i32) (result i32)))
  (import "runtime" "Kernel_CreateThread" (func $Kernel_CreateThread (result i32)))
  (import "runtime" "Kernel_ExitThread" (func $Kernel_ExitThread (param i32)))
  (import "runtime" "Kernel_JoinThread" (func $Kernel_JoinThread (param i32)))
  (import "runtime" "Kernel_CreateEvent" (func $Kernel_CreateEvent (result i32)))
  (import "runtime" "Kernel_SetEvent" (func $Kernel_SetEvent (param i32)))
  (import "runtime" "Kernel_WaitEvent" (func $Kernel_WaitEvent (param i32)))

  (import "lazysync" "gpu_create" (func $gpu_create (param i32 i32) (result i32)))
  (import "lazysync" "gpu_draw" (func $gpu_draw (param i32 i32 i32 i32 i32 i32 i32)))
  (import "lazysync" "gpu_upload" (func $gpu_upload (param i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)))
  (import "lazysync" "gpu_wait" (func $gpu_wait (param i32)))
  (import "lazysync" "gpu_readback" (func $gpu_readback (param i32 i32 i32 i32 i32 i32 i32) (result i32)))
  (import "lazysync" "gpu_present" (func $gpu_present (param i32)))
  (import "lazysync" "spawn" (func $spawn (param i32)))
  (import "lazysync" "poll" (func $poll))

  (global $POLICY_LAZY i32 (i32.const 1))
  (global $MEMORY_SCATTERED i32 (i32.const 2))
  (global $WAIT_NS i64 (i64.const 10_000_000))

  ;; Error codes of the runtime and of the artifact interface.
  (global $DD_BAD_RECT i32 (i32.const -1))
  (global $DD_BUSY i32 (i32.const -2))
  (global $DD_NOT_LOCKED i32 (i32.const -3))
  (global $E_NOTIMPL i32 (i32.const 0x80004001))
  (global $E_FAIL i32 (i32.const 0x80004005))
  (global $E_INVALIDARG i32 (i32.const 0x80070057))
  (global $DDERR_SURFACEBUSY i32 (i32.const 0x887601AE))
  (global $DDERR_NOTLOCKED i32 (i32.const 0x88760248))

  ;; Each thread has its own instance, so this global is thread-local.
  (global $this_thread (mut i32) (i32.const 0))

  (func $to_hresult (param $result i32) (result i32)
    (if (i32.ge_s (local.get $result) (i32.const 0)) (then (return (local.get $result))))
    (if (i32.eq (local.get $result) (global.get $DD_BAD_RECT)) (then (return (global.get $E_INVALIDARG))))
    (if (i32.eq (local.get $result) (global.get $DD_BUSY)) (then (return (global.get $DDERR_SURFACEBUSY))))
    (if (i32.eq (local.get $result) (global.get $DD_NOT_LOCKED)) (then (return (global.get $DDERR_NOTLOCKED))))
    (global.get $E_FAIL))

  ;; Core

  (func (export "ls_version") (result i32) (i32.const 1))

  (func (export "ls_init") (param $policy i32) (result i32)
    (if (i32.gt_u (local.get $policy) (global.get $POLICY_LAZY)) (then (return (global.get $E_NOTIMPL))))
    (call $Emu_Boot (i32.ne (local.get $policy) (global.get $POLICY_LAZY)))
    (i32.const 0))

  (func (export "ls_alloc") (param $memory i32) (param $bytes i32) (result i32)
    (call $Mem_Commit (local.get $bytes) (i32.eq (local.get $memory) (global.get $MEMORY_SCATTERED))))

  (func (export "ls_map") (param $address i32) (param $bytes i32) (param $write i32) (result i32)
    (call $Mem_Translate (local.get $address) (local.get $bytes) (local.get $write)))

  (func (export "ls_create") (param $address i32) (param $width i32) (param $height i32) (param $pitch i32) (result i32)
    (call $DDraw_CreateSurface (local.get $width) (local.get $height) (local.get $pitch) (local.get $address)))

  (func (export "ls_lock") (param $surface i32) (param $left i32) (param $top i32) (param $right i32) (param $bottom i32) (result i32)
    (call $to_hresult
      (call $DDraw_Lock (local.get $surface) (local.get $left) (local.get $right) (local.get $top) (local.get $bottom))))

  (func (export "ls_unlock") (param $surface i32) (result i32)
    (call $to_hresult (call $DDraw_Unlock (local.get $surface))))

  (func (export "ls_draw")
    (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32) (param $seed i32) (param $texture i32)
    (result i32)
    (call $to_hresult
      (call $D3D_DrawQuad (local.get $surface) (local.get $texture) (local.get $seed) (local.get $x) (local.get $y)
        (i32.add (local.get $x) (local.get $width)) (i32.add (local.get $y) (local.get $height)))))

  (func (export "ls_present") (param $surface i32) (result i32)
    (call $to_hresult (call $DDraw_Present (local.get $surface))))

  (func $load_scalar (param $address i32) (param $size i32) (result i32)
    (if (i32.eq (local.get $size) (i32.const 1)) (then (return (call $Mem_Read8 (local.get $address)))))
    (if (i32.eq (local.get $size) (i32.const 2)) (then (return (call $Mem_Read16 (local.get $address)))))
    (call $Mem_Read32 (local.get $address)))

  (func $store_scalar (param $address i32) (param $size i32) (param $value i32)
    (if (i32.eq (local.get $size) (i32.const 1)) (then (call $Mem_Write8 (local.get $value) (local.get $address)) (return)))
    (if (i32.eq (local.get $size) (i32.const 2)) (then (call $Mem_Write16 (local.get $value) (local.get $address)) (return)))
    (call $Mem_Write32 (local.get $value) (local.get $address)))

  (func (export "ls_read") (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (result i32)
    (local $sum i32)
    (loop $next
      (local.set $sum (i32.add (i32.rotl (local.get $sum) (i32.const 5)) (call $load_scalar (local.get $address) (local.get $size))))
      (local.set $address (i32.add (local.get $address) (local.get $stride)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (local.get $sum))

  (func (export "ls_write")
    (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (param $value i32) (param $step i32) (result i32)
    (loop $next
      (call $store_scalar (local.get $address) (local.get $size) (local.get $value))
      (local.set $value (i32.add (local.get $value) (local.get $step)))
      (local.set $address (i32.add (local.get $address) (local.get $stride)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (i32.const 0))

  ;; Threads

  (func (export "ls_thread_create") (result i32) (call $Kernel_CreateThread))

  ;; Sets $stack_pointer first, because a new instance starts with the main thread's stack.
  (func (export "ls_thread_enter") (param $thread i32) (result i32)
    (global.set $stack_pointer (local.get $thread))
    (global.set $this_thread (local.get $thread))
    (i32.const 0))

  (func (export "ls_thread_exit") (result i32) (call $Kernel_ExitThread (global.get $this_thread)) (i32.const 0))
  (func (export "ls_thread_join") (param $thread i32) (result i32) (call $Kernel_JoinThread (local.get $thread)) (i32.const 0))
  (func (export "ls_event_create") (result i32) (call $Kernel_CreateEvent))
  (func (export "ls_event_set") (param $event i32) (result i32) (call $Kernel_SetEvent (local.get $event)) (i32.const 0))
  (func (export "ls_event_wait") (param $event i32) (result i32) (call $Kernel_WaitEvent (local.get $event)) (i32.const 0))

  ;; The runtime's imports

  (func (export "host.texture_new") (param $height i32) (param $width i32) (result i32)
    (call $gpu_create (local.get $width) (local.get $height)))

  ;; Waits for the upload, because the runtime may modify $pixels after this call returns.
  (func (export "host.texture_write") (param $texture i32) (param $pixels i32) (param $pitch i32) (param $width i32) (param $height i32)
    (call $gpu_wait
      (call $gpu_upload (local.get $texture) (i32.const 0) (i32.const 0) (local.get $width) (local.get $height)
        (local.get $pixels) (local.get $pitch) (i32.const 0) (i32.const 0))))

  (func (export "host.texture_read")
    (param $texture i32) (param $pixels i32) (param $pitch i32) (param $width i32) (param $height i32) (result i32)
    (i32.eqz
      (call $gpu_readback (local.get $texture) (i32.const 0) (i32.const 0) (local.get $width) (local.get $height)
        (local.get $pixels) (local.get $pitch))))

  ;; A Rect:  0 left   4 top   8 right   12 bottom
  (func (export "host.quad") (param $texture i32) (param $sampled i32) (param $seed i32) (param $rect i32)
    (call $gpu_draw (local.get $texture) (i32.load (local.get $rect)) (i32.load offset=4 (local.get $rect))
      (i32.sub (i32.load offset=8 (local.get $rect)) (i32.load (local.get $rect)))
      (i32.sub (i32.load offset=12 (local.get $rect)) (i32.load offset=4 (local.get $rect)))
      (local.get $seed) (local.get $sampled)))

  (func (export "host.show") (param $texture i32) (call $gpu_present (local.get $texture)))

  (func (export "host.thread_start") (param $thread i32) (call $spawn (local.get $thread)))

  ;; An event is a word that is 1 while set. The adapter has no memory, so events are allocated on the runtime's heap.
  (func (export "host.event_new") (result i32) (call $Heap_Alloc (i32.const 4)))

  (func (export "host.event_set") (param $event i32)
    (i32.atomic.store (local.get $event) (i32.const 1))
    (drop (memory.atomic.notify (local.get $event) (i32.const 1))))

  ;; Waits have a timeout, so that a failed case can stop this thread.
  (func (export "host.event_wait") (param $event i32)
    (loop $retry
      (if (i32.atomic.rmw.xchg (local.get $event) (i32.const 0)) (then (return)))
      (drop (memory.atomic.wait32 (local.get $event) (i32.const 0) (global.get $WAIT_NS)))
      (call $poll)
      (br $retry))))
