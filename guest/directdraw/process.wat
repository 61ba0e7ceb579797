;; Start-up, memory, threads, events and file I/O.

(func (export "ls_version") (result i32) (i32.const VERSION))

;; The window's class, its title, and the name of the file.
(@bytes PROGRAM_NAME "lazysync\00")

(func (export "ls_init") (param $policy i32) (result i32)
  (local $status i32) (local $window i32)
  (@return_if_error (call $binding_init (local.get $policy)))
  (call $scratch_store (@state_word) (call $translate_page (call $allocate_page)))
  (call $attach_thread (i32.const 0))
  (call $resolve_functions)
  (@load_bytes PAGE_TEXT PROGRAM_NAME PROGRAM_NAME_BYTES)

  (@push_arguments4 (@guest_address PAGE_TEXT) (i32.const GENERIC_READ_AND_WRITE) (i32.const 0) (i32.const 0))
  (@push_arguments3 (i32.const CREATE_ALWAYS) (i32.const 0) (i32.const 0))
  (@set_state STATE_FILE (@call_function API_CREATE_FILE))

  (@return_if_error (local.tee $window (call $create_window)))
  (@load_bytes PAGE_TEXT IID_DIRECTDRAW7 IID_DIRECTDRAW7_BYTES)
  (@push_arguments4 (i32.const 0) (@guest_address PAGE_RESULT) (@guest_address PAGE_TEXT) (i32.const 0))
  (@return_if_error (@call_function API_DIRECT_DRAW_CREATE_EX))
  (@set_state STATE_DIRECTDRAW (@load_result))
  (@push_arguments2 (local.get $window) (i32.const COOPERATIVE_LEVEL))
  (@return_if_error (@call_method (@get_state STATE_DIRECTDRAW) DDRAW_SET_COOPERATIVE_LEVEL))
  (call $create_device))

(func $create_window (result i32)
  (local $status i32)
  (@set_field WNDCLASS_PROCEDURE (i32.load (@function_entry (i32.const API_DEF_WINDOW_PROC))))
  (@set_field WNDCLASS_NAME (@guest_address PAGE_TEXT))
  (@push_argument (@guest_address PAGE_STRUCTURE))
  (@return_if_error (@to_hresult (@call_function API_REGISTER_CLASS)))
  (@push_arguments4 (i32.const 0) (@guest_address PAGE_TEXT) (@guest_address PAGE_TEXT) (i32.const WS_POPUP))
  (@push_arguments4 (i32.const 0) (i32.const 0) (i32.const MIN_DISPLAY_WIDTH) (i32.const MIN_DISPLAY_HEIGHT))
  (@push_arguments4 (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
  (call $check_handle (@call_function API_CREATE_WINDOW_EX)))

(export "ls_alloc" (func $allocate_memory))
(export "ls_map" (func $translate_address))
(export "ls_x86_run" (func $run_x86))
(export "ls_x86_retired" (func $count_retired))

(func (export "ls_free") (param $address i32) (result i32)
  (call $free_memory (local.get $address))
  (i32.const 0))

;; The kept_pointers capability decides whether such cases run.
(func (export "ls_kept_writes") (result i32) (i32.const 0))

;; Calls the emulator's ReadFile or WriteFile, whose file import copies no bytes. Returns the linear address that the
;; import would use, and the harness copies the bytes.
(func (export "ls_host_io") (param $address i32) (param $bytes i32) (param $write i32) (result i32)
  (local $status i32)
  (@push_arguments5 (@get_state STATE_FILE) (local.get $address) (local.get $bytes) (@guest_address PAGE_RESULT) (i32.const 0))
  (@return_if_error (@to_hresult (call $call_function (select (i32.const API_READ_FILE) (i32.const API_WRITE_FILE) (local.get $write)))))
  (call $translate_for_host (local.get $address) (local.get $bytes) (local.get $write)))

;; The binding spawns a harness thread, which never runs the start routine.
(func (export "ls_thread_create") (result i32)
  (@push_arguments3 (i32.const 0) (i32.const 0) (i32.load (@function_entry (i32.const API_SET_EVENT))))
  (@push_arguments3 (i32.const 0) (i32.const 0) (@guest_address PAGE_RESULT))
  (call $check_handle (@call_function API_CREATE_THREAD)))

(func (export "ls_thread_enter") (param $index i32) (result i32)
  (call $binding_enter_thread (local.get $index))
  (call $attach_thread (local.get $index))
  (i32.const 0))

(func (export "ls_thread_exit") (result i32)
  (call $binding_exit_thread)
  (i32.const 0))

(func (export "ls_event_create") (result i32)
  (@push_arguments4 (i32.const 0) (i32.const 0) (i32.const 0) (i32.const 0))
  (call $check_handle (@call_function API_CREATE_EVENT)))

(func (export "ls_event_set") (param $event i32) (result i32)
  (@push_argument (local.get $event))
  (@to_hresult (@call_function API_SET_EVENT)))

(func (export "ls_event_wait") (export "ls_thread_join") (param $handle i32) (result i32)
  (@push_arguments2 (local.get $handle) (i32.const INFINITE))
  (@call_function API_WAIT_FOR_SINGLE_OBJECT))
