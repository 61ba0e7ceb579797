;; Instructions for host access to guest memory.

(import "host" "capture" (func $host_capture (param $address i32) (param $bytes i32)))
(import "host" "store" (func $host_store (param $address i32) (param $bytes i32) (param $data i32)))
(import "host" "move" (func $host_move (param $address i32) (param $bytes i32) (param $from i32)))

(func $require_success (param $instruction i32) (param $result i32) (result i32)
  (if (@is_error (local.get $result))
    (then (call $raise_fault (i32.const FAULT_RESULT) (local.get $instruction) (local.get $result) (i32.const 0))))
  (local.get $result))

;; Copies guest memory in ($write = 1) or out ($write = 0) through the host, calling ls_map for each page.
(func $transfer_memory (param $instruction i32) (param $write i32)
  (local $address i32) (local $remaining i32) (local $phase i32) (local $bytes i32) (local $mapped i32)
  (local.set $address (@operand 0))
  (local.set $remaining (@operand 1))
  (local.set $phase (@operand 4))
  (loop $next_page
    (local.set $bytes (@min (local.get $remaining) (@bytes_to_page_end (local.get $address))))
    (local.set $mapped
      (call $require_success (local.get $instruction) (call $ls_map (local.get $address) (local.get $bytes) (local.get $write))))
    (if (local.get $write)
      (then
        (call $host_store (local.get $mapped) (local.get $bytes)
          (i32.add (@operand 2) (i32.rem_u (local.get $phase) (@operand 3)))))
      (else (call $host_capture (local.get $mapped) (local.get $bytes))))
    (@increase $address (local.get $bytes))
    (@increase $phase (local.get $bytes))
    (@decrease $remaining (local.get $bytes))
    (br_if $next_page (local.get $remaining))))

;; Copies guest memory as host file I/O does. Calls ls_host_io for an empty range too.
(func $host_copy (param $instruction i32)
  (local $to i32) (local $from i32) (local $remaining i32) (local $bytes i32) (local $source i32)
  (local.set $to (@operand 0))
  (local.set $from (@operand 1))
  (local.set $remaining (@operand 2))
  (loop $next_page
    (local.set $bytes (@min (local.get $remaining) (@bytes_to_page_end (local.get $to))))
    (local.set $bytes (@min (local.get $bytes) (@bytes_to_page_end (local.get $from))))
    (local.set $source (call $require_success (local.get $instruction) (call $ls_host_io (local.get $from) (local.get $bytes) (i32.const 0))))
    (call $host_move (call $require_success (local.get $instruction) (call $ls_host_io (local.get $to) (local.get $bytes) (i32.const 1)))
      (local.get $bytes) (local.get $source))
    (@increase $to (local.get $bytes))
    (@increase $from (local.get $bytes))
    (@decrease $remaining (local.get $bytes))
    (br_if $next_page (local.get $remaining))))
