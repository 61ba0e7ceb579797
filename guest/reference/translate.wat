;; Translation of guest addresses to linear addresses, including the barrier. $traps is READ_TRAPS for a read and
;; WRITE_TRAPS for a write.

;; Branches to $slow if an access of at most one granule is trapped. Tests the first and last byte, because an access
;; may start outside a surface and end inside.
(@define (@branch_if_trapped $slow $linear $size $traps)
  (br_if $slow
    (i32.or
      (i32.atomic.load8_u (i32.add $traps (@granule_index $linear)))
      (i32.atomic.load8_u (i32.add $traps (@granule_index (i32.add $linear (i32.sub $size (i32.const 1)))))))))

;; Returns the linear address for an access of at most 16 bytes, or branches to $slow if $address is trapped, sparse or
;; unmapped. Hot loops use this macro in leaf functions, which keep their locals in registers.
(@define (@translate_or_branch $slow $address $size $traps)
  (if (result i32) (@is_in_range $address DIRECT_START DIRECT_SIZE)
    (then $address)
    (else
      (br_if $slow (i32.eqz (@is_in_range $address DIB_GUEST DIB_SIZE)))
      (@branch_if_trapped $slow (i32.sub $address (i32.const DIB_BIAS)) $size $traps)
      (i32.sub $address (i32.const DIB_BIAS)))))

;; Returns the linear address for an access of at most 16 bytes, or the thread's scratch address if the access crosses
;; sparse pages. A store may lock its view, so @commit_store must follow each store.
(@define (@translate $address $size $traps)
  (block $translated (result i32)
    (block $slow_path (br $translated (@translate_or_branch $slow_path $address $size $traps)))
    (call $translate_slow_path $address $size $traps)))

;; Returns true if the fast path stopped with $remaining > 0. Sets $done to the completed count, and $count to
;; $remaining.
(@define (@has_remaining_elements)
  (block (result i32)
    (local.set $done (i32.sub (local.get $count) (local.get $remaining)))
    (local.tee $count (local.get $remaining))))

;; Advances $pointer by $done * $increment.
(@define (@advance_by_done $pointer $increment) (@increase $pointer (i32.mul (local.get $done) (local.get $increment))))

(@define (@scratch_address) (i32.add (global.get $self) (i32.const SELF_SCRATCH)))

(@define (@commit_store $linear $address $size)
  (if (i32.eq $linear (@scratch_address)) (then (call $copy_split_operand $address $size (i32.const WRITE_TRAPS))))
  (@end_tracked_write))

(func $translate_slow_path (param $address i32) (param $size i32) (param $traps i32) (result i32)
  (if (i32.ge_u (call $count_contiguous_bytes (local.get $address)) (local.get $size))
    (then
      (if (i32.eq (local.get $traps) (i32.const WRITE_TRAPS))
        (then (return (call $begin_overwrite (local.get $address) (local.get $size)))))
      (return (call $sync_span (local.get $address) (local.get $size) (local.get $traps)))))
  (if (i32.eq (local.get $traps) (i32.const READ_TRAPS))
    (then (call $copy_split_operand (local.get $address) (local.get $size) (local.get $traps))))
  (@scratch_address))

;; Copies a page-crossing operand between the scratch space and guest memory, in the direction of $traps.
(func $copy_split_operand (param $address i32) (param $size i32) (param $traps i32)
  (local $linear i32) (local $copy i32) (local $bytes i32)
  (local.set $copy (@scratch_address))
  (loop $pages
    (local.set $bytes (call $count_contiguous_bytes (local.get $address)))
    (local.set $bytes (@min (local.get $bytes) (local.get $size)))
    (local.set $linear (call $sync_span (local.get $address) (local.get $bytes) (local.get $traps)))
    (if (i32.eq (local.get $traps) (i32.const WRITE_TRAPS))
      (then (memory.copy (local.get $linear) (local.get $copy) (local.get $bytes)))
      (else (memory.copy (local.get $copy) (local.get $linear) (local.get $bytes))))
    (@increase $address (local.get $bytes))
    (@increase $copy (local.get $bytes))
    (@decrease $size (local.get $bytes))
    (br_if $pages (local.get $size))))

;; Returns the number of bytes from $address that are contiguous in linear memory. Fails if $address is unmapped.
(func $count_contiguous_bytes (param $address i32) (result i32)
  (if (@is_in_range (local.get $address) DIRECT_START DIRECT_SIZE)
    (then (return (i32.sub (i32.add (i32.const DIRECT_START) (i32.const DIRECT_SIZE)) (local.get $address)))))
  (if (@is_in_range (local.get $address) DIB_GUEST DIB_SIZE)
    (then (return (i32.sub (i32.add (i32.const DIB_GUEST) (i32.const DIB_SIZE)) (local.get $address)))))
  (if (@is_in_range (local.get $address) SPARSE_GUEST SPARSE_SIZE)
    (then
      (if (i32.load (@page_entry OWNERS (@page_index (i32.sub (local.get $address) (i32.const SPARSE_BIAS)))))
        (then (return (@bytes_to_page_end (local.get $address)))))))
  (@fail MESSAGE_UNMAPPED (local.get $address)))

;; Runs the barrier on $bytes contiguous bytes at $address, and returns their linear address.
(func $sync_span (param $address i32) (param $bytes i32) (param $traps i32) (result i32)
  (if (@is_in_range (local.get $address) DIB_GUEST DIB_SIZE)
    (then
      (@decrease $address (i32.const DIB_BIAS))
      (call $run_barrier (local.get $address) (local.get $bytes) (local.get $traps))))
  (if (@is_in_range (local.get $address) SPARSE_GUEST SPARSE_SIZE)
    (then
      (return
        (i32.add (i32.load (@sparse_frame (i32.sub (local.get $address) (i32.const SPARSE_BIAS))))
                 (i32.rem_u (local.get $address) (i32.const PAGE_SIZE))))))
  (local.get $address))

;; Uses $sync_span rather than $begin_overwrite, because the host may write fewer than $bytes bytes.
(func (export "ls_map") (export "ls_host_io") (param $address i32) (param $bytes i32) (param $write i32) (result i32)
  (if (i32.lt_u (call $count_contiguous_bytes (local.get $address)) (local.get $bytes))
    (then (return (i32.const REFUSED_INVALID_PARAMS))))
  (call $sync_span (local.get $address) (local.get $bytes)
    (select (i32.const WRITE_TRAPS) (i32.const READ_TRAPS) (local.get $write))))
