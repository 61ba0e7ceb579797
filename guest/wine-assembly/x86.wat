;; The x86 tiers. The emulator selects a tier by execution count and code pattern, so the binding only enables a tier
;; and reads its counter. The direct path is the default configuration, which enables the micro-op tier.

(import "runtime" "set_eax" (func $set_eax (param i32)))
(import "runtime" "set_ecx" (func $set_ecx (param i32)))
(import "runtime" "set_esi" (func $set_esi (param i32)))
(import "runtime" "set_edi" (func $set_edi (param i32)))
(import "runtime" "set_uop" (func $set_uop (param $on i32)))
(import "runtime" "uop_stats" (func $uop_stats (param $index i32) (result i32)))
(import "runtime" "set_tree_fold" (func $set_tree_fold (param $on i32)))
(import "runtime" "get_tree_fold_runs" (func $get_tree_fold_runs (result i32)))

(@const UOP_STAT_ENTRIES 4)
(@define (@uop_entries) (call $uop_stats (i32.const UOP_STAT_ENTRIES)))

(global $tier (mut i32) (i32.const -1))
;; The counters before this thread's last run.
(global $uop_entries (mut i32) (i32.const 0))
(global $folded_runs (mut i32) (i32.const 0))

;; Does nothing if $path is unchanged, because disabling the micro-op tier discards its compiled programs.
(func $select_tier (param $path i32)
  (if (i32.eq (local.get $path) (global.get $tier)) (then (return)))
  (global.set $tier (local.get $path))
  (call $set_uop (i32.or (i32.eq (local.get $path) (i32.const PATH_DIRECT)) (i32.eq (local.get $path) (i32.const PATH_UOP))))
  (call $set_tree_fold (i32.eq (local.get $path) (i32.const PATH_FOLDED))))

(func (export "run_x86") (param $path i32) (param $eip i32) (param $eax i32) (param $ecx i32) (param $esi i32) (param $edi i32) (result i32)
  (call $select_tier (local.get $path))
  (global.set $uop_entries (@uop_entries))
  (global.set $folded_runs (call $get_tree_fold_runs))
  (call $set_eax (local.get $eax))
  (call $set_ecx (local.get $ecx))
  (call $set_esi (local.get $esi))
  (call $set_edi (local.get $edi))
  (call $call_guest (local.get $eip) (i32.const 0) (i32.const 0)))

;; The faster tiers count entries, not instructions. The interpreter has no counter and starts every run, so its result
;; is 1.
(func (export "count_retired") (param $path i32) (result i32)
  (if (i32.eq (local.get $path) (i32.const PATH_UOP)) (then (return (i32.sub (@uop_entries) (global.get $uop_entries)))))
  (if (i32.eq (local.get $path) (i32.const PATH_FOLDED)) (then (return (i32.sub (call $get_tree_fold_runs) (global.get $folded_runs)))))
  (i32.const 1))
