;; Macros that every module uses.

(@define (@increase $local $amount)
  (local.set $local (i32.add (local.get $local) $amount)))

(@define (@decrease $local $amount)
  (local.set $local (i32.sub (local.get $local) $amount)))

;; Decrements $local, and returns the new value.
(@define (@more $local)
  (local.tee $local (i32.sub (local.get $local) (i32.const 1))))

(@define (@min $a $b) (select $a $b (i32.lt_u $a $b)))
(@define (@max $a $b) (select $a $b (i32.gt_u $a $b)))

(@define (@or3 $a $b $c) (i32.or (i32.or $a $b) $c))

(@define (@is_error $result) (i32.lt_s $result (i32.const 0)))

;; The address of element $index of an array of words.
(@define (@word_address $array $index)
  (i32.add $array (i32.shl $index (i32.const 2))))

;; The bytes from $address to the end of its page.
(@define (@bytes_to_page_end $address)
  (i32.sub (i32.const PAGE_SIZE) (i32.and $address (i32.sub (i32.const PAGE_SIZE) (i32.const 1)))))

;; The timeout of every wait, so that a thread detects a stopped run.
(@const WAIT_NANOSECONDS 20000000)

;; Swaps a field of the records $front and $back.
(@define (@swap_field $field)
  (i32.store (i32.add (local.get $front) (i32.const $field))
    (i32.atomic.rmw.xchg (i32.add (local.get $back) (i32.const $field))
      (i32.load (i32.add (local.get $front) (i32.const $field))))))
