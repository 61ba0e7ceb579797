;; Runs guest code on the requested x86 path, with a per-thread cache of decoded blocks.

;; Offsets in the CPU record, which starts with the registers.
(@const CPU_RETIRED 48) ;; a word for each path
(@const CPU_STACK 64)
(@const CPU_SINGLE_UOP 128)
(@const CPU_BLOCKS 256)
(@const CPU_BYTES 0x4100)

(@const CACHED_BLOCKS 16)
(@const BLOCK_BYTES 1024)
(@const BLOCK_EIP 0)
(@const BLOCK_END 4)    ;; the address after its last uop
(@const BLOCK_LENGTH 8) ;; the code length in bytes
(@const BLOCK_CODE 16)  ;; a copy of the code, to detect modification
(@const BLOCK_UOPS 176)
(@const BLOCK_MAX_UOPS 14)

(global $cpu (mut i32) (i32.const 0))
(global $folding (mut i32) (i32.const 0))

(@define (@retired_count_address $path) (@word_address (i32.add (global.get $cpu) (i32.const CPU_RETIRED)) $path))

(@define (@add_retired_count $path $instructions) (i32.store (@retired_count_address $path) (i32.add (i32.load (@retired_count_address $path)) $instructions)))

(func (export "ls_x86_retired") (param $path i32) (result i32)
  (if (result i32) (global.get $cpu) (then (i32.load (@retired_count_address (local.get $path)))) (else (i32.const 0))))

(func (export "ls_x86_run")
  (param $path i32) (param $eip i32) (param $eax i32) (param $ecx i32) (param $esi i32) (param $edi i32) (result i32)
  (if (i32.eqz (global.get $cpu))
    (then
      (global.set $cpu (call $new_record (i32.const CPU_BYTES)))
      (i32.store offset=SELF_CODE_CACHE (global.get $self) (global.get $cpu))))
  (memory.fill (global.get $cpu) (i32.const 0) (i32.const CPU_STACK))
  (@set_register EAX (local.get $eax))
  (@set_register ECX (local.get $ecx))
  (@set_register ESI (local.get $esi))
  (@set_register EDI (local.get $edi))
  (global.set $flags (i32.const 0))
  (global.set $last_result (i32.const 1))
  (global.set $folding (i32.eq (local.get $path) (i32.const PATH_FOLDED)))
  (loop $until_return
    (br_if $until_return
      (local.tee $eip
        (if (result i32) (i32.eq (local.get $path) (i32.const PATH_INTERP))
          (then (call $run_instruction (local.get $eip)))
          (else (call $run_block (local.get $eip)))))))
  (@get_register EAX))

(func $run_instruction (param $eip i32) (result i32)
  (local $uop i32)
  (local.set $uop (i32.add (global.get $cpu) (i32.const CPU_SINGLE_UOP)))
  (call $decode_instruction (local.get $uop) (local.get $eip))
  (call $execute_uops (local.get $uop) (local.get $uop) (local.get $eip) (i32.const PATH_INTERP)))

(func $run_block (param $eip i32) (result i32)
  (local $block i32) (local $first i32) (local $end i32) (local $uop i32)
  (local.set $block
    (i32.add (i32.add (global.get $cpu) (i32.const CPU_BLOCKS))
      (i32.mul (i32.rem_u (i32.xor (local.get $eip) (i32.shr_u (local.get $eip) (i32.const 4))) (i32.const CACHED_BLOCKS))
               (i32.const BLOCK_BYTES))))
  (if (i32.eqz (call $is_cached (local.get $block) (local.get $eip)))
    (then (call $decode_block (local.get $block) (local.get $eip))))
  (local.set $first (i32.add (local.get $block) (i32.const BLOCK_UOPS)))
  (local.set $end (i32.load offset=BLOCK_END (local.get $block)))
  (if (global.get $folding)
    (then
      (if (call $try_fold_loop (local.get $first) (local.get $end) (local.get $eip))
        (then (return (i32.load offset=UOP_NEXT (i32.sub (local.get $end) (i32.const UOP_BYTES))))))))
  ;; Invalidates the windows, because a draw may have set traps since the last entry.
  (local.set $uop (local.get $first))
  (loop $invalidate_windows
    (@set_uop_field UOP_WINDOW_LENGTH (i32.const 0))
    (@increase $uop (i32.const UOP_BYTES))
    (br_if $invalidate_windows (i32.lt_u (local.get $uop) (local.get $end))))
  (call $execute_uops (local.get $first) (local.get $end) (local.get $eip) (i32.const PATH_UOP)))

(@define (@code_copy_address $offset) (i32.add (local.get $block) (i32.add (i32.const BLOCK_CODE) $offset)))

;; Code that crosses sparse pages is decoded each time.
(func $is_cached (param $block i32) (param $eip i32) (result i32)
  (local $remaining i32) (local $code i32)
  (@return_false_if (i32.ne (i32.load offset=BLOCK_EIP (local.get $block)) (local.get $eip)))
  (local.set $remaining (i32.load offset=BLOCK_LENGTH (local.get $block)))
  (@return_false_if (i32.lt_u (call $count_contiguous_bytes (local.get $eip)) (local.get $remaining)))
  (local.set $code (call $sync_span (local.get $eip) (local.get $remaining) (i32.const READ_TRAPS)))
  (@compare_code 8 i64.load)
  (@compare_code 1 i64.load8_u)
  (i32.const 1))

(@define (@compare_code $bytes $load)
  (loop $next
    (if (i32.ge_u (local.get $remaining) (i32.const $bytes))
      (then
        (@decrease $remaining (i32.const $bytes))
        (@return_false_if (i64.ne ($load (@code_copy_address (local.get $remaining))) ($load (i32.add (local.get $code) (local.get $remaining)))))
        (br $next)))))

(func $decode_block (param $block i32) (param $eip i32)
  (local $uop i32) (local $next i32) (local $capacity i32) (local $remaining i32) (local $falls_through i32)
  (local.set $uop (i32.add (local.get $block) (i32.const BLOCK_UOPS)))
  (local.set $next (local.get $eip))
  (local.set $capacity (i32.const BLOCK_MAX_UOPS))
  (loop $instructions
    (call $decode_instruction (local.get $uop) (local.get $next))
    (local.set $next (@get_uop_field UOP_NEXT))
    (local.set $falls_through (i32.lt_u (@get_uop_field UOP_KIND) (i32.const DO_BRANCH)))
    (@increase $uop (i32.const UOP_BYTES))
    (br_if $instructions (i32.and (local.get $falls_through) (i32.ne (@more $capacity) (i32.const 0)))))
  (i32.store offset=BLOCK_EIP (local.get $block) (local.get $eip))
  (i32.store offset=BLOCK_END (local.get $block) (local.get $uop))
  (i32.store offset=BLOCK_LENGTH (local.get $block) (local.tee $remaining (i32.sub (local.get $next) (local.get $eip))))
  (loop $bytes
    (@decrease $remaining (i32.const 1))
    (i32.store8 (@code_copy_address (local.get $remaining)) (@load_guest_byte (i32.add (local.get $eip) (local.get $remaining))))
    (br_if $bytes (local.get $remaining))))
