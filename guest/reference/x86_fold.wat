;; Recognises three counted loops, and runs them with one barrier per contiguous span.
;; A loop has its body, then ADDs that step its pointers, then DEC ECX and JNZ:
;;
;;   convert   FLD [ESI]; FSTP [EDI]; ADD ESI,n; ADD EDI,m
;;   checksum  MOV EDX,[ESI]; ROL EAX,r; ADD EAX,EDX; ADD ESI,n
;;   write     MOV [EDI],EAX; ADD EAX,s; ADD EDI,m

(@define (@nth_uop $n) (i32.add (local.get $first) (i32.mul (i32.const $n) (i32.const UOP_BYTES))))
(@define (@nth_size $n) (i32.load offset=UOP_SIZE (@nth_uop $n)))
(@define (@nth_immediate $n) (i32.load offset=UOP_IMMEDIATE (@nth_uop $n)))
(@define (@is_register $field $number) (i32.eq (@get_uop_field $field) (@register_address $number)))

;; Returns true if $uop has kind $kind and its memory operand is [$pointer].
(func $matches_access (param $uop i32) (param $kind i32) (param $pointer i32) (result i32)
  (i32.and
    (i32.and (i32.eq (@get_uop_field UOP_KIND) (local.get $kind)) (@is_register UOP_BASE (local.get $pointer)))
    (i32.and (@is_register UOP_INDEX (i32.const NO_REGISTER)) (i32.eqz (@get_uop_field UOP_DISPLACEMENT)))))

;; Returns true if $uop applies $variant to $register and $source. A $source of NO_REGISTER means an immediate.
(func $matches_arithmetic (param $uop i32) (param $variant i32) (param $register i32) (param $source i32) (result i32)
  (i32.and
    (i32.and (i32.eq (@get_uop_field UOP_KIND) (i32.const DO_ARITHMETIC)) (i32.eq (@get_uop_field UOP_VARIANT) (local.get $variant)))
    (i32.and (@is_register UOP_REGISTER (local.get $register))
      (select (i32.eq (@get_uop_field UOP_SOURCE) (i32.add (local.get $uop) (i32.const UOP_IMMEDIATE)))
              (@is_register UOP_SOURCE (local.get $source))
              (i32.eq (local.get $source) (i32.const NO_REGISTER))))))

(@define (@matches_access $n $kind $pointer) (call $matches_access (@nth_uop $n) (i32.const $kind) (i32.const $pointer)))
(@define (@matches_arithmetic $n $variant $name $source)
  (call $matches_arithmetic (@nth_uop $n) (i32.const $variant) (i32.const $name) (i32.const $source)))
(@define (@matches_increment $n $pointer)
  (i32.and (@matches_arithmetic $n ALU_ADD $pointer NO_REGISTER) (i32.ge_s (@nth_immediate $n) (i32.const 0))))
(@define (@matches_first_register $name) (i32.eq (i32.load offset=UOP_REGISTER (local.get $first)) (@register_address (i32.const $name))))
(@define (@and4 $a $b $c $d) (i32.and (i32.and $a $b) (i32.and $c $d)))

;; If the uops in [$first, $end) match a recognised loop, runs the loop to completion and returns true.
(func $try_fold_loop (param $first i32) (param $end i32) (param $eip i32) (result i32)
  (local $uop i32) (local $length i32) (local $count i32)
  (local.set $length (i32.div_u (i32.sub (local.get $end) (local.get $first)) (i32.const UOP_BYTES)))
  (local.set $uop (i32.sub (local.get $end) (i32.const UOP_BYTES)))
  (@return_false_if (i32.or (i32.lt_u (local.get $length) (i32.const 5)) (i32.eqz (local.tee $count (@get_register ECX)))))
  (@return_false_if (i32.eqz (@and4
    (i32.eq (@get_uop_field UOP_KIND) (i32.const DO_BRANCH))
    (i32.eq (@get_uop_field UOP_VARIANT) (i32.const IF_NOT_ZERO))
    (i32.eq (@get_uop_field UOP_IMMEDIATE) (local.get $eip))
    (call $matches_arithmetic (i32.sub (local.get $uop) (i32.const UOP_BYTES))
      (i32.const ALU_DEC) (i32.const ECX) (i32.const NO_REGISTER)))))
  (block $folded
    (if (i32.eq (local.get $length) (i32.const 5))
      (then
        (@return_false_if (i32.eqz
          (@and4 (@matches_access 0 DO_STORE EDI) (@matches_first_register EAX) (@matches_arithmetic 1 ALU_ADD EAX NO_REGISTER) (@matches_increment 2 EDI))))
        (call $fold_write (@nth_size 0) (@nth_immediate 2) (@nth_immediate 1) (local.get $count))
        (br $folded)))
    (@return_false_if (i32.ne (local.get $length) (i32.const 6)))
    (if (@and4 (@matches_access 0 DO_FLD ESI) (@matches_access 1 DO_FSTP EDI) (@matches_increment 2 ESI) (@matches_increment 3 EDI))
      (then
        (call $fold_convert (@nth_size 1) (@nth_immediate 3) (@nth_size 0) (@nth_immediate 2) (local.get $count))
        (br $folded)))
    (@return_false_if (i32.eqz (@and4 (i32.and (@matches_access 0 DO_LOAD ESI) (@matches_first_register EDX))
      (@matches_arithmetic 1 ALU_ROL EAX NO_REGISTER) (@matches_arithmetic 2 ALU_ADD EAX EDX) (@matches_increment 3 ESI))))
    (call $fold_checksum (@nth_size 0) (@nth_immediate 3) (@nth_immediate 1) (local.get $count)))
  ;; The flags are those of the last ADD, which cannot carry with a mapped address, and DEC.
  (@set_register ECX (i32.const 0))
  (global.set $flags (i32.const 0))
  (global.set $last_result (i32.const 0))
  (@add_retired_count (i32.const PATH_FOLDED) (i32.mul (local.get $count) (local.get $length)))
  (i32.const 1))

;; Returns how many of the $count elements at $address are entirely in contiguous memory.
(func $count_contiguous_elements (param $address i32) (param $size i32) (param $stride i32) (param $count i32) (result i32)
  (local $capacity i32)
  (if (i32.lt_u (local.tee $capacity (call $count_contiguous_bytes (local.get $address))) (local.get $size))
    (then (return (i32.const 0))))
  (if (i64.le_u (i64.mul (i64.extend_i32_u (local.get $count)) (i64.extend_i32_u (local.get $stride)))
                (i64.extend_i32_u (i32.sub (local.get $capacity) (local.get $size))))
    (then (return (local.get $count))))
  (local.set $capacity (i32.add (i32.div_u (i32.sub (local.get $capacity) (local.get $size)) (local.get $stride)) (i32.const 1)))
  (@min (local.get $capacity) (local.get $count)))

(@define (@set_batch_size $name $size $stride $limit)
  (local.set $batch (call $count_contiguous_elements (@get_register $name) (local.get $size) (local.get $stride) (local.get $limit))))

;; Runs the barrier on $batch elements, advances $register past them, and returns their linear address. Stores without
;; gaps may lock the view.
(func $translate_batch (param $register i32) (param $size i32) (param $stride i32) (param $batch i32) (param $traps i32) (result i32)
  (local $address i32) (local $bytes i32)
  (local.set $address (i32.load (@register_address (local.get $register))))
  (i32.store (@register_address (local.get $register)) (i32.add (local.get $address) (i32.mul (local.get $batch) (local.get $stride))))
  (local.set $bytes (i32.add (i32.mul (i32.sub (local.get $batch) (i32.const 1)) (local.get $stride)) (local.get $size)))
  (if (result i32) (i32.and (i32.eq (local.get $traps) (i32.const WRITE_TRAPS)) (i32.le_u (local.get $stride) (local.get $size)))
    (then (call $begin_overwrite (local.get $address) (local.get $bytes)))
    (else (call $sync_span (local.get $address) (local.get $bytes) (local.get $traps)))))

(@define (@translate_batch $name $size $stride $traps)
  (call $translate_batch (i32.const $name) (local.get $size) (local.get $stride) (local.get $batch) (i32.const $traps)))

(@define (@advance_register $name $amount) (@set_register $name (i32.add (@get_register $name) (local.get $amount))))

;; In each loop below, $batch is 0 if the next element crosses sparse pages.

(func $fold_convert (param $to_size i32) (param $to_stride i32) (param $from_size i32) (param $from_stride i32) (param $count i32)
  (local $batch i32) (local $from i32) (local $to i32)
  (loop $batches
    (@set_batch_size ESI $from_size $from_stride $count)
    (@set_batch_size EDI $to_size $to_stride $batch)
    (if (local.get $batch)
      (then
        (local.set $from (@translate_batch ESI $from_size $from_stride READ_TRAPS))
        (local.set $to (@translate_batch EDI $to_size $to_stride WRITE_TRAPS))
        (@decrease $count (local.get $batch))
        (call $convert_raw (local.get $to) (local.get $to_size) (local.get $to_stride)
          (local.get $from) (local.get $from_size) (local.get $from_stride) (local.get $batch))
        (@end_tracked_write))
      (else
        (drop (call $convert_loop (@get_register EDI) (local.get $to_size) (i32.const 0)
          (@get_register ESI) (local.get $from_size) (i32.const 0) (i32.const 1)))
        (@advance_register ESI $from_stride)
        (@advance_register EDI $to_stride)
        (@decrease $count (i32.const 1))))
    (br_if $batches (local.get $count))))

(@define (@checksum_elements $bytes $load $store)
  (loop $next
    (local.set $sum (i32.add (i32.rotl (local.get $sum) (local.get $rotation)) ($load (local.get $linear))))
    (@increase $linear (local.get $stride))
    (br_if $next (@more $count))))

(func $checksum_raw
  (param $linear i32) (param $size i32) (param $stride i32) (param $count i32) (param $sum i32) (param $rotation i32) (result i32)
  (@specialize_integer_size @checksum_elements)
  (local.get $sum))

(func $fold_checksum (param $size i32) (param $stride i32) (param $rotation i32) (param $count i32)
  (local $batch i32) (local $linear i32) (local $sum i32) (local $value i32)
  (local.set $sum (@get_register EAX))
  (loop $batches
    (@set_batch_size ESI $size $stride $count)
    (if (local.get $batch)
      (then (local.set $linear (@translate_batch ESI $size $stride READ_TRAPS)))
      (else
        (local.set $batch (i32.const 1))
        (local.set $linear (call $translate_slow_path (@get_register ESI) (local.get $size) (i32.const READ_TRAPS)))
        (@advance_register ESI $stride)))
    (@decrease $count (local.get $batch))
    (local.set $sum
      (call $checksum_raw (local.get $linear) (local.get $size) (local.get $stride) (local.get $batch) (local.get $sum) (local.get $rotation)))
    (local.set $value
      (@load_integer (i32.add (local.get $linear) (i32.mul (i32.sub (local.get $batch) (i32.const 1)) (local.get $stride))) (local.get $size)))
    (br_if $batches (local.get $count)))
  (@set_register EAX (local.get $sum))
  (@set_register EDX (local.get $value)))

(func $fold_write (param $size i32) (param $stride i32) (param $step i32) (param $count i32)
  (local $batch i32) (local $linear i32) (local $value i32)
  (local.set $value (@get_register EAX))
  (loop $batches
    (@set_batch_size EDI $size $stride $count)
    (if (local.get $batch)
      (then
        (local.set $linear (@translate_batch EDI $size $stride WRITE_TRAPS))
        (@decrease $count (local.get $batch))
        (call $write_raw (local.get $linear) (local.get $size) (local.get $stride) (local.get $batch) (local.get $value) (local.get $step))
        (@end_tracked_write)
        (@increase $value (i32.mul (local.get $batch) (local.get $step))))
      (else
        (call $store_scalar (@get_register EDI) (local.get $size) (local.get $value))
        (@increase $value (local.get $step))
        (@advance_register EDI $stride)
        (@decrease $count (i32.const 1))))
    (br_if $batches (local.get $count)))
  (@set_register EAX (local.get $value)))
