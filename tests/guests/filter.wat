;; A filter on one int64 column. tests/support/plugins.rs fills in the words in capitals.
;;
;; Memory: at 0, zeros that say `ok`; at 64, the answer to `next`; at 128, the plan; from 1024, what the host sends.
(module
  (memory (export "memory") 1)
  (data (i32.const 512) "COLUMN")
  (global $free (mut i32) (i32.const 1024))
  (global $has_mask (mut i32) (i32.const 0))

  (func $allocate (export "cabi_realloc") (param i32 i32 i32) (param $size i32) (result i32)
    (global.get $free)
    (global.set $free (i32.and (i32.add (i32.add (global.get $free) (local.get $size)) (i32.const 15)) (i32.const -16)))
    (loop $grow
      (if (i32.ge_u (i32.shr_u (global.get $free) (i32.const 16)) (memory.size))
        (then
          (if (i32.lt_s (memory.grow (i32.const 1)) (i32.const 0)) (then (unreachable)))
          (br $grow)))))

  (func (export "millrace:plugin/step@1.0.0#open") (param i32 i32 i32 i32 i32 i32 i32 i32) (result i32)
    ;; `reads` is a list, at 256, of one string. All else in a filter's plan is zero.
    (i32.store (i32.const 256) (i32.const 512))
    (i32.store (i32.const 260) (i32.const LENGTH))
    (i32.store (i32.const 136) (i32.const 256))
    (i32.store (i32.const 140) (i32.const 1))
    (i32.const 128))

  (func (export "millrace:plugin/step@1.0.0#push") (param $rows i32) (param $column i32) (param i32) (result i32)
    (local $mask i32) (local $row i32) (local $index i32)
    (local.set $mask (call $allocate (i32.const 0) (i32.const 0) (i32.const 1) (local.get $rows)))
    (loop $each
      (if (i32.lt_u (local.get $row) (local.get $rows))
        (then
          ;; A column has its values at 20, whether it has keys at 28, and those at 32.
          (local.set $index
            (if (result i32) (i32.load8_u offset=28 (local.get $column))
              (then (i32.load (i32.add (i32.load offset=32 (local.get $column)) (i32.shl (local.get $row) (i32.const 2)))))
              (else (local.get $row))))
          (i32.store8 (i32.add (local.get $mask) (local.get $row))
            (i64.COMPARISON
              (i64.load (i32.add (i32.load offset=20 (local.get $column)) (i32.shl (local.get $index) (i32.const 3))))
              (i64.const OPERAND)))
          (local.set $row (i32.add (local.get $row) (i32.const 1)))
          (br $each))))
    (i32.store (i32.const 68) (i32.const 1))
    (i32.store (i32.const 76) (local.get $mask))
    (i32.store (i32.const 80) (local.get $rows))
    (global.set $has_mask (i32.const 1))
    (i32.const 0))

  (func (export "millrace:plugin/step@1.0.0#next") (result i32)
    (select (i32.const 64) (i32.const 0) (global.get $has_mask))
    (global.set $has_mask (i32.const 0))
    (global.set $free (i32.const 1024)))

  (func (export "millrace:plugin/step@1.0.0#flush") (result i32) (i32.const 0))
  (func (export "millrace:plugin/step@1.0.0#merge") (param i32 i32 i32 i32 i32 i32) (result i32) (unreachable)))
