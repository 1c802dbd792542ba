;; The demo's filter: it ignores rows whose `class_name` begins with a prefix, which is filled in for each version.
;;
;; It is written in the text format so that the demo needs no toolchain. Offsets are those of wit/plugin.wit in the
;; canonical ABI, where memory that is all zero reads as `ok`, `filter`, `none` and the empty list.
(module
  (memory (export "memory") 1)

  ;; 0: a bare `ok`, or `ok(none)`.
  ;; 64: `ok(some(mask(...)))`, whose address and length go at 76 and 80.
  (data (i32.const 68) "\01")
  ;; 128: `ok(plan)`, with a list `reads` of the one string at 256.
  (data (i32.const 136) "\00\01\00\00\01")
  (data (i32.const 256) "\08\01\00\00\0a\00\00\00class_name")
  ;; 512: the prefix, which ends at a zero.
  (data (i32.const 512) "{prefix}")

  (global $free (mut i32) (i32.const 1024))
  ;; What `next` will answer.
  (global $answer (mut i32) (i32.const 0))

  (func $allocate (export "cabi_realloc") (param i32 i32 i32) (param $size i32) (result i32)
    (local $start i32)
    (local.set $start (i32.and (i32.add (global.get $free) (i32.const 7)) (i32.const -8)))
    (global.set $free (i32.add (local.get $start) (local.get $size)))
    (loop $grow
      (if (i32.ge_u (i32.shr_u (global.get $free) (i32.const 16)) (memory.size))
        (then
          (br_if $grow (i32.ne (memory.grow (i32.const 4)) (i32.const -1)))
          unreachable)))
    (local.get $start))

  ;; Item `$index` of a list of u32.
  (func $item (param $list i32) (param $index i32) (result i32)
    (i32.load (i32.add (local.get $list) (i32.shl (local.get $index) (i32.const 2)))))

  ;; Whether value `$index` of a text column is null or lacks the prefix.
  (func $keeps (param $column i32) (param $index i32) (result i32)
    (local $at i32) (local $end i32) (local $wanted i32)
    (if (i32.load offset=8 (local.get $column))
      (then
        (if (i32.eqz (i32.and
              (i32.load8_u (i32.add (i32.load offset=4 (local.get $column)) (i32.shr_u (local.get $index) (i32.const 3))))
              (i32.shl (i32.const 1) (i32.and (local.get $index) (i32.const 7)))))
          (then (return (i32.const 1))))))
    (local.set $at (call $item (i32.load offset=12 (local.get $column)) (local.get $index)))
    (local.set $end (call $item (i32.load offset=12 (local.get $column)) (i32.add (local.get $index) (i32.const 1))))
    (local.set $wanted (i32.const 512))
    (block $differs
      (loop $byte
        (if (i32.eqz (i32.load8_u (local.get $wanted))) (then (return (i32.const 0))))
        (br_if $differs (i32.eq (local.get $at) (local.get $end)))
        (br_if $differs (i32.ne
          (i32.load8_u (local.get $wanted))
          (i32.load8_u (i32.add (i32.load offset=20 (local.get $column)) (local.get $at)))))
        (local.set $at (i32.add (local.get $at) (i32.const 1)))
        (local.set $wanted (i32.add (local.get $wanted) (i32.const 1)))
        (br $byte)))
    (i32.const 1))

  (func (export "millrace:plugin/step@1.0.0#open") (param i32 i32 i32 i32 i32 i32 i32 i32) (result i32)
    (i32.const 128))

  (func (export "millrace:plugin/step@1.0.0#push") (param $rows i32) (param $column i32) (param i32) (result i32)
    (local $mask i32) (local $row i32)
    (local.set $mask (call $allocate (i32.const 0) (i32.const 0) (i32.const 1) (local.get $rows)))
    (loop $rest
      (if (i32.lt_u (local.get $row) (local.get $rows))
        (then
          (i32.store8
            (i32.add (local.get $mask) (local.get $row))
            (call $keeps
              (local.get $column)
              ;; A dictionary's keys say which value each row has.
              (if (result i32) (i32.load8_u offset=28 (local.get $column))
                (then (call $item (i32.load offset=32 (local.get $column)) (local.get $row)))
                (else (local.get $row)))))
          (local.set $row (i32.add (local.get $row) (i32.const 1)))
          (br $rest))))
    (i32.store (i32.const 76) (local.get $mask))
    (i32.store (i32.const 80) (local.get $rows))
    (global.set $answer (i32.const 64))
    (i32.const 0))

  ;; Frees everything: the host has copied the mask before it allocates again.
  (func (export "millrace:plugin/step@1.0.0#next") (result i32)
    (global.get $answer)
    (global.set $answer (i32.const 0))
    (global.set $free (i32.const 1024)))

  (func (export "millrace:plugin/step@1.0.0#flush") (result i32)
    (i32.const 0))

  (func (export "millrace:plugin/step@1.0.0#merge") (param i32 i32 i32 i32 i32 i32) (result i32)
    unreachable))
