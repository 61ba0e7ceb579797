;; A minimal artifact to use as a template: the core exports, eager and lazy, for one thread.
;;
;;   wat2wasm --enable-threads minimal.wat
;;   lazysync run --wasm minimal.wasm --cases UntouchedLocks
;;
;; Guest addresses are linear addresses here, and every access walks the list of surfaces.
(module
  (import "env" "memory" (memory 4096 4096 shared))
  (import "lazysync" "gpu_create" (func $gpu_create (param i32 i32) (result i32)))
  (import "lazysync" "gpu_draw" (func $gpu_draw (param i32 i32 i32 i32 i32 i32 i32)))
  (import "lazysync" "gpu_upload" (func $gpu_upload (param i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)))
  (import "lazysync" "gpu_wait" (func $gpu_wait (param i32)))
  (import "lazysync" "gpu_readback" (func $gpu_readback (param i32 i32 i32 i32 i32 i32 i32) (result i32)))
  (import "lazysync" "gpu_present" (func $gpu_present (param i32)))

  (global $lazy (mut i32) (i32.const 0))
  (global $next_free_address (mut i32) (i32.const 4096))
  (global $surfaces (mut i32) (i32.const 0))

  ;; A surface:  0 next   4 start   8 end   12 width   16 height   20 pitch   24 GPU target
  ;;            28 location of the newest pixels   32 locked flag
  (global $BOTH i32 (i32.const 0))
  (global $GPU i32 (i32.const 1))
  (global $CPU i32 (i32.const 2))

  (func (export "ls_version") (result i32) (i32.const 1))

  (func (export "ls_init") (param $policy i32) (result i32)
    (global.set $lazy (local.get $policy))
    (select (i32.const 0x80004001) (i32.const 0) (i32.gt_u (local.get $policy) (i32.const 1))))

  (func $allocate_memory (export "ls_alloc") (param $memory i32) (param $bytes i32) (result i32)
    (global.get $next_free_address)
    (global.set $next_free_address
      (i32.and (i32.add (i32.add (global.get $next_free_address) (local.get $bytes)) (i32.const 4095)) (i32.const -4096))))

  (func (export "ls_create") (param $start i32) (param $width i32) (param $height i32) (param $pitch i32) (result i32)
    (local $surface i32)
    (local.set $surface (call $allocate_memory (i32.const 1) (i32.const 36)))
    (i32.store (local.get $surface) (global.get $surfaces))
    (global.set $surfaces (local.get $surface))
    (i32.store offset=4 (local.get $surface) (local.get $start))
    (i32.store offset=12 (local.get $surface) (local.get $width))
    (i32.store offset=16 (local.get $surface) (local.get $height))
    (i32.store offset=20 (local.get $surface) (local.get $pitch))
    (i32.store offset=8 (local.get $surface) (call $get_pixel_address (local.get $surface) (local.get $width) (i32.sub (local.get $height) (i32.const 1))))
    (i32.store offset=24 (local.get $surface) (call $gpu_create (local.get $width) (local.get $height)))
    (i32.store offset=28 (local.get $surface) (global.get $CPU))
    (local.get $surface))

  (func $get_pixel_address (param $surface i32) (param $x i32) (param $y i32) (result i32)
    (i32.add (i32.load offset=4 (local.get $surface))
      (i32.add (i32.mul (local.get $y) (i32.load offset=20 (local.get $surface))) (i32.shl (local.get $x) (i32.const 1)))))

  ;; Returns the target, full rectangle, address and pitch of $surface, as arguments for the GPU imports.
  (func $get_transfer_arguments (param $surface i32) (result i32 i32 i32 i32 i32 i32 i32)
    (i32.load offset=24 (local.get $surface)) (i32.const 0) (i32.const 0)
    (i32.load offset=12 (local.get $surface)) (i32.load offset=16 (local.get $surface))
    (i32.load offset=4 (local.get $surface)) (i32.load offset=20 (local.get $surface)))

  ;; Synchronises [$start, $end) with every surface other than $except, which may be 0. If $write is set, marks the CPU
  ;; copy as newest.
  (func $run_barrier (param $start i32) (param $end i32) (param $write i32) (param $except i32)
    (local $surface i32)
    (local.set $surface (global.get $surfaces))
    (loop $next_surface
      (if (i32.eqz (local.get $surface)) (then (return)))
      (if (i32.and (i32.ne (local.get $surface) (local.get $except))
            (i32.and (i32.lt_u (local.get $start) (i32.load offset=8 (local.get $surface)))
                     (i32.lt_u (i32.load offset=4 (local.get $surface)) (local.get $end))))
        (then
          (if (i32.eq (i32.load offset=28 (local.get $surface)) (global.get $GPU))
            (then
              (drop (call $gpu_readback (call $get_transfer_arguments (local.get $surface))))
              (i32.store offset=28 (local.get $surface) (global.get $BOTH))))
          (if (local.get $write) (then (i32.store offset=28 (local.get $surface) (global.get $CPU))))))
      (local.set $surface (i32.load (local.get $surface)))
      (br $next_surface)))

  (func $map_address (export "ls_map") (param $address i32) (param $bytes i32) (param $write i32) (result i32)
    (call $run_barrier (local.get $address) (i32.add (local.get $address) (local.get $bytes)) (local.get $write) (i32.const 0))
    (local.get $address))

  ;; Synchronises and returns the GPU target of $surface. If $write is set, marks the GPU copy as newest.
  (func $sync_gpu_target (param $surface i32) (param $write i32) (result i32)
    (call $run_barrier (i32.load offset=4 (local.get $surface)) (i32.load offset=8 (local.get $surface)) (local.get $write) (local.get $surface))
    (if (i32.eq (i32.load offset=28 (local.get $surface)) (global.get $CPU))
      (then
        (call $gpu_wait (call $gpu_upload (call $get_transfer_arguments (local.get $surface)) (i32.const 0) (i32.const 0)))
        (i32.store offset=28 (local.get $surface) (global.get $BOTH))))
    (if (local.get $write) (then (i32.store offset=28 (local.get $surface) (global.get $GPU))))
    (i32.load offset=24 (local.get $surface)))

  (func (export "ls_lock") (param $surface i32) (param $left i32) (param $top i32) (param $right i32) (param $bottom i32) (result i32)
    (if (i32.or
          (i32.or (i32.gt_u (local.get $left) (local.get $right)) (i32.gt_u (local.get $right) (i32.load offset=12 (local.get $surface))))
          (i32.or (i32.gt_u (local.get $top) (local.get $bottom)) (i32.gt_u (local.get $bottom) (i32.load offset=16 (local.get $surface)))))
      (then (return (i32.const 0x80070057))))
    (if (i32.load offset=32 (local.get $surface)) (then (return (i32.const 0x887601AE))))
    (i32.store offset=32 (local.get $surface) (i32.const 1))
    (if (i32.eqz (global.get $lazy))
      (then (call $run_barrier (i32.load offset=4 (local.get $surface)) (i32.load offset=8 (local.get $surface)) (i32.const 0) (i32.const 0))))
    (call $get_pixel_address (local.get $surface) (local.get $left) (local.get $top)))

  (func (export "ls_unlock") (param $surface i32) (result i32)
    (select (i32.const 0) (i32.const 0x88760248) (i32.load offset=32 (local.get $surface)))
    (i32.store offset=32 (local.get $surface) (i32.const 0)))

  (func (export "ls_draw")
    (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32) (param $seed i32) (param $texture i32)
    (result i32)
    (if (local.get $texture) (then (local.set $texture (call $sync_gpu_target (local.get $texture) (i32.const 0)))))
    (call $gpu_draw (call $sync_gpu_target (local.get $surface) (i32.const 1))
      (local.get $x) (local.get $y) (local.get $width) (local.get $height) (local.get $seed) (local.get $texture))
    (i32.const 0))

  (func (export "ls_present") (param $surface i32) (result i32)
    (call $gpu_present (call $sync_gpu_target (local.get $surface) (i32.const 0)))
    (i32.const 0))

  ;; Address 0 is never allocated, so ls_read and ls_write use that word as a temporary buffer.
  (func (export "ls_read") (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (result i32)
    (local $sum i32)
    (loop $next
      (i32.store (i32.const 0) (i32.const 0))
      (memory.copy (i32.const 0) (call $map_address (local.get $address) (local.get $size) (i32.const 0)) (local.get $size))
      (local.set $sum (i32.add (i32.rotl (local.get $sum) (i32.const 5)) (i32.load (i32.const 0))))
      (local.set $address (i32.add (local.get $address) (local.get $stride)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (local.get $sum))

  (func (export "ls_write")
    (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (param $value i32) (param $step i32) (result i32)
    (loop $next
      (i32.store (i32.const 0) (local.get $value))
      (memory.copy (call $map_address (local.get $address) (local.get $size) (i32.const 1)) (i32.const 0) (local.get $size))
      (local.set $value (i32.add (local.get $value) (local.get $step)))
      (local.set $address (i32.add (local.get $address) (local.get $stride)))
      (br_if $next (local.tee $count (i32.sub (local.get $count) (i32.const 1)))))
    (i32.const 0)))
