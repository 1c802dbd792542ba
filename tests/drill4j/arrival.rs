//! Rows that arrive in any order, and real coverage.
//!
//! `MILLRACE_COVERAGE_DATA` names a folder with a `TABLE.csv.gz` for each of [`TABLES`], and an `expected.json` of
//! figures that were measured apart from those.

use std::{env, fs, io::Write, path::PathBuf, process::Command};

use rand::{SeedableRng, rngs::StdRng, seq::SliceRandom};
use serde_json::Value;

use super::Drill;
use crate::support::Db;

/// Children before their parents.
const TABLES: [&str; 9] = [
    "method_coverage",
    "test_session_builds",
    "build_methods",
    "test_launches",
    "test_definitions",
    "test_sessions",
    "instances",
    "methods",
    "builds",
];

#[test]
fn made_rows_may_arrive_in_any_order() {
    for seed in [1, 2] {
        let drill = Drill::made();
        arrive_in_pieces(&drill, seed);
        drill.assert_right();
    }
}

#[test]
fn real_coverage_gives_the_figures_of_its_tool() {
    let Some((drill, figures)) = real("real_coverage_gives_the_figures_of_its_tool") else { return };
    drill.project.millrace(&["run", "--preset", "drill4j"]).success();
    drill.assert_right();
    assert_eq!(figures_of(&drill), figures);
}

#[test]
fn real_coverage_may_arrive_in_any_order() {
    let Some((drill, figures)) = real("real_coverage_may_arrive_in_any_order") else { return };
    arrive_in_pieces(&drill, 3);
    drill.assert_right();
    assert_eq!(figures_of(&drill), figures);
}

/// Takes the raw rows out, and puts them back in shuffled pieces with runs between. The database stamps each piece.
fn arrive_in_pieces(drill: &Drill, seed: u64) {
    const PIECES: usize = 3;
    let mut pieces = Vec::new();
    for table in TABLES {
        let columns = drill.db.value(&format!(
            "select string_agg(attname, ', ') from pg_attribute
             where attrelid = 'raw_data.{table}'::regclass and attnum > 0 and not atthasdef"
        ));
        drill.raw(&format!(
            "create table public.{table} as select {columns}, hashtextextended(r::text, {seed}) & 65535 as place from {table} r;
             truncate {table}"
        ));
        pieces.extend((0..PIECES).map(|piece| {
            format!(
                "insert into {table} ({columns}) select {columns} from public.{table} where place % {PIECES} = {piece} order by place"
            )
        }));
    }
    // Whatever the seed, some coverage comes before all of its parents, and some builds after all of their children.
    let last = pieces.len() - 1;
    pieces[1..last].shuffle(&mut StdRng::seed_from_u64(seed));
    for some in pieces.chunks(4) {
        some.iter().for_each(|piece| _ = drill.raw(piece));
        drill.run();
    }
}

/// The real rows, and the figures of each build.
fn real(test: &str) -> Option<(Drill, Value)> {
    let Some(folder) = env::var_os("MILLRACE_COVERAGE_DATA").map(PathBuf::from) else {
        // Past the harness, which hides what a passing test prints.
        std::io::stderr().write_all(format!("SKIPPED {test}: MILLRACE_COVERAGE_DATA is not set\n").as_bytes()).unwrap();
        return None;
    };
    let drill = Drill::empty(Db::new());
    for table in TABLES {
        let csv = Command::new("gzip").arg("-dc").arg(folder.join(format!("{table}.csv.gz"))).output().unwrap();
        let csv = String::from_utf8(csv.stdout).unwrap();
        let header = csv.lines().next().unwrap_or_else(|| panic!("{} has no rows for {table}", folder.display()));
        drill.db.copy_in(&format!("copy raw_data.{table} ({header}) from stdin csv header"), &csv);
    }
    drill.db.execute("analyze");
    let expected: Value = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    Some((drill, expected["builds"].clone()))
}

fn figures_of(drill: &Drill) -> Value {
    let figures = drill.db.value(
        "with covered as (
             select build_id, method_id, bit_count(bit_or(probes)) as covered from metrics.build_method_coverage group by 1, 2),
         packages as (
             select build_id, regexp_replace(class_name, '/[^/]*$', '') as package, count(*) as methods, sum(probes_count) as probes,
                    count(*) filter (where covered > 0) as hit, coalesce(sum(covered), 0) as covered
             from metrics.build_methods join metrics.methods using (method_id) left join covered using (build_id, method_id)
             group by 1, 2)
         select json_object_agg(build_id, figures) from (
             select build_id, json_build_object(
                 'methods_with_probes', sum(methods), 'total_probes', sum(probes), 'covered_probes', sum(covered),
                 'covered_methods', sum(hit), 'covered_probes_per_package', json_object_agg(package, covered),
                 'total_probes_per_package', json_object_agg(package, probes)) as figures
             from packages group by 1) builds",
    );
    serde_json::from_str(&figures).unwrap()
}
