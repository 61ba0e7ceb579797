;; The GPU imports of an artifact. Each validates its target and rectangle, and updates the counters. The renderer
;; validates addresses, because the queue cannot access the artifact's memory.

;; WIDTH is 0 for an unused target. READ_ORIGIN and READ_SIZE are the last readback's rectangle, which any GPU write
;; clears.
(@record TARGET WIDTH HEIGHT READ_ORIGIN READ_SIZE)

(@define (@target_record $number)
  (i32.add (i32.const TARGETS) (i32.mul $number (i32.const TARGET_BYTES))))

(@define (@pack_halfwords $low $high) (i32.or $low (i32.shl $high (i32.const 16))))

(@define (@pixel_bytes)
  (i32.shl (i32.mul (local.get $width) (local.get $height)) (i32.const 1)))

(func $get_target_record (param $number i32) (result i32)
  (if (i32.lt_u (local.get $number) (i32.const MAX_TARGETS))
    (then
      (if (i32.load offset=TARGET_WIDTH (@target_record (local.get $number)))
        (then (return (@target_record (local.get $number)))))))
  (call $raise_fault (i32.const FAULT_TARGET) (local.get $number) (i32.const 0) (i32.const 0))
  (unreachable))

;; True if [$start, $start + $length) is empty or exceeds $limit.
(@define (@is_out_of_range $start $length $limit)
  (i32.or (i32.ge_u $start $limit)
          (i32.ge_u (i32.sub $length (i32.const 1)) (i32.sub $limit $start))))

(@define (@require_inside $x_first $y_first $x_limit $y_limit)
  (if (i32.or (@is_out_of_range $x_first (local.get $width) $x_limit) (@is_out_of_range $y_first (local.get $height) $y_limit))
    (then (call $raise_fault (i32.const FAULT_RECT) (local.get $width) (local.get $height) (i32.const 0)))))

(@define (@require_in_record $x_first $y_first)
  (@require_inside $x_first $y_first
    (i32.load offset=TARGET_WIDTH (local.get $record)) (i32.load offset=TARGET_HEIGHT (local.get $record))))

;; Rows must not overlap, and pixels must be aligned.
(@define (@require_rows $first $stride $pixel_size)
  (if (i32.or (i32.lt_u $stride (i32.mul (local.get $width) (i32.const $pixel_size)))
              (i32.rem_u (i32.or $first $stride) (i32.const $pixel_size)))
    (then (call $raise_fault (i32.const FAULT_PITCH) $first $stride (local.get $width)))))

;; Starts a command on the rectangle in the caller's locals, and sets its $command and $record.
(@define (@begin_rect_command $kind)
  (local.set $record (call $get_target_record (local.get $target)))
  (@require_in_record (local.get $x) (local.get $y))
  (local.set $command (call $begin_command (i32.const $kind) (local.get $target)))
  (@set_command_word WORD_X (local.get $x))
  (@set_command_word WORD_Y (local.get $y))
  (@set_command_word WORD_WIDTH (local.get $width))
  (@set_command_word WORD_HEIGHT (local.get $height)))

(@define (@mark_written) (i32.store offset=TARGET_READ_SIZE (local.get $record) (i32.const 0)))

(func (export "gpu_create") (param $width i32) (param $height i32) (result i32)
  (local $target i32) (local $record i32) (local $command i32)
  (@require_inside (i32.const 0) (i32.const 0) (i32.const MAX_SIDE) (i32.const MAX_SIDE))
  (loop $next
    (@increase $target (i32.const 1))
    (if (i32.eq (local.get $target) (i32.const MAX_TARGETS))
      (then (call $raise_fault (i32.const FAULT_TARGETS) (i32.const 0) (i32.const 0) (i32.const 0))))
    (local.set $record (@target_record (local.get $target)))
    (br_if $next (i32.atomic.rmw.cmpxchg offset=TARGET_WIDTH (local.get $record) (i32.const 0) (local.get $width))))
  (i32.store offset=TARGET_HEIGHT (local.get $record) (local.get $height))
  (local.set $command (call $begin_command (i32.const COMMAND_CREATE) (local.get $target)))
  (i32.store (i32.const HIGHEST_TARGET) (@max (local.get $target) (i32.load (i32.const HIGHEST_TARGET))))
  (@set_command_word WORD_WIDTH (local.get $width))
  (@set_command_word WORD_HEIGHT (local.get $height))
  (@mark_written)
  (drop (call $submit_command))
  (local.get $target))

(func $destroy_target (export "gpu_destroy") (param $target i32)
  (local $record i32)
  (local.set $record (call $get_target_record (local.get $target)))
  (drop (call $send_command (i32.const COMMAND_DESTROY) (local.get $target)))
  (i32.atomic.store offset=TARGET_WIDTH (local.get $record) (i32.const 0)))

;; Destroys every event and GPU target. The driver calls this export before reusing an instance.
(func (export "reset")
  (local $target i32)
  (i32.store (i32.const EVENT_COUNT) (i32.const 0))
  (local.set $target (i32.load (i32.const HIGHEST_TARGET)))
  (loop $next_target
    (if (local.get $target)
      (then
        (if (i32.load offset=TARGET_WIDTH (@target_record (local.get $target))) (then (call $destroy_target (local.get $target))))
        (@decrease $target (i32.const 1))
        (br $next_target)))))

(@define (@require_distinct_texture)
  (if (i32.eq (local.get $texture) (local.get $target))
    (then (call $raise_fault (i32.const FAULT_TARGET) (local.get $texture) (i32.const 0) (i32.const 0)))))

(func (export "gpu_draw")
  (param $target i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $seed i32) (param $texture i32)
  (local $record i32) (local $command i32)
  (if (local.get $texture) (then (drop (call $get_target_record (local.get $texture)))))
  (@require_distinct_texture)
  (@begin_rect_command COMMAND_DRAW)
  (@set_command_word WORD_SEED (local.get $seed))
  (@set_command_word WORD_TEXTURE (local.get $texture))
  (@mark_written)
  (drop (call $submit_command)))

(func (export "gpu_sample")
  (param $target i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $texture i32) (param $texel_x i32) (param $texel_y i32)
  (local $record i32) (local $command i32)
  (local.set $record (call $get_target_record (local.get $texture)))
  (local.set $texel_x (i32.rem_u (local.get $texel_x) (i32.load offset=TARGET_WIDTH (local.get $record))))
  (local.set $texel_y (i32.rem_u (local.get $texel_y) (i32.load offset=TARGET_HEIGHT (local.get $record))))
  (@require_distinct_texture)
  (@begin_rect_command COMMAND_SAMPLE)
  (@set_command_word WORD_TEXTURE (local.get $texture))
  (@set_command_word WORD_TEXEL_X (local.get $texel_x))
  (@set_command_word WORD_TEXEL_Y (local.get $texel_y))
  (@mark_written)
  (drop (call $submit_command)))

(func (export "gpu_copy")
  (param $target i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_x i32) (param $source_y i32)
  (local $record i32) (local $command i32)
  (local.set $record (call $get_target_record (local.get $source)))
  (@require_in_record (local.get $source_x) (local.get $source_y))
  (@begin_rect_command COMMAND_COPY)
  (@set_command_word WORD_SOURCE (local.get $source))
  (@set_command_word WORD_SOURCE_X (local.get $source_x))
  (@set_command_word WORD_SOURCE_Y (local.get $source_y))
  (@mark_written)
  (drop (call $submit_command)))

(func (export "gpu_upload")
  (param $target i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $address i32) (param $pitch i32) (param $mask i32) (param $mask_pitch i32) (result i32)
  (local $record i32) (local $command i32)
  (@require_rows (local.get $address) (local.get $pitch) 2)
  (if (local.get $mask) (then (@require_rows (local.get $mask) (local.get $mask_pitch) 1)))
  (@add_to_counter (i32.const COUNTER_UPLOADS) (i32.const 1))
  (@add_to_counter (i32.const COUNTER_UPLOAD_BYTES) (@pixel_bytes))
  (call $trace_interval (i32.const LOG_UPLOAD) (@pixel_bytes) (call $read_trace_clock))
  (@begin_rect_command COMMAND_UPLOAD)
  (@set_command_word WORD_ADDRESS (local.get $address))
  (@set_command_word WORD_PITCH (local.get $pitch))
  (@set_command_word WORD_MASK (local.get $mask))
  (@set_command_word WORD_MASK_PITCH (local.get $mask_pitch))
  (@mark_written)
  (call $submit_command))

(func (export "gpu_wait") (param $ticket i32)
  (call $perturb_schedule)
  (if (@is_before (i32.atomic.load (i32.const RING_HEAD)) (local.get $ticket))
    (then (call $raise_fault (i32.const FAULT_TICKET) (local.get $ticket) (i32.const 0) (i32.const 0))))
  (call $await_ticket (local.get $ticket)))

(func (export "gpu_readback")
  (param $target i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $address i32) (param $pitch i32) (result i32)
  (local $record i32) (local $command i32) (local $start f64) (local $area i64)
  (@require_rows (local.get $address) (local.get $pitch) 2)
  (local.set $start (call $read_trace_clock))
  (if (i32.load offset=THREAD_FAIL_READBACKS (global.get $thread))
    (then
      (call $count_readback (i32.const 0) (local.get $start))
      (return (i32.const ERR_SURFACE_LOST))))
  (call $delay_if_contended)
  (@begin_rect_command COMMAND_READBACK)
  (@set_command_word WORD_ADDRESS (local.get $address))
  (@set_command_word WORD_PITCH (local.get $pitch))
  (local.set $area
    (i64.or (i64.extend_i32_u (@pack_halfwords (local.get $x) (local.get $y)))
            (i64.shl (i64.extend_i32_u (@pack_halfwords (local.get $width) (local.get $height))) (i64.const 32))))
  (@add_to_counter (i32.const COUNTER_DUPLICATES)
    (i64.eq (i64.load offset=TARGET_READ_ORIGIN (local.get $record)) (local.get $area)))
  (i64.store offset=TARGET_READ_ORIGIN (local.get $record) (local.get $area))
  (call $await_ticket (call $submit_command))
  (call $perturb_schedule)
  (if (i32.eqz (i32.load (i32.const HAS_CUSTOM_RENDERER))) (then (call $count_readback (@pixel_bytes) (local.get $start))))
  (i32.const 0))

(func $count_readback (param $bytes i32) (param $start f64)
  (@add_to_counter (@current_cause) (i32.const 1))
  (@add_to_counter (i32.const COUNTER_READBACK_BYTES) (local.get $bytes))
  (call $trace_interval (i32.const LOG_READBACK) (local.get $bytes) (local.get $start)))

;; Attributes one pixel read to the instruction that submitted $command. The host calls this export for a custom
;; renderer, which may read pixels any number of times per command.
(func (export "count_read") (param $command i32) (param $bytes i32) (param $start f64)
  (global.set $thread (@word_address (local.get $command) (i32.const WORD_INSTRUCTION)))
  (global.set $attributed_thread (i32.load (@word_address (local.get $command) (i32.const WORD_THREAD))))
  (call $count_readback (local.get $bytes) (local.get $start)))

;; Waits for the second most recent present, so that at most two frames are in flight.
(func (export "gpu_present") (param $target i32)
  (local $ticket i32)
  (drop (call $get_target_record (local.get $target)))
  (call $await_ticket (i32.atomic.load (i32.const RING_PRESENTS)))
  (local.set $ticket (call $send_command (i32.const COMMAND_PRESENT) (local.get $target)))
  (i32.atomic.store (i32.const RING_PRESENTS)
    (i32.atomic.rmw.xchg offset=4 (i32.const RING_PRESENTS) (local.get $ticket))))
