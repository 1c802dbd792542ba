//! However rows, runs and faults fall, the metrics are what plain SQL gives.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};

use crate::support::{Db, Project, Sums};

const SCHEMA: &str = "
    create table parents (id int primary key, plan text);
    create table events (
        id bigserial primary key, stamped timestamptz not null default now(), tenant text, parent int, key text,
        at timestamptz not null, n int, amount numeric, flags bit(6), tags text[], who int, ms float8);
    create index on events (stamped)";

const PIPELINES: &str = r#"
[pipelines.joined]
steps = [{ plugin = "ignore-rules", with.rules = [{ column = "key", matches = "^k1$" }] }]
source = { table = "events", SOURCE, joins = [{ table = "parents", on = { parent = "id" }, columns = ["plan"] }] }

[pipelines.joined.outputs.hourly]
table = "hourly"
[[pipelines.joined.outputs.hourly.steps]]
plugin = "rollup"
with.by = ["plan", "key", "hour(at) as hour"]
with.columns = { rows = "count", n = "sum(n)", amount = "sum(amount)", most = "max(n)", flags = "bit_or(flags)" }

[pipelines.joined.outputs.plans]
table = "plans"
from = "hourly"
steps = [{ plugin = "rollup", with = { by = ["plan"], columns = { rows = "sum(rows)", most = "max(most)" } } }]

[pipelines.joined.outputs.sketches]
table = "sketches"
steps = [{ plugin = "rollup", with = { by = ["plan"], columns = { users = "distinct(who)", p90 = "quantile(ms, 0.9)" } } }]

[pipelines.joined.outputs.keys]
table = "keys"
columns = ["key", "n", "amount", "tags", "at"]
key = ["key"]
merge = { n = "sum", amount = "min", tags = "union", at = "max" }

[pipelines.joined.outputs.copy]
table = "copy"
columns = ["id", "plan"]

[pipelines.ordered]
source = { table = "events", cursor = "id" }
outputs.ends = { table = "ends", columns = ["key", "n", "amount"], key = ["key"], merge = { n = "first", amount = "last" } }
"#;

/// The rows that pipeline `joined` should have passed on.
const PASSED: &str = "
    create view passed as select e.*, p.plan from events e left join parents p on p.id = e.parent
    where (e.parent is null or p.id is not null) and e.key is distinct from 'k1'";

const EXPECTED: [(&str, &str); 5] = [
    (
        "select plan, key, hour, rows, n, amount, most, flags from hourly",
        "select plan, key, date_trunc('hour', at), count(*), sum(n), sum(amount), max(n), bit_or(flags)
         from passed group by 1, 2, 3",
    ),
    ("select plan, rows, most from plans", "select plan, count(*), max(n) from passed group by 1"),
    (
        "table keys",
        "select key, sum(n), min(amount), array(
             select distinct tag collate \"C\" from passed p, unnest(tags) tag where p.key is not distinct from g.key order by 1),
         max(at) from passed g group by key",
    ),
    ("table copy", "select id, plan from passed"),
    ("table ends", "select key, (array_agg(n order by id))[1], (array_agg(amount order by id desc))[1] from events group by 1"),
];

#[test]
fn incremental_equals_plain_sql_with_an_id_cursor() {
    (0..3).for_each(|seed| play(seed, "id"));
}

#[test]
fn incremental_equals_plain_sql_with_a_time_cursor() {
    (3..6).for_each(|seed| play(seed, "stamped"));
}

#[test]
fn a_small_merge_does_not_scan_a_large_table() {
    let sums = Sums::new(Db::new(), "id", &[]);
    let load = |step: u32, counter: &str| {
        sums.db.execute(&format!("insert into events (key, n) select n, 1 from generate_series(1, 100000, {step}) n"));
        sums.project.millrace(&["run"]).success();
        let statistics = "from pg_stat_user_tables where relname = 'sums'";
        sums.db.wait_until(&format!("select {counter} = 100000 / {step} {statistics}"));
        sums.db.value(&format!("select seq_tup_read {statistics}")).parse::<u32>().unwrap()
    };
    let before = load(1, "n_tup_ins");
    sums.db.execute("analyze metrics.sums");
    let scanned = load(100, "n_tup_upd") - before;
    assert!(scanned < 100, "{scanned} rows were scanned");
    sums.assert_exact();
}

fn play(seed: u64, cursor: &str) {
    println!("seed {seed}");
    let (db, random) = (Db::new(), &mut StdRng::seed_from_u64(seed));
    let sql = db.session();
    sql.execute(&format!("{SCHEMA}; {PASSED}; select setseed({})", random.random::<f64>()));
    let tenant = if seed.is_multiple_of(2) { ", tenant = 'tenant'" } else { "" };
    let window = [("id", ", window = 40"), ("stamped", ", window = '1h'")];
    let window = window.iter().find(|(name, _)| *name == cursor && seed.is_multiple_of(3)).map_or("", |(_, text)| text);
    let pipelines = PIPELINES.replace("SOURCE", &format!("cursor = '{cursor}'{tenant}{window}"));
    let project = Project::new(&db, "");

    for round in 0..4 {
        for _ in 0..random.random_range(1..5) {
            sql.execute(&events(random.random_range(1..60), round + 1));
        }
        sql.execute("insert into parents select id, nullif('p' || id % 4, 'p0') from generate_series(0, 11) id where random() < 0.3 on conflict do nothing");
        project.write("millrace.toml", format!("version = 1\nname = 'random'\n{}{pipelines}", tuning(random)));
        let outcome = project.env("MILLRACE_FAULTS", faults(random)).millrace(&["run"]);
        if outcome.status.code() != Some(137) {
            outcome.success();
            assert_as_in_sql(&db);
        }
    }
    project.unset("MILLRACE_FAULTS").millrace(&["run"]).success();
    assert_as_in_sql(&db);
}

/// Rows with few keys and many nulls. Each round brings another tenant.
fn events(rows: u32, tenants: u32) -> String {
    format!(
        "insert into events (tenant, parent, key, at, n, amount, flags, tags, who, ms)
         select nullif('t' || floor(random() * {tenants}), 't1'), nullif(floor(random() * 13), 12),
                nullif('k' || floor(random() * 6), 'k0'), '2027-01-01'::timestamptz + random() * interval '5 hours',
                case when random() < 0.9 then random() * 4e9 - 2e9 end,
                case when random() < 0.9 then round((random() * 200 - 100)::numeric, 3) end,
                case when random() < 0.5 then (1 << floor(random() * 6)::int)::bit(6) end,
                array['a' || floor(random() * 9), 'B' || floor(random() * 9)], random() * 90, exp(random() * 9)
         from generate_series(1, {rows})"
    )
}

fn tuning(random: &mut StdRng) -> String {
    let choices: [(&str, &[&str]); 7] = [
        ("batch_rows", &["3", "17", "1000"]),
        ("commit_rows", &["30", "70", "100000"]),
        ("load_rows", &["5", "40", "1000"]),
        ("join_cache_rows", &["1", "1000"]),
        ("aggregate_rows", &["7", "100000"]),
        ("aggregate_memory", &["'1KiB'", "'48MiB'"]),
        ("sort_memory", &["'1KiB'", "'16KiB'", "'32MiB'"]),
    ];
    choices.map(|(name, values)| format!("tuning.{name} = {}\n", values.choose(random).unwrap())).concat()
}

fn faults(random: &mut StdRng) -> String {
    let fault = |_| {
        let point = ["source.batch", "sink.before_commit", "sink.after_commit"].choose(random).unwrap();
        format!("{point}={}@{}", ["lose", "lose", "kill"].choose(random).unwrap(), random.random_range(1..14))
    };
    [(); 2].map(fault).join(",")
}

#[track_caller]
fn assert_as_in_sql(db: &Db) {
    let sql = db.session();
    let sorted = |query: &str| sql.rows(&format!("select q::text from ({query}) q order by 1"));
    for (stored, expected) in EXPECTED {
        assert_eq!(sorted(stored), sorted(expected), "{stored}");
    }
    let exact = "select plan, count(distinct who) as users, percentile_disc(0.9) within group (order by ms) as p90,
                        (array_agg(ms order by ms))[greatest(1, floor(0.9 * count(*))::int)] as p90_below,
                        (array_agg(ms order by ms))[least(count(*), ceil(0.9 * count(*)) + 1)::int] as p90_above
                 from passed group by 1";
    let wrong = format!(
        "select * from ({exact}) e full join (select plan, users, p90 from sketches) s on array[e.plan] = array[s.plan]
         where (s.users = e.users and s.p90 between e.p90_below * 0.989 and e.p90_above * 1.011) is not true"
    );
    assert_eq!(sql.rows(&wrong), [""; 0]);
}

#[test]
fn a_load_that_gets_further_between_faults_does_not_run_out_of_retries() {
    let sums = Sums::new(Db::new(), "id", &["tuning = { commit_rows = 10, retries = 1 }"]);
    let lose =
        |passings: &[u32]| passings.iter().map(|at| format!("sink.before_commit=lose@{at},")).collect::<String>();
    sums.add(50).project.env("MILLRACE_FAULTS", lose(&[2, 4, 6])).millrace(&["run"]).success();
    sums.assert_exact();
    sums.add(50).project.env("MILLRACE_FAULTS", lose(&[2, 3])).millrace(&["run"]).failure(1);
}

#[test]
fn a_step_that_refuses_most_rows_fails_the_run_and_sets_none_aside() {
    let db = Db::new();
    db.execute("create table events (id bigserial primary key, n int); insert into events (n) select i / 30 from generate_series(0, 39) i");
    let file = "version = 1\nname = 'p'\ntuning.max_set_aside_rows = 10\n[pipelines.events]\non_error = 'set_aside'
                source = { table = 'events', cursor = 'id' }
                outputs.total = { table = 'total', steps = [{ plugin = 'rollup', with = { by = [], columns.n = 'sum(1 / n)' } }] }";
    let project = Project::new(&db, file);
    project.millrace(&["run"]).failure(1).says("21 of 40 new rows").says("division by zero");
    assert_eq!(db.value("select count(*) from millrace.ledger"), "0");
    db.execute("update events set n = 1 where id > 15");
    project.millrace(&["run"]).success();
    assert_eq!(db.value("select n, (select count(*) from millrace.ledger) from total"), "25|15");
}
