;; The queue functions that an artifact imports.

(import "lazysync" "gpu_create" (func $gpu_create (param i32 i32) (result i32)))
(import "lazysync" "gpu_destroy" (func $gpu_destroy (param i32)))
(import "lazysync" "gpu_draw" (func $gpu_draw (param i32 i32 i32 i32 i32 i32 i32)))
(import "lazysync" "gpu_copy" (func $gpu_copy (param i32 i32 i32 i32 i32 i32 i32 i32)))
(import "lazysync" "gpu_upload" (func $gpu_upload (param i32 i32 i32 i32 i32 i32 i32 i32 i32) (result i32)))
(import "lazysync" "gpu_wait" (func $gpu_wait (param i32)))
(import "lazysync" "gpu_readback" (func $gpu_readback (param i32 i32 i32 i32 i32 i32 i32) (result i32)))
(import "lazysync" "gpu_present" (func $gpu_present (param i32)))
(import "lazysync" "spawn" (func $spawn (param i32)))
(import "lazysync" "poll" (func $poll))
(import "lazysync" "fail" (func $fail (param i32 i32 i32)))
