;; The DirectDraw driver implements the artifact interface with DirectDraw 7, Direct3D 7, GDI and kernel32 calls. The
;; driver accesses an emulator only through a binding, and holds no synchronisation state. This file has the imports,
;; the shared state and the calling convention.

(import "env" "memory" (memory 1 65536 shared))

(import "binding" "init" (func $binding_init (param $policy i32) (result i32)))
(import "binding" "enter_thread" (func $binding_enter_thread (param $index i32)))
(import "binding" "exit_thread" (func $binding_exit_thread))
(import "binding" "allocate" (func $allocate_memory (param $memory i32) (param $bytes i32) (result i32)))
(import "binding" "free" (func $free_memory (param $address i32)))
(import "binding" "translate" (func $translate_address (param $address i32) (param $bytes i32) (param $write i32) (result i32)))
(import "binding" "translate_for_host" (func $translate_for_host (param $address i32) (param $bytes i32) (param $write i32) (result i32)))
(import "binding" "resolve" (func $resolve_symbol (param $library i32) (param $name i32) (result i32)))
(import "binding" "call" (func $call_guest (param $function i32) (param $arguments i32) (param $count i32) (result i32)))
(import "binding" "run_x86" (func $run_x86 (param i32 i32 i32 i32 i32 i32) (result i32)))
(import "binding" "count_retired" (func $count_retired (param $path i32) (result i32)))
(import "binding" "show" (func $present_display (param $width i32) (param $height i32)))

(import "lazysync" "poll" (func $poll))
(import "lazysync" "unsupported" (func $unsupported (param i32 i32 i32)))
(import "lazysync" "scratch_load" (func $scratch_load (param i32) (result i32)))
(import "lazysync" "scratch_store" (func $scratch_store (param i32 i32)))

;; A flip chain is fixed when its surfaces are created.
(@custom "lazysync.json" "{\"version\": 1, \"flip_any_pair\": false}")

;; The last scratch word holds the linear address of the state that threads share.
(@define (@state_word) (i32.sub (i32.const SCRATCH_WORDS) (i32.const 1)))

;; MUTEX guards the device, the primary surface and the list of free surface records.
;; Two arrays follow the record: each thread's page, and the resolved functions.
(@record STATE MUTEX DIRECTDRAW DEVICE IN_SCENE RENDER_TARGET TEXTURE IDLE_TARGET PATTERN
  PRIMARY PRIMARY_WIDTH PRIMARY_HEIGHT FREE_RECORDS FILE)
(@const STATE_THREAD_PAGES 0x100)
(@const STATE_FUNCTIONS 0x200)

(global $state (mut i32) (i32.const 0))
(@define (@get_state $field) (i32.load (i32.add (global.get $state) (i32.const $field))))
(@define (@set_state $field $value) (i32.store (i32.add (global.get $state) (i32.const $field)) $value))

(func $wait_while (param $address i32) (param $value i32)
  (call $poll)
  (drop (memory.atomic.wait32 (local.get $address) (local.get $value) (i64.const WAIT_NANOSECONDS))))

;; Offsets in the per-thread page of guest memory that holds call arguments and structures.
(@const PAGE_ARGUMENTS 0x000)
(@const PAGE_RESULT 0x080)
(@const PAGE_RECT 0x090)
(@const PAGE_SOURCE_RECT 0x0A0)
(@const PAGE_STRUCTURE 0x100)
(@const PAGE_TEXT 0x400)

(global $page_guest (mut i32) (i32.const 0))
(global $page (mut i32) (i32.const 0))
(@define (@guest_address $offset) (i32.add (global.get $page_guest) (i32.const $offset)))
(@define (@linear_address $offset) (i32.add (global.get $page) (i32.const $offset)))
(@define (@load_result) (i32.load (@linear_address PAGE_RESULT)))
(@define (@set_field $offset $value) (i32.store (i32.add (@linear_address PAGE_STRUCTURE) (i32.const $offset)) $value))
(@define (@load_bytes $offset $segment $length)
  (memory.init $segment (@linear_address $offset) (i32.const 0) (i32.const $length)))

;; Returns the guest address of a zeroed page. Traps if the allocation fails.
(func $allocate_page (result i32)
  (local $address i32)
  (local.set $address (call $allocate_memory (i32.const MEMORY_HEAP) (i32.const PAGE_SIZE)))
  (if (@is_error (local.get $address)) (then (unreachable)))
  (memory.fill (call $translate_page (local.get $address)) (i32.const 0) (i32.const PAGE_SIZE))
  (local.get $address))

(func $translate_page (param $address i32) (result i32)
  (call $translate_address (local.get $address) (i32.const PAGE_SIZE) (i32.const 1)))

(func $attach_thread (param $index i32)
  (local $entry i32)
  (global.set $state (call $scratch_load (@state_word)))
  (local.set $entry (@word_address (i32.add (global.get $state) (i32.const STATE_THREAD_PAGES)) (local.get $index)))
  (if (i32.eqz (i32.load (local.get $entry))) (then (i32.store (local.get $entry) (call $allocate_page))))
  (global.set $page_guest (i32.load (local.get $entry)))
  (global.set $page (call $translate_page (global.get $page_guest))))

;; Arguments are appended from left to right, and consumed by the next call. Word 0 is reserved for a method's object.
(global $argument_count (mut i32) (i32.const 0))

(@define (@push_argument $value)
  (global.set $argument_count (i32.add (global.get $argument_count) (i32.const 1)))
  (i32.store (@word_address (@linear_address PAGE_ARGUMENTS) (global.get $argument_count)) $value))
(@define (@push_arguments2 $a $b) (@push_argument $a) (@push_argument $b))
(@define (@push_arguments3 $a $b $c) (@push_arguments2 $a $b) (@push_argument $c))
(@define (@push_arguments4 $a $b $c $d) (@push_arguments2 $a $b) (@push_arguments2 $c $d))
(@define (@push_arguments5 $a $b $c $d $e) (@push_arguments4 $a $b $c $d) (@push_argument $e))

(func $load_word (param $address i32) (result i32)
  (i32.load (call $translate_address (local.get $address) (i32.const 4) (i32.const 0))))

(func $call_method (param $object i32) (param $vtable_index i32) (result i32)
  (local $count i32)
  (local.set $count (i32.add (global.get $argument_count) (i32.const 1)))
  (global.set $argument_count (i32.const 0))
  (i32.store (@linear_address PAGE_ARGUMENTS) (local.get $object))
  (call $call_guest (call $load_word (@word_address (call $load_word (local.get $object)) (local.get $vtable_index)))
    (@linear_address PAGE_ARGUMENTS) (local.get $count)))
(@define (@call_method $object $vtable_index) (call $call_method $object (i32.const $vtable_index)))

;; The functions that the driver imports: offsets in STATE_FUNCTIONS, and their libraries and names in the same order.
(@record API DIRECT_DRAW_CREATE_EX
  CREATE_THREAD CREATE_EVENT SET_EVENT WAIT_FOR_SINGLE_OBJECT CREATE_FILE READ_FILE WRITE_FILE
  REGISTER_CLASS CREATE_WINDOW_EX DEF_WINDOW_PROC FILL_RECT
  GET_PIXEL SET_PIXEL BIT_BLT CREATE_SOLID_BRUSH DELETE_OBJECT)
(@bytes API_NAMES "ddraw.dll\00DirectDrawCreateEx\00"
  "kernel32.dll\00CreateThread\00" "kernel32.dll\00CreateEventA\00" "kernel32.dll\00SetEvent\00" "kernel32.dll\00WaitForSingleObject\00"
  "kernel32.dll\00CreateFileA\00" "kernel32.dll\00ReadFile\00" "kernel32.dll\00WriteFile\00"
  "user32.dll\00RegisterClassA\00" "user32.dll\00CreateWindowExA\00" "user32.dll\00DefWindowProcA\00" "user32.dll\00FillRect\00"
  "gdi32.dll\00GetPixel\00" "gdi32.dll\00SetPixel\00" "gdi32.dll\00BitBlt\00" "gdi32.dll\00CreateSolidBrush\00" "gdi32.dll\00DeleteObject\00")

(@define (@function_entry $offset) (i32.add (i32.add (global.get $state) (i32.const STATE_FUNCTIONS)) $offset))

(func $call_function (param $offset i32) (result i32)
  (local $count i32)
  (local.set $count (global.get $argument_count))
  (global.set $argument_count (i32.const 0))
  (call $call_guest (i32.load (@function_entry (local.get $offset))) (@word_address (@linear_address PAGE_ARGUMENTS) (i32.const 1))
    (local.get $count)))
(@define (@call_function $offset) (call $call_function (i32.const $offset)))

;; Returns the offset in the thread's page that follows the string at $offset.
(func $skip_string (param $offset i32) (result i32)
  (loop $next
    (@increase $offset (i32.const 1))
    (br_if $next (i32.load8_u (i32.add (@linear_address -1) (local.get $offset)))))
  (local.get $offset))

;; If the emulator lacks a function, the case is UNSUPPORTED, with the function name as the message.
(func $resolve_functions
  (local $entry i32) (local $library i32) (local $name i32) (local $function i32)
  (@load_bytes PAGE_TEXT API_NAMES API_NAMES_BYTES)
  (local.set $library (i32.const PAGE_TEXT))
  (loop $next
    (local.set $name (call $skip_string (local.get $library)))
    (local.set $function (call $resolve_symbol (i32.add (@guest_address 0) (local.get $library)) (i32.add (@guest_address 0) (local.get $name))))
    (if (i32.eqz (local.get $function))
      (then
        (call $unsupported (i32.add (@linear_address 0) (local.get $name))
          (i32.sub (call $skip_string (local.get $name)) (local.get $name)) (i32.const ERR_NOT_IMPLEMENTED))))
    (i32.store (@function_entry (local.get $entry)) (local.get $function))
    (local.set $library (call $skip_string (local.get $name)))
    (@increase $entry (i32.const 4))
    (br_if $next (i32.lt_u (local.get $entry) (i32.const API_BYTES)))))

(@const E_FAIL 0x80004005)

;; Returns from the calling function if the HRESULT of $call is an error. Needs a local $status.
(@define (@return_if_error $call)
  (if (@is_error (local.tee $status $call)) (then (return (local.get $status)))))

;; The HRESULT for a Win32 result, for which 0 is failure.
(@define (@to_hresult $result) (select (i32.const 0) (i32.const E_FAIL) $result))

;; Returns $handle, or E_FAIL if $handle is null.
(func $check_handle (param $handle i32) (result i32)
  (select (local.get $handle) (i32.const E_FAIL) (local.get $handle)))

;; Writes a RECT at $offset in the thread's page, and returns its guest address.
(func $store_rect (param $offset i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32) (result i32)
  (local $rect i32)
  (local.set $rect (i32.add (global.get $page) (local.get $offset)))
  (i32.store offset=0 (local.get $rect) (local.get $x))
  (i32.store offset=4 (local.get $rect) (local.get $y))
  (i32.store offset=8 (local.get $rect) (i32.add (local.get $x) (local.get $width)))
  (i32.store offset=12 (local.get $rect) (i32.add (local.get $y) (local.get $height)))
  (i32.add (global.get $page_guest) (local.get $offset)))

;; Writes a RECT at ($left, $top) with the caller's $width and $height.
(@define (@store_rect $offset $left $top) (call $store_rect (i32.const $offset) $left $top (local.get $width) (local.get $height)))
