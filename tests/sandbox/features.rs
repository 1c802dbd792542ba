//! The WebAssembly features that a plugin has, and those that it is refused.

use millrace_sandbox::Sandbox;

use super::child_process;
use crate::support::{Db, Project, plugins::edited_filter};

const DEFINITIONS: &str = r#"
  (type $bytes (array (mut i8)))
  (type $node (struct (field $next (mut (ref null $node))) (field (ref $bytes))))
  (tag $thrown (param i64))
  (global $kept (mut (ref null $node)) (ref.null $node))
  (func $node (param $next (ref null $node)) (result (ref $node))
    (struct.new $node (local.get $next) (array.new_default $bytes (i32.const 65536))))

  (func $catches (result i64)
    (block $caught (result i64) (try_table (catch $thrown $caught) (drop (call $throws))) (i64.const 0)))
  (func $throws (result i64) (throw $thrown (i64.const 3)))
  ;; 16 MiB of cycles, which only a tracing collector frees.
  (func $litters (result i64) (local $made i32) (local $cycle (ref null $node))
    (loop $again
      (local.set $cycle (call $node (ref.null $node)))
      (struct.set $node $next (local.get $cycle) (local.get $cycle))
      (br_if $again (i32.lt_u (local.tee $made (i32.add (local.get $made) (i32.const 1))) (i32.const 256))))
    (i64.const 3))
  (func $hoards (result i64) (loop $again (global.set $kept (call $node (global.get $kept))) (br $again)) (unreachable))
  (func $grabs (result i64) (i64.extend_i32_u (array.len (array.new_default $bytes (i32.const -1)))))
  (func $spins (result i64) (loop $again (drop (call $catches)) (br $again)) (unreachable))
"#;

#[test]
fn exceptions_and_garbage_collection_work_within_the_limits() {
    let db = Db::new();
    db.execute("create table events (id bigserial primary key); insert into events select from generate_series(1, 5)");
    let project = Project::new(&db, "");
    // The plugin keeps the ids below what the function gives.
    let run = |function: &str, time: &str| {
        let wasm = edited_filter("id", "lt_s", 0, |text| {
            let text = text.replace("(i64.const OPERAND)", &format!("(call ${function})"));
            text.replace("(module", &format!("(module {DEFINITIONS}"))
        });
        let file = format!(
            "version = 1
             name = '{function}'
             plugins.modern = 'modern.wasm'
             [pipelines.events]
             source = {{ table = 'events', cursor = 'id' }}
             steps = [{{ plugin = 'modern', limits = {{ memory = '4MiB', time = '{time}' }} }}]
             outputs.kept.table = 'metrics.{function}'"
        );
        project.write("modern.wasm", wasm).write("millrace.toml", file).millrace(&["run"])
    };
    for function in ["catches", "litters"] {
        run(function, "2m").success();
        assert_eq!(db.rows(&format!("select id from metrics.{function} order by id")), ["1", "2"]);
    }
    run("throws", "2m").failure(1).says("the plugin failed").says("exception");
    run("hoards", "2m").failure(1).says("passed its memory limit of 4 MiB");
    run("grabs", "2m").failure(1).says("passed its memory limit of 4 MiB");
    run("spins", "200ms").failure(1).says("passed its time limit");
}

#[test]
fn a_refusal_names_what_the_sandbox_lacks() {
    let sandbox = Sandbox::new(child_process());
    for (content, lacking) in [
        ("(core module (func try catch_all end))", "lacks: legacy exceptions (emit"),
        ("(core module (memory 1 1 shared) (memory i64 1))", "(build for one thread); 64-bit memories"),
        ("(core func (canon waitable-set.new))", "lacks: async components"),
        ("(core module (type $f (func)) (type (cont $f)))", "lacks: stack switching"),
        ("(core module (memory 1 (pagesize 1)))", "lacks: custom page sizes"),
        ("(core module (func unreachable i64.add128 unreachable))", "lacks: wide arithmetic"),
        ("(type (list u8 4))", "features that the sandbox lacks: "),
        (r#"(import "wasi:http/types@0.2.3" (instance))"#, "disable `http` and `fetch-event`"),
    ] {
        let refusal = sandbox.compile(&wat::parse_str(format!("(component {content})")).unwrap()).unwrap_err();
        assert!(refusal.to_string().contains(lacking), "{refusal}");
    }
}
