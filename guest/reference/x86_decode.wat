;; Decodes one x86-32 instruction into a uop, for all three x86 paths.

(@record UOP
  KIND SIZE
  REGISTER  ;; the address of the register operand; the destination, except in a store
  SOURCE    ;; the address of the source register, or of IMMEDIATE
  IMMEDIATE ;; or a branch's target
  VARIANT   ;; the x86 number of an arithmetic operation or branch condition
  BASE INDEX SCALE DISPLACEMENT ;; the memory operand; BASE is zero if there is none
  NEXT
  WINDOW_START WINDOW_LENGTH WINDOW_BIAS)

;; Uop kinds. A kind >= DO_BRANCH ends a block.
(@const DO_LOAD 0)
(@const DO_STORE 1)
(@const DO_FLD 2)
(@const DO_FSTP 3)
(@const DO_MOVE 4)
(@const DO_LEA 5)
(@const DO_ARITHMETIC 6)
(@const DO_REP_MOVS 7)
(@const DO_REP_STOS 8)
(@const DO_BRANCH 9)
(@const DO_RETURN 10)

;; ALU operations: x86 group 1 is 0-7, group 2 is 8-15, and others start at 16.
(@const ALU_ADD 0)
(@const ALU_SUB 5)
(@const ALU_CMP 7)
(@const ALU_ROL 8)
(@const ALU_TEST 16)
(@const ALU_INC 17)
(@const ALU_DEC 18)
(@const ALU_SUPPORTED_MASK 0xB1F3) ;; a bit each for add, or, and, sub, xor, cmp, rol, shl, shr and sar

(@const IF_NOT_ZERO 5)
(@const ALWAYS 16)

(@const EAX 0)
(@const ECX 1)
(@const EDX 2)
(@const ESI 6)
(@const EDI 7)
(@const NO_REGISTER 8) ;; always zero

(@define (@get_uop_field $field) (i32.load (i32.add (local.get $uop) (i32.const $field))))
(@define (@set_uop_field $field $value) (i32.store (i32.add (local.get $uop) (i32.const $field)) $value))

(@define (@register_address $number) (@word_address (global.get $cpu) $number))
(@define (@extract_bits $byte $shift $mask) (i32.and (i32.shr_u $byte (i32.const $shift)) (i32.const $mask)))

(global $fetch_address (mut i32) (i32.const 0))

(func $fetch_code (param $size i32) (result i32)
  (local $linear i32)
  (local.set $linear (@translate (global.get $fetch_address) (local.get $size) (i32.const READ_TRAPS)))
  (global.set $fetch_address (i32.add (global.get $fetch_address) (local.get $size)))
  (@load_integer (local.get $linear) (local.get $size)))

(@define (@fetch_byte)
  (block (result i32)
    (i32.load8_u (@translate (global.get $fetch_address) (i32.const 1) (i32.const READ_TRAPS)))
    (global.set $fetch_address (i32.add (global.get $fetch_address) (i32.const 1)))))

(func $fetch_signed (param $is_byte i32) (result i32)
  (if (result i32) (local.get $is_byte)
    (then (i32.extend8_s (@fetch_byte)))
    (else (call $fetch_code (i32.const 4)))))

;; Decodes a ModRM operand into SOURCE (register) or BASE, INDEX, SCALE and DISPLACEMENT (memory). Sets REGISTER from
;; the reg field, and returns that field.
(func $decode_modrm (param $uop i32) (result i32)
  (local $modrm i32) (local $mode i32) (local $base i32) (local $index i32) (local $sib i32)
  (local.set $modrm (@fetch_byte))
  (local.set $mode (@extract_bits (local.get $modrm) 6 3))
  (local.set $base (@extract_bits (local.get $modrm) 0 7))
  (@set_uop_field UOP_REGISTER (@register_address (@extract_bits (local.get $modrm) 3 7)))
  (if (i32.eq (local.get $mode) (i32.const 3))
    (then (@set_uop_field UOP_SOURCE (@register_address (local.get $base))))
    (else
      (local.set $index (i32.const NO_REGISTER))
      (if (i32.eq (local.get $base) (i32.const 4))
        (then
          (local.set $sib (@fetch_byte))
          (local.set $base (@extract_bits (local.get $sib) 0 7))
          (if (i32.ne (@extract_bits (local.get $sib) 3 7) (i32.const 4))
            (then (local.set $index (@extract_bits (local.get $sib) 3 7))))))
      (if (i32.and (i32.eqz (local.get $mode)) (i32.eq (local.get $base) (i32.const 5)))
        (then
          (local.set $base (i32.const NO_REGISTER))
          (local.set $mode (i32.const 2))))
      (@set_uop_field UOP_BASE (@register_address (local.get $base)))
      (@set_uop_field UOP_INDEX (@register_address (local.get $index)))
      (@set_uop_field UOP_SCALE (@extract_bits (local.get $sib) 6 3))
      (@set_uop_field UOP_DISPLACEMENT
        (if (result i32) (local.get $mode)
          (then (call $fetch_signed (i32.eq (local.get $mode) (i32.const 1))))
          (else (i32.const 0))))))
  (@extract_bits (local.get $modrm) 3 7))

;; Swaps SOURCE and REGISTER, for encodings whose r/m register is the destination.
(func $swap_operands (param $uop i32)
  (local $source i32)
  (local.set $source (@get_uop_field UOP_SOURCE))
  (@set_uop_field UOP_SOURCE (@get_uop_field UOP_REGISTER))
  (@set_uop_field UOP_REGISTER (local.get $source)))

(func $use_immediate (param $uop i32) (param $value i32)
  (@set_uop_field UOP_IMMEDIATE (local.get $value))
  (@set_uop_field UOP_SOURCE (i32.add (local.get $uop) (i32.const UOP_IMMEDIATE))))

(@define (@opcode_is $value) (i32.eq (local.get $opcode) (i32.const $value)))
(@define (@opcode_matches $mask $value) (i32.eq (i32.and (local.get $opcode) (i32.const $mask)) (i32.const $value)))
(@define (@return_decoded $kind) (@set_uop_field UOP_KIND (i32.const $kind)) (return (i32.const 1)))
(@define (@return_false_if $condition) (if $condition (then (return (i32.const 0)))))

;; Decodes the instruction at $eip into $uop. Fails with the opcode bytes if the instruction is unsupported.
(func $decode_instruction (param $uop i32) (param $eip i32)
  (local $opcode i32) (local $size i32)
  (global.set $fetch_address (local.get $eip))
  (@set_uop_field UOP_BASE (i32.const 0))
  (@set_uop_field UOP_WINDOW_LENGTH (i32.const 0))
  (local.set $size (i32.const 4))
  (local.set $opcode (@fetch_byte))
  (if (@opcode_is 0x66)
    (then
      (local.set $size (i32.const 2))
      (local.set $opcode (@fetch_byte))))
  (if (i32.or (@opcode_is 0x0F) (@opcode_is 0xF3))
    (then (local.set $opcode (i32.or (i32.shl (local.get $opcode) (i32.const 8)) (@fetch_byte)))))
  (@set_uop_field UOP_SIZE (local.get $size))
  (block $known
    (br_if $known (call $decode_store (local.get $uop) (local.get $opcode)))
    (if (i32.eq (local.get $size) (i32.const 4))
      (then
        (br_if $known (call $decode_arithmetic (local.get $uop) (local.get $opcode)))
        (br_if $known (call $decode_branch (local.get $uop) (local.get $opcode)))
        (br_if $known (call $decode_move (local.get $uop) (local.get $opcode)))))
    (@fail MESSAGE_OPCODE (local.get $opcode)))
  (@set_uop_field UOP_NEXT (global.get $fetch_address)))

;; Each $decode_ function returns true if $opcode is supported. Only stores accept the operand-size prefix.
(func $decode_store (param $uop i32) (param $opcode i32) (result i32)
  (if (i32.eqz (i32.or (@opcode_matches 0xFFFE 0x88) (i32.or (@opcode_matches 0xFFFE 0xF3A4) (@opcode_matches 0xFFFE 0xF3AA))))
    (then (return (i32.const 0))))
  (if (@opcode_matches 1 0) (then (@set_uop_field UOP_SIZE (i32.const 1))))
  (if (@opcode_matches 0xFFFE 0xF3A4) (then (@return_decoded DO_REP_MOVS)))
  (if (@opcode_matches 0xFFFE 0xF3AA) (then (@return_decoded DO_REP_STOS)))
  ;; Byte registers 4-7 are AH to BH, which are unsupported.
  (@return_false_if (i32.and (i32.ge_u (call $decode_modrm (local.get $uop)) (i32.const 4)) (@opcode_is 0x88)))
  (if (@get_uop_field UOP_BASE) (then (@return_decoded DO_STORE)))
  (@return_false_if (i32.ne (@get_uop_field UOP_SIZE) (i32.const 4)))
  (call $swap_operands (local.get $uop))
  (@return_decoded DO_MOVE))

(func $decode_move (param $uop i32) (param $opcode i32) (result i32)
  (local $field i32)
  (if (@opcode_matches 0xFFF8 0xB8)
    (then
      (@set_uop_field UOP_REGISTER (@register_address (@extract_bits (local.get $opcode) 0 7)))
      (call $use_immediate (local.get $uop) (call $fetch_code (i32.const 4)))
      (@return_decoded DO_MOVE)))
  (local.set $field (call $decode_modrm (local.get $uop)))
  (if (i32.eqz (@get_uop_field UOP_BASE))
    (then
      (@return_false_if (i32.eqz (@opcode_is 0x8B)))
      (@return_decoded DO_MOVE)))
  (if (@opcode_is 0x8B) (then (@return_decoded DO_LOAD)))
  (if (@opcode_is 0x8D) (then (@return_decoded DO_LEA)))
  (if (@opcode_matches 0xFFFE 0x0FB6)
    (then
      (@set_uop_field UOP_SIZE (i32.add (@extract_bits (local.get $opcode) 0 1) (i32.const 1)))
      (@return_decoded DO_LOAD)))
  (if (@opcode_is 0xDB)
    (then
      (@set_uop_field UOP_SIZE (i32.const 10))
      (if (i32.eq (local.get $field) (i32.const 5)) (then (@return_decoded DO_FLD)))
      (if (i32.eq (local.get $field) (i32.const 7)) (then (@return_decoded DO_FSTP)))))
  (if (@opcode_matches 0xFFFB 0xD9)
    (then
      (@set_uop_field UOP_SIZE (select (i32.const 8) (i32.const 4) (@opcode_is 0xDD)))
      (if (i32.eqz (local.get $field)) (then (@return_decoded DO_FLD)))
      (if (i32.eq (local.get $field) (i32.const 3)) (then (@return_decoded DO_FSTP)))))
  (i32.const 0))

;; Arithmetic takes registers and immediates only.
(func $decode_arithmetic (param $uop i32) (param $opcode i32) (result i32)
  (local $variant i32)
  (if (@opcode_matches 0xFFF0 0x40)
    (then
      (@set_uop_field UOP_REGISTER (@register_address (@extract_bits (local.get $opcode) 0 7)))
      (call $use_immediate (local.get $uop) (i32.const 1))
      (@set_uop_field UOP_VARIANT (i32.add (i32.const ALU_INC) (@extract_bits (local.get $opcode) 3 1)))
      (@return_decoded DO_ARITHMETIC)))
  (block $operands
    (if (i32.or (@opcode_matches 0xFFC5 0x01) (@opcode_is 0x85))
      (then
        (drop (call $decode_modrm (local.get $uop)))
        (if (@opcode_matches 2 0) (then (call $swap_operands (local.get $uop))))
        (local.set $variant (select (i32.const ALU_TEST) (@extract_bits (local.get $opcode) 3 7) (@opcode_is 0x85)))
        (br $operands)))
    (@return_false_if (i32.eqz (i32.or (@opcode_matches 0xFFFD 0x81) (@opcode_is 0xC1))))
    (local.set $variant
      (i32.add (call $decode_modrm (local.get $uop)) (select (i32.const ALU_ROL) (i32.const 0) (@opcode_is 0xC1))))
    (call $swap_operands (local.get $uop))
    (call $use_immediate (local.get $uop) (call $fetch_signed (i32.eqz (@opcode_is 0x81)))))
  (if (i32.or (@get_uop_field UOP_BASE)
        (i32.and (i32.ne (local.get $variant) (i32.const ALU_TEST))
                 (i32.eqz (i32.and (i32.const ALU_SUPPORTED_MASK) (i32.shl (i32.const 1) (local.get $variant))))))
    (then (@fail MESSAGE_OPCODE (local.get $opcode))))
  (@set_uop_field UOP_VARIANT (local.get $variant))
  (@return_decoded DO_ARITHMETIC))

(func $decode_branch (param $uop i32) (param $opcode i32) (result i32)
  (local $condition i32) (local $distance i32)
  (if (@opcode_is 0xC3) (then (@return_decoded DO_RETURN)))
  (local.set $condition (i32.const ALWAYS))
  (if (i32.or (@opcode_matches 0xFFF0 0x70) (@opcode_matches 0xFFF0 0x0F80))
    (then (local.set $condition (@extract_bits (local.get $opcode) 0 15)))
    (else (@return_false_if (i32.eqz (@opcode_matches 0xFFFD 0xE9)))))
  (local.set $distance (call $fetch_signed (i32.or (@opcode_matches 0xFFF0 0x70) (@opcode_is 0xEB))))
  (@set_uop_field UOP_IMMEDIATE (i32.add (global.get $fetch_address) (local.get $distance)))
  (@set_uop_field UOP_VARIANT (local.get $condition))
  (@return_decoded DO_BRANCH))
