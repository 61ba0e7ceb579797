;; The consumer of the emulator's GPU stream, version 2. The producer holds its lock during gpu_stream_kick, so this
;; code is never run concurrently. A record that the harness's GPU cannot execute exactly makes the case UNSUPPORTED.

(import "lazysync" "gpu_create" (func $gpu_create (param i32 i32) (result i32)))
(import "lazysync" "gpu_destroy" (func $gpu_destroy (param i32)))
(import "lazysync" "gpu_upload" (func $gpu_upload (param i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)))
(import "lazysync" "gpu_wait" (func $gpu_wait (param i32)))
(import "lazysync" "gpu_readback" (func $gpu_readback (param i32 i32 i32 i32 i32 i32 i32) (result i32)))

;; Positions are monotonically increasing byte counts. RING_SIZE and ARENA_SIZE are powers of two.
(@record STREAM MAGIC VERSION RING_SIZE ARENA_SIZE WRITE_POSITION READ_POSITION SUBMITTED DONE
  ARENA_HEAD ARENA_TAIL ERROR_SEQUENCE ERROR_CODE RING_DATA ARENA_DATA API COUNTER SLOTS)
(@const SUPPORTED_STREAM_VERSION 2)

;; A record's header. Its operation is the low half of the first word.
(@record HEADER OPERATION LENGTH SEQUENCE)
(@const OPERATION_WRAP 0)
(@const OPERATION_CREATE 1)
(@const OPERATION_UPLOAD 2)
(@const OPERATION_RELEASE 3)
(@const OPERATION_SHADER 4)
(@const OPERATION_SAMPLER 6)
(@const OPERATION_TARGETS 10)
(@const OPERATION_RASTER 12)
(@const OPERATION_BIND 13)
(@const OPERATION_CONSTANTS 14)
(@const OPERATION_DRAW_UP 21)
(@const OPERATION_FENCE 30)
(@const OPERATION_READBACK 31)
(@const OPERATION_PRESENT 32)
(@const OPERATION_MARK 33)

(@record CREATE ID KIND WIDTH HEIGHT)
(@const KIND_TEXTURE 1)
(@const KIND_RENDER_TARGET 5)
(@record UPLOAD ID LEVEL X Y WIDTH HEIGHT PITCH SOURCE LENGTH)
(@record READBACK ID X Y WIDTH HEIGHT FORMAT DESTINATION PITCH SLOT)
(@record BIND COUNT SLOT TEXTURE)

(@define (@get_payload_field $offset) (i32.load (i32.add (local.get $payload) (i32.const $offset))))
(@define (@get_stream_field $offset) (i32.load (i32.add (local.get $stream) (i32.const $offset))))
(@define (@wrap_position $position $size_field) (i32.and $position (i32.sub (@get_stream_field $size_field) (i32.const 1))))
(@define (@arena_address $position) (i32.add (@get_stream_field STREAM_ARENA_DATA) (@wrap_position $position STREAM_ARENA_SIZE)))

(@bytes MESSAGE_VERSION "the binding reads version 2 of the GPU stream; the emulator writes version")
(@bytes MESSAGE_RECORD "the binding cannot execute a record of the GPU stream; operation")
(@bytes MESSAGE_RESOURCE "the GPU stream uses a texture or render target that does not exist; ID")

(func $reject_record (param $operation i32) (@stop_case $unsupported MESSAGE_RECORD MESSAGE_RECORD_BYTES (local.get $operation)))
(@define (@reject_if $condition $operation) (if $condition (then (call $reject_record (i32.const $operation)))))

;; Textures and render targets, indexed by GPU target number. ID is 0 unless the stream created the resource.
(@record RESOURCE ID WIDTH HEIGHT)
(@define (@resource_address $target)
  (i32.add (i32.add (global.get $state) (i32.const STATE_RESOURCES)) (i32.mul $target (i32.const RESOURCE_BYTES))))
(@define (@get_resource_field $target $field) (i32.load (i32.add (@resource_address $target) (i32.const $field))))

(func $create_target (param $id i32) (param $width i32) (param $height i32) (result i32)
  (local $target i32)
  (local.set $target (call $gpu_create (local.get $width) (local.get $height)))
  (i32.store offset=RESOURCE_ID (@resource_address (local.get $target)) (local.get $id))
  (i32.store offset=RESOURCE_WIDTH (@resource_address (local.get $target)) (local.get $width))
  (i32.store offset=RESOURCE_HEIGHT (@resource_address (local.get $target)) (local.get $height))
  (if (local.get $id) (then (@set_state STATE_HIGHEST_TARGET (@max (local.get $target) (@get_state STATE_HIGHEST_TARGET)))))
  (local.get $target))

;; Returns the GPU target of resource $id, or 0 if there is none.
(func $look_up_target (param $id i32) (result i32)
  (local $target i32)
  (local.set $target (select (@get_state STATE_HIGHEST_TARGET) (i32.const 0) (local.get $id)))
  (loop $next
    (if (i32.and (i32.ne (local.get $target) (i32.const 0)) (i32.ne (@get_resource_field (local.get $target) RESOURCE_ID) (local.get $id)))
      (then
        (@decrease $target (i32.const 1))
        (br $next))))
  (local.get $target))

(func $find_target (param $id i32) (result i32)
  (local $target i32)
  (if (i32.eqz (local.tee $target (call $look_up_target (local.get $id))))
    (then (@stop_case $fail MESSAGE_RESOURCE MESSAGE_RESOURCE_BYTES (local.get $id))))
  (local.get $target))

(func $execute_create (param $payload i32)
  (local $kind i32)
  (local.set $kind (i32.load8_u offset=CREATE_KIND (local.get $payload)))
  (if (i32.or (i32.eq (local.get $kind) (i32.const KIND_TEXTURE)) (i32.eq (local.get $kind) (i32.const KIND_RENDER_TARGET)))
    (then (drop (call $create_target (@get_payload_field CREATE_ID) (@get_payload_field CREATE_WIDTH) (@get_payload_field CREATE_HEIGHT))))))

(func $execute_release (param $id i32)
  (local $target i32)
  (if (i32.eqz (local.tee $target (call $look_up_target (local.get $id)))) (then (return)))
  (i32.store offset=RESOURCE_ID (@resource_address (local.get $target)) (i32.const 0))
  (if (i32.eq (local.get $target) (@get_state STATE_SHOWN_TARGET)) (then (@set_state STATE_SHOWN_TARGET (i32.const 0))))
  (call $gpu_destroy (local.get $target)))

;; The ticket of the last upload in this gpu_stream_kick call, or 0, and the arena position after the last record's
;; data.
(global $ticket (mut i32) (i32.const 0))
(global $arena_tail (mut i32) (i32.const 0))

(@define (@has_padding $pitch $width) (i32.ne (@get_payload_field $pitch) (i32.shl (@get_payload_field $width) (i32.const 2))))

;; Converts the pixels to RGB565 in place, and uploads them.
(func $execute_upload (param $stream i32) (param $payload i32)
  (local $pixels i32)
  (@reject_if (i32.or (@get_payload_field UPLOAD_LEVEL) (@has_padding UPLOAD_PITCH UPLOAD_WIDTH)) OPERATION_UPLOAD)
  (local.set $pixels (@arena_address (@get_payload_field UPLOAD_SOURCE)))
  (call $narrow_pixels (local.get $pixels) (local.get $pixels) (i32.mul (@get_payload_field UPLOAD_WIDTH) (@get_payload_field UPLOAD_HEIGHT)))
  (global.set $ticket
    (call $gpu_upload (call $find_target (@get_payload_field UPLOAD_ID)) (@get_payload_field UPLOAD_X) (@get_payload_field UPLOAD_Y)
      (@get_payload_field UPLOAD_WIDTH) (@get_payload_field UPLOAD_HEIGHT)
      (local.get $pixels) (i32.shl (@get_payload_field UPLOAD_WIDTH) (i32.const 1)) (i32.const 0) (i32.const 0)))
  (global.set $arena_tail (i32.add (@get_payload_field UPLOAD_SOURCE) (@get_payload_field UPLOAD_LENGTH))))

;; Reads RGB565 into the second half of the destination, and converts to RGBA8 in place. The last $count % 8 pixels are
;; converted in STATE_BUFFER, because $widen_pixels writes groups of eight.
(func $execute_readback (param $stream i32) (param $payload i32)
  (local $to i32) (local $from i32) (local $count i32) (local $grouped_count i32) (local $buffer i32)
  (@reject_if (@has_padding READBACK_PITCH READBACK_WIDTH) OPERATION_READBACK)
  (local.set $count (i32.mul (@get_payload_field READBACK_WIDTH) (@get_payload_field READBACK_HEIGHT)))
  (local.set $to (@arena_address (@get_payload_field READBACK_DESTINATION)))
  (local.set $from (i32.add (local.get $to) (i32.shl (local.get $count) (i32.const 1))))
  (drop (call $gpu_readback (call $find_target (@get_payload_field READBACK_ID)) (@get_payload_field READBACK_X) (@get_payload_field READBACK_Y)
    (@get_payload_field READBACK_WIDTH) (@get_payload_field READBACK_HEIGHT) (local.get $from) (i32.shl (@get_payload_field READBACK_WIDTH) (i32.const 1))))
  (local.set $grouped_count (i32.and (local.get $count) (i32.const -8)))
  (local.set $buffer (i32.add (global.get $state) (i32.const STATE_BUFFER)))
  (call $widen_pixels (local.get $buffer) (i32.add (local.get $from) (i32.shl (local.get $grouped_count) (i32.const 1))) (i32.const 8))
  (if (local.get $grouped_count) (then (call $widen_pixels (local.get $to) (local.get $from) (local.get $grouped_count))))
  (memory.copy (@word_address (local.get $to) (local.get $grouped_count)) (local.get $buffer)
    (i32.shl (i32.sub (local.get $count) (local.get $grouped_count)) (i32.const 2)))
  (global.set $arena_tail (@word_address (@get_payload_field READBACK_DESTINATION) (local.get $count))))

(@define (@complete_slot $slot)
  (i32.atomic.store offset=STREAM_SLOTS (@word_address (local.get $stream) $slot) (i32.load offset=HEADER_SEQUENCE (local.get $record))))

(@define (@dispatch_operation $expected $action)
  (if (i32.eq (local.get $operation) (i32.const $expected)) (then $action (return))))

(func $execute_record (param $stream i32) (param $record i32) (param $operation i32)
  (local $payload i32)
  (local.set $payload (i32.add (local.get $record) (i32.const HEADER_BYTES)))
  (@dispatch_operation OPERATION_DRAW_UP (call $execute_draw (local.get $stream) (local.get $payload)))
  (@dispatch_operation OPERATION_RASTER (call $execute_raster (local.get $payload)))
  (@dispatch_operation OPERATION_BIND (@set_state STATE_TEXTURE (select (@get_payload_field BIND_TEXTURE) (i32.const 0) (@get_payload_field BIND_COUNT))))
  (@dispatch_operation OPERATION_TARGETS (@set_state STATE_COLOR_TARGET (@get_payload_field 0)))
  (@dispatch_operation OPERATION_CREATE (call $execute_create (local.get $payload)))
  (@dispatch_operation OPERATION_RELEASE (call $execute_release (@get_payload_field 0)))
  (@dispatch_operation OPERATION_UPLOAD (call $execute_upload (local.get $stream) (local.get $payload)))
  (@dispatch_operation OPERATION_PRESENT (call $execute_present (local.get $payload)))
  (@dispatch_operation OPERATION_FENCE (@complete_slot (@get_payload_field 0)))
  (@dispatch_operation OPERATION_READBACK
    (block
      (call $execute_readback (local.get $stream) (local.get $payload))
      (@complete_slot (@get_payload_field READBACK_SLOT))))
  ;; The driver's draws have one shader, vertex layout and sampler, and no constants.
  (@dispatch_operation OPERATION_CONSTANTS (nop))
  (@dispatch_operation OPERATION_MARK (nop))
  (if (i32.or (i32.lt_u (local.get $operation) (i32.const OPERATION_SHADER)) (i32.gt_u (local.get $operation) (i32.const OPERATION_SAMPLER)))
    (then (call $reject_record (local.get $operation)))))

;; Executes every published record. $mode is ignored.
(func (export "host.gpu_stream_kick") (param $stream i32) (param $mode i32) (result i32)
  (local $position i32) (local $record i32) (local $operation i32) (local $length i32)
  (if (i32.ne (i32.load16_u offset=STREAM_VERSION (local.get $stream)) (i32.const SUPPORTED_STREAM_VERSION))
    (then (@stop_case $unsupported MESSAGE_VERSION MESSAGE_VERSION_BYTES (i32.load16_u offset=STREAM_VERSION (local.get $stream)))))
  (global.set $ticket (i32.const 0))
  (global.set $arena_tail (@get_stream_field STREAM_ARENA_TAIL))
  (local.set $position (@get_stream_field STREAM_READ_POSITION))
  (block $drained
    (loop $next
      (br_if $drained (i32.eq (local.get $position) (i32.atomic.load offset=STREAM_WRITE_POSITION (local.get $stream))))
      (local.set $record (i32.add (@get_stream_field STREAM_RING_DATA) (@wrap_position (local.get $position) STREAM_RING_SIZE)))
      (if (i32.eq (local.tee $operation (i32.load16_u (local.get $record))) (i32.const OPERATION_WRAP))
        (then (local.set $length (i32.sub (@get_stream_field STREAM_RING_SIZE) (@wrap_position (local.get $position) STREAM_RING_SIZE))))
        (else
          (call $execute_record (local.get $stream) (local.get $record) (local.get $operation))
          (i32.atomic.store offset=STREAM_DONE (local.get $stream) (i32.load offset=HEADER_SEQUENCE (local.get $record)))
          (local.set $length (i32.and (i32.add (i32.load offset=HEADER_LENGTH (local.get $record)) (i32.const 7)) (i32.const -8)))))
      (@increase $position (local.get $length))
      (br $next)))
  (if (global.get $ticket) (then (call $gpu_wait (global.get $ticket))))
  (i32.atomic.store offset=STREAM_ARENA_TAIL (local.get $stream) (global.get $arena_tail))
  (i32.atomic.store offset=STREAM_READ_POSITION (local.get $stream) (local.get $position))
  (i32.const 1))
