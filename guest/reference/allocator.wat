;; A first-fit page allocator. RUNS[first page] is an allocation's page count, and OWNERS[page] is the first page of
;; the allocation that contains page. Both are 0 for a free page.

(@define (@page_index $linear) (i32.shr_u $linear (i32.const PAGE_SHIFT)))
(@define (@page_start $page) (i32.shl $page (i32.const PAGE_SHIFT)))
(@define (@page_entry $table $page) (@word_address (i32.const $table) $page))

;; Allocates $bytes, rounded up to pages, in $arena. Returns the linear address, or 0 on failure.
(func $allocate_pages (param $arena i32) (param $arena_size i32) (param $bytes i32) (result i32)
  (local $pages i32) (local $first i32) (local $page i32) (local $limit i32) (local $run i32)
  (if (i32.ge_u (i32.sub (local.get $bytes) (i32.const 1)) (local.get $arena_size)) (then (return (i32.const 0))))
  (local.set $pages (i32.add (@page_index (i32.sub (local.get $bytes) (i32.const 1))) (i32.const 1)))
  (local.set $limit (@page_index (i32.add (local.get $arena) (local.get $arena_size))))
  (local.set $first (local.tee $page (@page_index (local.get $arena))))
  (@acquire (i32.const ALLOCATOR_LOCK))
  (loop $search
    (if (i32.ge_u (local.get $page) (local.get $limit))
      (then
        (@release (i32.const ALLOCATOR_LOCK))
        (return (i32.const 0))))
    (if (local.tee $run (i32.load (@page_entry RUNS (local.get $page))))
      (then (local.set $first (local.tee $page (i32.add (local.get $page) (local.get $run)))))
      (else (@increase $page (i32.const 1))))
    (br_if $search (i32.lt_u (i32.sub (local.get $page) (local.get $first)) (local.get $pages))))
  (i32.store (@page_entry RUNS (local.get $first)) (local.get $pages))
  (i32.store (i32.const HIGH_WATER_MARK)
    (@max (i32.load (i32.const HIGH_WATER_MARK)) (i32.sub (@page_start (local.get $page)) (local.get $arena))))
  (loop $set_owner
    (@decrease $page (i32.const 1))
    (i32.store (@page_entry OWNERS (local.get $page)) (local.get $first))
    (br_if $set_owner (i32.gt_u (local.get $page) (local.get $first))))
  (@release (i32.const ALLOCATOR_LOCK))
  (@page_start (local.get $first)))

(func $free_pages (param $linear i32)
  (local $first i32)
  (local.set $first (@page_index (local.get $linear)))
  (@acquire (i32.const ALLOCATOR_LOCK))
  (memory.fill (@page_entry OWNERS (local.get $first)) (i32.const 0)
    (i32.shl (i32.load (@page_entry RUNS (local.get $first))) (i32.const 2)))
  (i32.store (@page_entry RUNS (local.get $first)) (i32.const 0))
  (@release (i32.const ALLOCATOR_LOCK)))

(@define (@clear_entries $table)
  (memory.fill (@page_entry $table (@page_index (local.get $arena))) (i32.const 0)
    (i32.shl (@page_index (local.get $used)) (i32.const 2))))

(func $reset_arena (param $arena i32) (param $arena_size i32)
  (local $used i32)
  (local.set $used (@min (local.get $arena_size) (i32.load (i32.const HIGH_WATER_MARK))))
  (@clear_entries RUNS)
  (@clear_entries OWNERS)
  (@clear_entries VIEWS))

;; Allocates $bytes of zeroed memory in the records arena. Fails if the arena is full.
(func $new_record (param $bytes i32) (result i32)
  (local $record i32)
  (local.set $record (call $allocate_pages (i32.const RECORDS_START) (i32.const RECORDS_SIZE) (local.get $bytes)))
  (if (i32.eqz (local.get $record)) (then (@fail MESSAGE_OUT_OF_MEMORY (local.get $bytes))))
  (memory.fill (local.get $record) (i32.const 0) (local.get $bytes))
  (local.get $record))

(@define (@sparse_frame $linear)
  (@page_entry SPARSE_FRAMES (@page_index (i32.sub $linear (i32.const SPARSE_START)))))

;; Maps the pages of the allocation at $linear to frames in reverse order, so that adjacent pages are not contiguous.
(func $map_sparse (param $linear i32)
  (local $pages i32) (local $page i32)
  (local.set $pages (i32.load (@page_entry RUNS (@page_index (local.get $linear)))))
  (local.set $page (local.get $linear))
  (loop $next
    (@decrease $pages (i32.const 1))
    (i32.store (@sparse_frame (local.get $page)) (i32.add (local.get $linear) (@page_start (local.get $pages))))
    (@increase $page (i32.const PAGE_SIZE))
    (br_if $next (local.get $pages))))

(func (export "ls_alloc") (param $memory i32) (param $bytes i32) (result i32)
  (local $linear i32)
  (block $out_of_memory
    (if (i32.eq (local.get $memory) (i32.const MEMORY_HEAP))
      (then
        (br_if $out_of_memory (i32.eqz (local.tee $linear
          (call $allocate_pages (i32.const DIRECT_START) (i32.const DIRECT_SIZE) (local.get $bytes)))))
        (return (local.get $linear))))
    (if (i32.eq (local.get $memory) (i32.const MEMORY_SPARSE))
      (then
        (br_if $out_of_memory (i32.eqz (local.tee $linear
          (call $allocate_pages (i32.const SPARSE_START) (i32.const SPARSE_SIZE) (local.get $bytes)))))
        (call $map_sparse (local.get $linear))
        (return (i32.add (local.get $linear) (i32.const SPARSE_BIAS)))))
    (br_if $out_of_memory (i32.eqz (local.tee $linear
      (call $allocate_pages (i32.const DIB_START) (i32.const DIB_SIZE) (local.get $bytes)))))
    (return (i32.add (local.get $linear) (i32.const DIB_BIAS))))
  (i32.const ERR_OUT_OF_MEMORY))

(func (export "ls_free") (param $address i32) (result i32)
  (if (@is_in_range (local.get $address) SPARSE_GUEST SPARSE_SIZE)
    (then (@decrease $address (i32.const SPARSE_BIAS))))
  (if (@is_in_range (local.get $address) DIB_GUEST DIB_SIZE)
    (then
      (@decrease $address (i32.const DIB_BIAS))
      (call $free_views (@page_index (local.get $address)))))
  (call $free_pages (local.get $address))
  (i32.const 0))
