;; Executes uops. On the uop path each memory uop caches a window: a guest address range that is known to be contiguous
;; and untrapped. Windows are invalidated at each block entry.

(global $flags (mut i32) (i32.const 0)) ;; the carry and overflow flags
(global $last_result (mut i32) (i32.const 0)) ;; gives the zero, sign and parity flags
(global $stack_top (mut i32) (i32.const 0))

(@const CARRY 1)
(@const OVERFLOW 2)
(@const WINDOW_GRANULES 64)

(@define (@stack_slot)
  (i32.add (i32.add (global.get $cpu) (i32.const CPU_STACK))
           (i32.shl (i32.and (global.get $stack_top) (i32.const 7)) (i32.const 3))))

(@define (@effective_address)
  (i32.add (i32.add (i32.load (@get_uop_field UOP_BASE)) (@get_uop_field UOP_DISPLACEMENT))
           (i32.shl (i32.load (@get_uop_field UOP_INDEX)) (@get_uop_field UOP_SCALE))))

;; Sets $address and $linear for the uop's memory operand.
(@define (@locate_operand $traps)
  (local.set $address (@effective_address))
  (local.set $linear
    (if (result i32) (i32.lt_u (i32.sub (local.get $address) (@get_uop_field UOP_WINDOW_START)) (@get_uop_field UOP_WINDOW_LENGTH))
      (then (i32.add (local.get $address) (@get_uop_field UOP_WINDOW_BIAS)))
      (else (call $handle_window_miss (local.get $uop) (local.get $address) (i32.const $traps) (local.get $path))))))

(func $handle_window_miss (param $uop i32) (param $address i32) (param $traps i32) (param $path i32) (result i32)
  (local $linear i32) (local $untrapped_bytes i32)
  (local.set $linear
    (if (result i32) (i32.ge_u (@get_uop_field UOP_KIND) (i32.const DO_FLD))
      (then (@translate_x87 (local.get $address) (@get_uop_field UOP_SIZE) (local.get $traps)))
      (else (@translate (local.get $address) (@get_uop_field UOP_SIZE) (local.get $traps)))))
  (if (i32.eq (local.get $path) (i32.const PATH_INTERP)) (then (return (local.get $linear))))
  (local.set $untrapped_bytes (call $count_untrapped_bytes (local.get $address) (local.get $traps)))
  (if (i32.ge_u (local.get $untrapped_bytes) (@get_uop_field UOP_SIZE))
    (then
      (@set_uop_field UOP_WINDOW_START (local.get $address))
      (@set_uop_field UOP_WINDOW_LENGTH (i32.add (i32.sub (local.get $untrapped_bytes) (@get_uop_field UOP_SIZE)) (i32.const 1)))
      (@set_uop_field UOP_WINDOW_BIAS (i32.sub (local.get $linear) (local.get $address)))))
  (local.get $linear))

;; Returns the number of bytes from $address that can be accessed without a barrier.
(func $count_untrapped_bytes (param $address i32) (param $traps i32) (result i32)
  (local $linear i32) (local $granule i32) (local $remaining_granules i32)
  (if (i32.eqz (@is_in_range (local.get $address) DIB_GUEST DIB_SIZE))
    (then (return (call $count_contiguous_bytes (local.get $address)))))
  (local.set $linear (i32.sub (local.get $address) (i32.const DIB_BIAS)))
  (local.set $granule (@granule_index (local.get $linear)))
  (local.set $remaining_granules (i32.const WINDOW_GRANULES))
  (loop $extend
    (if (i32.eqz (i32.atomic.load8_u (i32.add (local.get $traps) (local.get $granule))))
      (then
        (@increase $granule (i32.const 1))
        (br_if $extend (@more $remaining_granules)))))
  (local.set $granule (i32.shl (local.get $granule) (i32.const GRANULE_SHIFT)))
  (i32.sub (@max (local.get $granule) (local.get $linear)) (local.get $linear)))

;; Executes the uops in [$first, $end), repeating while the last one branches to their start address $eip. Returns the
;; next instruction's address, or 0 after RET.
(func $execute_uops (param $first i32) (param $end i32) (param $eip i32) (param $path i32) (result i32)
  (local $uop i32) (local $address i32) (local $linear i32) (local $next i32) (local $retired i32)
  (local $variant i32) (local $register i32) (local $a i32) (local $b i32) (local $result i32) (local $carry i32)
  (local.set $uop (local.get $first))
  (block $leave
    (loop $next_item
      (local.set $next (@get_uop_field UOP_NEXT))
      (@increase $retired (i32.const 1))
      (block $done
        (block $return (block $branch (block $repeat (block $arithmetic (block $lea (block $move
        (block $fstp (block $fld (block $store (block $load
          (br_table $load $store $fld $fstp $move $lea $arithmetic $repeat $repeat $branch $return (@get_uop_field UOP_KIND)))
          (@locate_operand READ_TRAPS)
          (i32.store (@get_uop_field UOP_REGISTER) (@load_integer (local.get $linear) (@get_uop_field UOP_SIZE)))
          (br $done))
          (@locate_operand WRITE_TRAPS)
          (@store_integer (local.get $linear) (@get_uop_field UOP_SIZE) (i32.load (@get_uop_field UOP_REGISTER)))
          (@commit_store (local.get $linear) (local.get $address) (@get_uop_field UOP_SIZE))
          (br $done))
          (@locate_operand READ_TRAPS)
          (global.set $stack_top (i32.sub (global.get $stack_top) (i32.const 1)))
          (f64.store (@stack_slot) (@load_float (local.get $linear) (@get_uop_field UOP_SIZE)))
          (br $done))
          (@locate_operand WRITE_TRAPS)
          (@store_float (local.get $linear) (@get_uop_field UOP_SIZE) (f64.load (@stack_slot)))
          (@commit_store (local.get $linear) (local.get $address) (@get_uop_field UOP_SIZE))
          (global.set $stack_top (i32.add (global.get $stack_top) (i32.const 1)))
          (br $done))
          (i32.store (@get_uop_field UOP_REGISTER) (i32.load (@get_uop_field UOP_SOURCE)))
          (br $done))
          (i32.store (@get_uop_field UOP_REGISTER) (@effective_address))
          (br $done))
          (@execute_arithmetic)
          (br $done))
          (call $repeat_string (local.get $uop))
          (br $done))
          (br_if $leave (i32.eqz (@test_condition (@get_uop_field UOP_VARIANT))))
          (local.set $next (@get_uop_field UOP_IMMEDIATE))
          (br_if $leave (i32.ne (local.get $next) (local.get $eip)))
          (local.set $uop (local.get $first))
          (br $next_item))
        (local.set $next (i32.const 0))
        (br $leave))
      (@increase $uop (i32.const UOP_BYTES))
      (br_if $next_item (i32.lt_u (local.get $uop) (local.get $end)))))
  (@add_retired_count (local.get $path) (local.get $retired))
  (local.get $next))

(@define (@sign_bit $value) (i32.shr_u $value (i32.const 31)))

(@define (@set_flags $carry $overflow)
  (global.set $flags (i32.or $carry (i32.shl $overflow (i32.const 1)))))

(@define (@carry_flag) (i32.and (global.get $flags) (i32.const CARRY)))

;; After a shift or rotation the overflow flag is as x86 defines it for a count of one.
(@define (@execute_arithmetic)
  (local.set $variant (@get_uop_field UOP_VARIANT))
  (local.set $a (i32.load (local.tee $register (@get_uop_field UOP_REGISTER))))
  (local.set $b (i32.load (@get_uop_field UOP_SOURCE)))
  (if (i32.eq (i32.shr_u (local.get $variant) (i32.const 3)) (i32.const 1))
    (then (br_if $done (i32.eqz (local.tee $b (i32.and (local.get $b) (i32.const 31)))))))
  (block $computed
    (block $logical
      (block $right (block $left (block $rotate (block $xor (block $and (block $or (block $subtract (block $add
        (br_table $add $or $or $or $and $subtract $xor $subtract
                  $rotate $rotate $rotate $rotate $left $right $right $right $and $add $subtract (local.get $variant)))
        (local.set $result (i32.add (local.get $a) (local.get $b)))
        (@set_flags
          (select (@carry_flag) (i32.lt_u (local.get $result) (local.get $a)) (i32.eq (local.get $variant) (i32.const ALU_INC)))
          (@sign_bit (i32.and (i32.xor (local.get $a) (local.get $result)) (i32.xor (local.get $b) (local.get $result)))))
        (br $computed))
        (local.set $result (i32.sub (local.get $a) (local.get $b)))
        (@set_flags
          (select (@carry_flag) (i32.lt_u (local.get $a) (local.get $b)) (i32.eq (local.get $variant) (i32.const ALU_DEC)))
          (@sign_bit (i32.and (i32.xor (local.get $a) (local.get $b)) (i32.xor (local.get $a) (local.get $result)))))
        (br $computed))
        (local.set $result (i32.or (local.get $a) (local.get $b)))
        (br $logical))
        (local.set $result (i32.and (local.get $a) (local.get $b)))
        (br $logical))
        (local.set $result (i32.xor (local.get $a) (local.get $b)))
        (br $logical))
        (local.set $result (i32.rotl (local.get $a) (local.get $b)))
        (local.set $carry (i32.and (local.get $result) (i32.const 1)))
        (@set_flags (local.get $carry) (i32.xor (@sign_bit (local.get $result)) (local.get $carry)))
        (i32.store (local.get $register) (local.get $result))
        (br $done))
        (local.set $result (i32.shl (local.get $a) (local.get $b)))
        (local.set $carry (i32.and (i32.rotl (local.get $a) (local.get $b)) (i32.const 1)))
        (@set_flags (local.get $carry) (i32.xor (@sign_bit (local.get $result)) (local.get $carry)))
        (br $computed))
      (local.set $result
        (select (i32.shr_s (local.get $a) (local.get $b)) (i32.shr_u (local.get $a) (local.get $b))
          (i32.and (local.get $variant) (i32.const 2))))
      (@set_flags (@sign_bit (i32.rotr (local.get $a) (local.get $b))) (@sign_bit (i32.xor (local.get $a) (local.get $result))))
      (br $computed))
    (global.set $flags (i32.const 0)))
  (global.set $last_result (local.get $result))
  (if (i32.and (i32.ne (local.get $variant) (i32.const ALU_CMP)) (i32.ne (local.get $variant) (i32.const ALU_TEST)))
    (then (i32.store (local.get $register) (local.get $result)))))

(@define (@overflow_flag) (i32.shr_u (global.get $flags) (i32.const 1)))
(@define (@zero_flag) (i32.eqz (global.get $last_result)))
(@define (@is_less) (i32.xor (@sign_bit (global.get $last_result)) (@overflow_flag)))

;; Returns true if $condition is met. An odd $condition is the negation of $condition - 1.
(@define (@test_condition $condition)
  (i32.xor (i32.and $condition (i32.const 1))
    (block $tested (result i32)
      (block $always (block $le (block $l (block $p (block $s (block $be (block $z (block $c (block $o
        (br_table $o $c $z $be $s $p $l $le $always (i32.shr_u $condition (i32.const 1))))
        (br $tested (@overflow_flag)))
        (br $tested (@carry_flag)))
        (br $tested (@zero_flag)))
        (br $tested (i32.or (@carry_flag) (@zero_flag))))
        (br $tested (@sign_bit (global.get $last_result))))
        (br $tested (i32.eqz (i32.and (i32.popcnt (i32.and (global.get $last_result) (i32.const 0xFF))) (i32.const 1)))))
        (br $tested (@is_less)))
        (br $tested (i32.or (@is_less) (@zero_flag))))
      (i32.const 1))))

(@define (@get_register $name) (i32.load (@register_address (i32.const $name))))
(@define (@set_register $name $value) (i32.store (@register_address (i32.const $name)) $value))

;; Executes REP MOVS or REP STOS in ascending order. The folded path uses a bulk operation, except for a copy whose
;; destination starts inside its source, which must read its own stores.
(func $repeat_string (param $uop i32)
  (local $count i32) (local $size i32) (local $bytes i32) (local $to i32) (local $from i32) (local $is_copy i32)
  (if (i32.eqz (local.tee $count (@get_register ECX))) (then (return)))
  (local.set $bytes (i32.mul (local.get $count) (local.tee $size (@get_uop_field UOP_SIZE))))
  (local.set $to (@get_register EDI))
  (local.set $from (@get_register ESI))
  (local.set $is_copy (i32.eq (@get_uop_field UOP_KIND) (i32.const DO_REP_MOVS)))
  (@set_register ECX (i32.const 0))
  (@set_register EDI (i32.add (local.get $to) (local.get $bytes)))
  (if (local.get $is_copy) (then (@set_register ESI (i32.add (local.get $from) (local.get $bytes)))))
  (if (global.get $folding)
    (then
      (if (i32.eqz (i32.and (local.get $is_copy) (i32.lt_u (i32.sub (local.get $to) (local.get $from)) (local.get $bytes))))
        (then
          (drop (if (result i32) (local.get $is_copy)
            (then (call $copy_memory (local.get $to) (local.get $from) (local.get $bytes)))
            (else (call $fill_memory (local.get $to) (local.get $size) (local.get $count) (@get_register EAX)))))
          (@add_retired_count (i32.const PATH_FOLDED) (local.get $count))
          (return)))))
  (loop $elements
    (call $store_scalar (local.get $to) (local.get $size)
      (if (result i32) (local.get $is_copy) (then (call $load_scalar (local.get $from) (local.get $size))) (else (@get_register EAX))))
    (@increase $to (local.get $size))
    (@increase $from (local.get $size))
    (br_if $elements (@more $count))))
