;; Surfaces over client memory: their lifetime, Locks, Blt and Flip.

;; A surface's handle is the linear address of its record. OBJECT is its IDirectDrawSurface7, or the next free record
;; while the record is free. FRONT is the record of its flip chain's front buffer. HAS_RECT is nonzero if Lock was
;; passed the RECT in LEFT to BOTTOM, which Unlock must pass again.
(@record SURFACE OBJECT WIDTH HEIGHT FRONT DC HAS_RECT LEFT TOP RIGHT BOTTOM)

(@define (@get_surface_object $surface) (i32.load offset=SURFACE_OBJECT $surface))
(@define (@surface $field) (i32.load (i32.add (local.get $surface) (i32.const $field))))
(@define (@set_surface $field $value) (i32.store (i32.add (local.get $surface) (i32.const $field)) $value))

;; The caller holds the mutex.
(func $free_record (param $surface i32)
  (@set_surface SURFACE_OBJECT (@get_state STATE_FREE_RECORDS))
  (@set_state STATE_FREE_RECORDS (local.get $surface)))

;; The caller holds the mutex.
(func $new_record (param $object i32) (param $width i32) (param $height i32) (result i32)
  (local $surface i32) (local $remaining i32)
  (if (i32.eqz (@get_state STATE_FREE_RECORDS))
    (then
      (local.set $surface (call $translate_page (call $allocate_page)))
      (local.set $remaining (i32.div_u (i32.const PAGE_SIZE) (i32.const SURFACE_BYTES)))
      (loop $next
        (call $free_record (local.get $surface))
        (@increase $surface (i32.const SURFACE_BYTES))
        (br_if $next (@more $remaining)))))
  (local.set $surface (@get_state STATE_FREE_RECORDS))
  (@set_state STATE_FREE_RECORDS (@surface SURFACE_OBJECT))
  (memory.fill (local.get $surface) (i32.const 0) (i32.const SURFACE_BYTES))
  (@set_surface SURFACE_OBJECT (local.get $object))
  (@set_surface SURFACE_WIDTH (local.get $width))
  (@set_surface SURFACE_HEIGHT (local.get $height))
  (local.get $surface))

(func $clear_description
  (memory.fill (@linear_address PAGE_STRUCTURE) (i32.const 0) (i32.const DESC_BYTES))
  (@set_field DESC_SIZE (i32.const DESC_BYTES)))

;; Fills the thread's DDSURFACEDESC2 for RGB565 pixels. $flags selects the additional valid fields.
(func $fill_description (param $flags i32) (param $caps i32) (param $address i32) (param $width i32) (param $height i32) (param $pitch i32)
  (call $clear_description)
  (@set_field DESC_FLAGS (@or3 (local.get $flags) (i32.const DDSD_HEIGHT_AND_WIDTH) (i32.const DDSD_PIXELFORMAT)))
  (@set_field DESC_CAPS (local.get $caps))
  (@set_field DESC_SURFACE (local.get $address))
  (@set_field DESC_WIDTH (local.get $width))
  (@set_field DESC_HEIGHT (local.get $height))
  (@set_field DESC_PITCH (local.get $pitch))
  (@set_field DESC_FORMAT_SIZE (i32.sub (i32.const DESC_CAPS) (i32.const DESC_FORMAT_SIZE)))
  (@set_field DESC_FORMAT_FLAGS (i32.const DDPF_RGB))
  (@set_field DESC_BIT_COUNT (i32.const 16))
  (@set_field DESC_RED_MASK (i32.const 0xF800))
  (@set_field DESC_GREEN_MASK (i32.const 0x7E0))
  (@set_field DESC_BLUE_MASK (i32.const 0x1F)))

;; Fills the DDSURFACEDESC2 from the caller's $address, $width, $height and $pitch.
(@define (@describe_client_memory $flags $caps)
  (call $fill_description (@or3 $flags (i32.const DDSD_LPSURFACE) (i32.const DDSD_PITCH)) $caps
    (local.get $address) (local.get $width) (local.get $height) (local.get $pitch)))

;; Creates a surface from the thread's DDSURFACEDESC2, and stores the object in @load_result.
(func $create_from_description (result i32)
  (@push_arguments3 (@guest_address PAGE_STRUCTURE) (@guest_address PAGE_RESULT) (i32.const 0))
  (@call_method (@get_state STATE_DIRECTDRAW) DDRAW_CREATE_SURFACE))

;; Creates a surface in memory that DirectDraw allocates, and stores the object in @load_result.
(func $create_internal_surface (param $caps i32) (param $width i32) (param $height i32) (result i32)
  (call $fill_description (i32.const DDSD_CAPS) (local.get $caps) (i32.const 0) (local.get $width) (local.get $height) (i32.const 0))
  (call $create_from_description))

;; Stores in @load_result the back buffer of $front's chain or, if $front is 0, the front buffer of a new chain.
(func $get_chain_member (param $front i32) (param $caps i32) (param $width i32) (param $height i32) (result i32)
  (if (local.get $front)
    (then
      (call $clear_description)
      (@set_field DESC_CAPS (i32.const DDSCAPS_BACKBUFFER))
      (@push_arguments2 (i32.add (@guest_address PAGE_STRUCTURE) (i32.const DESC_CAPS)) (@guest_address PAGE_RESULT))
      (return (@call_method (@get_surface_object (local.get $front)) DDSURFACE_GET_ATTACHED_SURFACE))))
  (call $fill_description (i32.or (i32.const DDSD_CAPS) (i32.const DDSD_BACKBUFFERCOUNT))
    (i32.or (local.get $caps) (i32.const DDSCAPS_COMPLEX_AND_FLIP)) (i32.const 0) (local.get $width) (local.get $height) (i32.const 0))
  (@set_field DESC_BACK_BUFFER_COUNT (i32.const 1))
  (call $create_from_description))

;; A flip chain cannot be created over client memory, so SetSurfaceDesc assigns the memory of its surfaces.
(func $create_surface (export "ls_create_with_usage")
  (param $address i32) (param $width i32) (param $height i32) (param $pitch i32) (param $usage i32) (param $front i32) (result i32)
  (local $status i32) (local $caps i32) (local $surface i32)
  (local.set $caps
    (@or3 (i32.const DDSCAPS_SYSTEMMEMORY) (i32.const DDSCAPS_3DDEVICE)
      (select (i32.const DDSCAPS_TEXTURE) (i32.const DDSCAPS_OFFSCREENPLAIN) (i32.and (local.get $usage) (i32.const USAGE_SAMPLED)))))
  (if (i32.and (local.get $usage) (i32.const USAGE_FLIPPED))
    (then (@return_if_error (call $get_chain_member (local.get $front) (local.get $caps) (local.get $width) (local.get $height))))
    (else
      (@describe_client_memory (i32.const DDSD_CAPS) (local.get $caps))
      (@return_if_error (call $create_from_description))))
  (@acquire (global.get $state))
  (local.set $surface (call $new_record (@load_result) (local.get $width) (local.get $height)))
  (@release (global.get $state))
  (if (i32.and (local.get $usage) (i32.const USAGE_FLIPPED))
    (then
      (@set_surface SURFACE_FRONT (select (local.get $front) (local.get $surface) (local.get $front)))
      (@return_if_error (call $set_description (local.get $surface) (local.get $address) (local.get $width) (local.get $height) (local.get $pitch)))))
  (local.get $surface))

(func $set_description (export "ls_set_desc")
  (param $surface i32) (param $address i32) (param $width i32) (param $height i32) (param $pitch i32) (result i32)
  (local $status i32)
  (@return_if_error (call $unbind_surface (local.get $surface)))
  (@describe_client_memory (i32.const 0) (i32.const 0))
  (@push_arguments2 (@guest_address PAGE_STRUCTURE) (i32.const 0))
  (@return_if_error (@call_method (@surface SURFACE_OBJECT) DDSURFACE_SET_SURFACE_DESC))
  (@set_surface SURFACE_WIDTH (local.get $width))
  (@set_surface SURFACE_HEIGHT (local.get $height))
  (i32.const 0))

(func (export "ls_add_ref") (param $surface i32) (result i32)
  (local $status i32)
  (@return_if_error (call $unbind_surface (local.get $surface)))
  (@call_method (@surface SURFACE_OBJECT) IUNKNOWN_ADD_REF))

(func (export "ls_release") (param $surface i32) (result i32)
  (local $status i32)
  (@return_if_error (call $unbind_surface (local.get $surface)))
  (if (local.tee $status (@call_method (@surface SURFACE_OBJECT) IUNKNOWN_RELEASE)) (then (return (local.get $status))))
  (@acquire (global.get $state))
  (call $free_record (local.get $surface))
  (@release (global.get $state))
  (i32.const 0))

(func $lock_surface (export "ls_lock") (param $surface i32) (param $left i32) (param $top i32) (param $right i32) (param $bottom i32) (result i32)
  (call $lock_with_flags (local.get $surface) (local.get $left) (local.get $top) (local.get $right) (local.get $bottom) (i32.const LOCK_PLAIN)))

(@define (@select_flag $condition $flag) (select (i32.const $flag) (i32.const 0) $condition))

(func $convert_lock_flags (param $flags i32) (result i32)
  (@or3 (@select_flag (i32.eq (local.get $flags) (i32.const LOCK_READ_ONLY)) DDLOCK_READONLY)
    (@select_flag (i32.ge_u (local.get $flags) (i32.const LOCK_WRITE_ONLY)) DDLOCK_WRITEONLY)
    (@select_flag (i32.eq (local.get $flags) (i32.const LOCK_DISCARD)) DDLOCK_DISCARDCONTENTS)))

;; A Lock of the whole surface passes no RECT, as games do.
(func $lock_with_flags (export "ls_lock_with_flags")
  (param $surface i32) (param $left i32) (param $top i32) (param $right i32) (param $bottom i32) (param $flags i32) (result i32)
  (local $status i32) (local $rect i32)
  (if (i32.or (i32.or (local.get $left) (local.get $top))
        (i32.or (i32.ne (local.get $right) (@surface SURFACE_WIDTH)) (i32.ne (local.get $bottom) (@surface SURFACE_HEIGHT))))
    (then
      (local.set $rect (call $store_rect (i32.const PAGE_RECT) (local.get $left) (local.get $top)
        (i32.sub (local.get $right) (local.get $left)) (i32.sub (local.get $bottom) (local.get $top))))))
  (call $clear_description)
  (@push_arguments4 (local.get $rect) (@guest_address PAGE_STRUCTURE)
    (i32.or (i32.const DDLOCK_WAIT) (call $convert_lock_flags (local.get $flags))) (i32.const 0))
  (@return_if_error (@call_method (@surface SURFACE_OBJECT) DDSURFACE_LOCK))
  (@set_surface SURFACE_HAS_RECT (local.get $rect))
  (memory.copy (i32.add (local.get $surface) (i32.const SURFACE_LEFT)) (@linear_address PAGE_RECT) (i32.const 16))
  (i32.load offset=DESC_SURFACE (@linear_address PAGE_STRUCTURE)))

(func $unlock_surface (export "ls_unlock") (param $surface i32) (result i32)
  (memory.copy (@linear_address PAGE_RECT) (i32.add (local.get $surface) (i32.const SURFACE_LEFT)) (i32.const 16))
  (@push_argument (select (@guest_address PAGE_RECT) (i32.const 0) (@surface SURFACE_HAS_RECT)))
  (@call_method (@surface SURFACE_OBJECT) DDSURFACE_UNLOCK))

;; $to and $from are IDirectDrawSurface7 objects.
(func $blt_surface (param $to i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $from i32) (param $source_x i32) (param $source_y i32) (result i32)
  (@push_arguments5 (@store_rect PAGE_RECT (local.get $x) (local.get $y)) (local.get $from)
    (@store_rect PAGE_SOURCE_RECT (local.get $source_x) (local.get $source_y)) (i32.const DDBLT_WAIT) (i32.const 0))
  (@call_method (local.get $to) DDSURFACE_BLT))

(func (export "ls_blt") (param $surface i32) (param $x i32) (param $y i32) (param $width i32) (param $height i32)
  (param $source i32) (param $source_x i32) (param $source_y i32) (result i32)
  (call $blt_surface (@surface SURFACE_OBJECT) (local.get $x) (local.get $y) (local.get $width) (local.get $height)
    (@get_surface_object (local.get $source)) (local.get $source_x) (local.get $source_y)))

;; Both surfaces are in one chain of two, so their order does not matter.
(func (export "ls_flip") (param $surface i32) (param $other i32) (result i32)
  (local $status i32)
  (@acquire (global.get $state))
  (local.set $status (call $end_scene))
  (@release (global.get $state))
  (@return_if_error (local.get $status))
  (@push_arguments2 (i32.const 0) (i32.const DDFLIP_WAIT_AND_NOVSYNC))
  (@call_method (@get_surface_object (@surface SURFACE_FRONT)) DDSURFACE_FLIP))
