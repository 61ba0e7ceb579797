;; The GPU stream's draws. Each must be rectangles, as pairs of triangles, that have one texel for each pixel.

(import "lazysync" "gpu_sample" (func $gpu_sample (param i32 i32 i32 i32 i32 i32 i32 i32)))

;; The first words of a RASTER record. Byte 0 of MODES is the depth mode, byte 0 of BLEND is the blend flag, and byte 1
;; of TESTS is the alpha test function.
(@record RASTER MODES BLEND TESTS FOG FOG_COLOR FOG_TABLE DEPTH_BIAS LEFT TOP RIGHT BOTTOM)
(@const COMPARE_ALWAYS 8)

(func $execute_raster (param $payload i32)
  (@reject_if
    (i32.or (i32.and (@or3 (@get_payload_field RASTER_MODES) (@get_payload_field RASTER_BLEND) (@get_payload_field RASTER_FOG)) (i32.const 0xFF))
            (i32.ne (i32.load8_u offset=RASTER_TESTS (i32.add (local.get $payload) (i32.const 1))) (i32.const COMPARE_ALWAYS)))
    OPERATION_RASTER)
  (memory.copy (i32.add (global.get $state) (i32.const STATE_CLIP_LEFT)) (i32.add (local.get $payload) (i32.const RASTER_LEFT)) (i32.const 16)))

(@record DRAW PRIMITIVE VERTEX_SHADER PIXEL_SHADER LAYOUT VERTEX_BUFFER VERTICES STRIDE INDEX_BUFFER INDICES COUNT)
;; A triangle list in the first byte, and no indices in the second.
(@const PLAIN_TRIANGLE_LIST 4)
(@record VERTEX X Y Z RHW DIFFUSE SPECULAR U V)
(@const QUAD_VERTICES 6)

;; Returns the minimum and maximum of one float field over a quad's vertices. $address is that field in the first
;; vertex.
(func $find_range (param $address i32) (result f64 f64)
  (local $min f32) (local $max f32) (local $remaining i32)
  (local.set $max (local.tee $min (f32.load (local.get $address))))
  (local.set $remaining (i32.const QUAD_VERTICES))
  (loop $next
    (local.set $min (f32.min (local.get $min) (f32.load (local.get $address))))
    (local.set $max (f32.max (local.get $max) (f32.load (local.get $address))))
    (@increase $address (i32.const VERTEX_BYTES))
    (br_if $next (@more $remaining)))
  (f64.promote_f32 (local.get $min))
  (f64.promote_f32 (local.get $max)))

;; Rasterises one axis of a quad within [$clip_start, $clip_end). Returns the first covered pixel, the pixel count, and
;; the first texel. Pixel centres are at integer coordinates.
(func $rasterize_axis (param $position i32) (param $coordinate i32) (param $texels i32) (param $clip_start i32) (param $clip_end i32)
  (result i32 i32 i32)
  (local $start f64) (local $end f64) (local $first_texel f64) (local $last_texel f64) (local $first f64)
  (local.set $start (local.set $end (call $find_range (local.get $position))))
  (local.set $first_texel (local.set $last_texel (call $find_range (local.get $coordinate))))
  (local.set $first_texel (f64.mul (local.get $first_texel) (f64.convert_i32_u (local.get $texels))))
  (local.set $last_texel (f64.mul (local.get $last_texel) (f64.convert_i32_u (local.get $texels))))
  (@reject_if
    (i32.or (f64.lt (local.get $first_texel) (f64.const 0))
      (f64.gt (f64.abs (f64.sub (f64.sub (local.get $last_texel) (local.get $first_texel)) (f64.sub (local.get $end) (local.get $start))))
              (f64.const 0.25)))
    OPERATION_DRAW_UP)
  (local.set $first (f64.max (f64.ceil (local.get $start)) (f64.convert_i32_s (local.get $clip_start))))
  (i32.trunc_sat_f64_s (local.get $first))
  (i32.trunc_sat_f64_u (f64.sub (f64.min (f64.ceil (local.get $end)) (f64.convert_i32_s (local.get $clip_end))) (local.get $first)))
  (i32.trunc_sat_f64_u (f64.add (local.get $first_texel) (f64.sub (local.get $first) (local.get $start)))))

(@define (@rasterize_axis $position $coordinate $size $clip_start $clip_end)
  (call $rasterize_axis (i32.add (local.get $quad) (i32.const $position)) (i32.add (local.get $quad) (i32.const $coordinate))
    (@get_resource_field (local.get $texture) $size) (@get_state $clip_start) (@min (@get_state $clip_end) (@get_resource_field (local.get $target) $size))))

(func $execute_draw (param $stream i32) (param $payload i32)
  (local $target i32) (local $texture i32) (local $quad i32) (local $remaining i32)
  (local $x i32) (local $y i32) (local $width i32) (local $height i32) (local $texel_x i32) (local $texel_y i32)
  (local.set $remaining (i32.div_u (@get_payload_field DRAW_COUNT) (i32.const QUAD_VERTICES)))
  (@reject_if
    (i32.or
      (@or3 (i32.ne (i32.load16_u offset=DRAW_PRIMITIVE (local.get $payload)) (i32.const PLAIN_TRIANGLE_LIST))
        (@get_payload_field DRAW_VERTEX_SHADER) (i32.ne (@get_payload_field DRAW_STRIDE) (i32.const VERTEX_BYTES)))
      (@or3 (i32.eqz (local.get $remaining)) (i32.rem_u (@get_payload_field DRAW_COUNT) (i32.const QUAD_VERTICES)) (i32.eqz (@get_state STATE_TEXTURE))))
    OPERATION_DRAW_UP)
  (local.set $target (call $find_target (@get_state STATE_COLOR_TARGET)))
  (local.set $texture (call $find_target (@get_state STATE_TEXTURE)))
  (local.set $quad (@arena_address (@get_payload_field DRAW_VERTICES)))
  (loop $next
    (local.set $x (local.set $width (local.set $texel_x (@rasterize_axis VERTEX_X VERTEX_U RESOURCE_WIDTH STATE_CLIP_LEFT STATE_CLIP_RIGHT))))
    (local.set $y (local.set $height (local.set $texel_y (@rasterize_axis VERTEX_Y VERTEX_V RESOURCE_HEIGHT STATE_CLIP_TOP STATE_CLIP_BOTTOM))))
    (if (i32.mul (local.get $width) (local.get $height))
      (then
        (call $gpu_sample (local.get $target) (local.get $x) (local.get $y) (local.get $width) (local.get $height)
          (local.get $texture) (local.get $texel_x) (local.get $texel_y))))
    (@increase $quad (i32.mul (i32.const QUAD_VERTICES) (i32.const VERTEX_BYTES)))
    (br_if $next (@more $remaining)))
  (global.set $arena_tail (i32.add (@get_payload_field DRAW_VERTICES) (i32.mul (@get_payload_field DRAW_COUNT) (i32.const VERTEX_BYTES)))))
