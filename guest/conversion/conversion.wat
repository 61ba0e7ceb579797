;; The pixel conversions, for the browser's renderer.

(memory (export "memory") 1)
(export "narrow" (func $narrow_pixels))
(export "widen" (func $widen_pixels))
