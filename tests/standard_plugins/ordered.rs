//! `sessions` and `deltas`.

use millrace_model::{Reach, STARTS_GROUP};
use serde_json::json;

use super::*;

static SESSIONS: LazyLock<Plugin> = LazyLock::new(|| compile(include_bytes!("../../plugins/dist/sessions.wasm")));
static DELTAS: LazyLock<Plugin> = LazyLock::new(|| compile(include_bytes!("../../plugins/dist/deltas.wasm")));

/// Gives the step the given columns of `events` as a pipeline would, and stores what it yields in `got`.
fn feed(db: &Db, plugin: &Plugin, columns: &str, settings: Value) {
    let mut step = plugin.open(opening(&fields(columns), settings)).unwrap();
    let grouping = step.plan().grouping.clone().unwrap();
    let by = if grouping.by.is_empty() { "id * 0".to_owned() } else { grouping.by.join(", ") };
    let order = grouping.order.join(", ");
    let from = format!(
        "(SELECT *, row_number() OVER (PARTITION BY {by} ORDER BY {order}, id) = 1 AS starts FROM events
          WHERE ({}) IS NOT NULL) marked ORDER BY {by}, {order}, id",
        grouping.not_null.join(", ")
    );
    let rows = read(db, &format!("{columns}, starts bool"), &from);
    let fields = [fields(columns), vec![Field::new(STARTS_GROUP, Type::Bool)]].concat();
    let rows = Batch::new(fields, rows.columns().to_vec(), rows.rows());
    store(db, &run(&mut step, &split(&rows, 37)).unwrap());
}

fn events(value: &str) -> Db {
    let db = Db::new();
    db.execute(&format!(
        "SELECT setseed(0.25);
         CREATE TABLE events AS
         SELECT *, at::date AS day, at::timestamp AS wall FROM (
             SELECT id, nullif('u' || id % 7, 'u0') AS who, id % 2 = 0 AS even,
                    CASE WHEN id % 50 > 0 THEN
                        timestamptz '2027-01-01' + floor(random() ^ 4 * 3000) * interval '15 minutes' END AS at,
                    CASE WHEN random() > 0.1 THEN {value} END AS v
             FROM generate_series(1, 1500) id) drawn"
    ));
    db
}

#[test]
fn sessions_are_those_of_sql() {
    let db = events("1");
    let columns = "who text, even bool, at timestamptz, wall timestamp, day date";
    for (by, time, gap) in [
        (&["who"][..], "at", "30m"),
        (&["who", "even"][..], "wall", "1h 15m"),
        (&[][..], "at", "0s"),
        (&["who", "even"][..], "day", "47h"),
    ] {
        feed(&db, &SESSIONS, columns, json!({ "by": by, "time": time, "gap": gap }));
        let listed: String = by.iter().map(|name| format!("{name}, ")).collect();
        let window = format!("(PARTITION BY {listed}id * 0 ORDER BY {time}, id)");
        let expected = format!(
            "SELECT {listed}min({time}), max({time}), count(*) FROM (
                 SELECT *, count(*) FILTER (WHERE begins) OVER {window} AS session FROM (
                     SELECT *, {time}::timestamptz - lag({time}::timestamptz) OVER {window} > '{gap}' AS begins
                     FROM events WHERE {time} IS NOT NULL) marked) numbered
             GROUP BY {listed}session"
        );
        assert_same_rows(&db, &format!("SELECT {listed}started_at, ended_at, events FROM got"), &expected);
    }
}

#[test]
fn deltas_are_those_of_sql() {
    let special =
        "(ARRAY['NaN', 'Infinity', '-Infinity', '0', '-0', '1.50', '1e-30', '1e30'])[1 + floor(random() * 8)]";
    for (ty, value, wide) in [
        ("int16", "(random() * 65534 - 32767)::int2".to_owned(), "int8"),
        ("int32", "(random() * 4294967294 - 2147483647)::int4".to_owned(), "int8"),
        ("int64", "(random() * 9e18)::int8".to_owned(), "int8"),
        ("float32", "(random() * 100)::float4".to_owned(), "float4"),
        ("float64", format!("{special}::float8"), "float8"),
        ("numeric", "round((random() * 100 - 10)::numeric, id % 4)".to_owned(), "numeric"),
        ("numeric", format!("{special}::numeric"), "numeric"),
    ] {
        let db = events(&value);
        let settings = json!({ "by": ["who"], "time": "at", "value": "v" });
        feed(&db, &DELTAS, &format!("who text, at timestamptz, v {ty}"), settings);
        let expected = format!(
            "SELECT who, at, (CASE WHEN v >= lag(v) OVER w THEN v::{wide} - lag(v) OVER w
                                   WHEN v < lag(v) OVER w THEN v END)::text
             FROM events WHERE (at, v) IS NOT NULL WINDOW w AS (PARTITION BY who ORDER BY at, id)"
        );
        assert_same_rows(&db, "SELECT who, at, delta::text FROM got", &expected);
    }
}

fn one_group(input: &[Field], columns: &[&[&str]]) -> Batch {
    let rows = columns[0].len();
    let starts = column(&Type::Bool, (0..rows).map(|row| Some(if row == 0 { "true" } else { "false" })));
    let pairs =
        input.iter().zip(columns).map(|(f, values)| (f.clone(), column(&f.ty, values.iter().map(|v| Some(*v)))));
    Batch::from_pairs(pairs.chain([(Field::new(STARTS_GROUP, Type::Bool), starts)]), rows)
}

#[test]
fn a_delta_that_overflows_fails_its_row() {
    for (ty, values) in [("int64", ["-1", "9223372036854775807"]), ("float32", ["-3e38", "3e38"])] {
        let input = fields(&format!("at date, v {ty}"));
        let mut step = DELTAS.open(opening(&input, json!({ "time": "at", "value": "v" }))).unwrap();
        let error = run(&mut step, &[one_group(&input, &[&["2027-01-01", "2027-01-02"], &values])]).unwrap_err();
        assert!(matches!(&error, PluginError::Row { row: 1, message } if message.contains("too large")), "{error}");
    }
}

#[test]
fn one_group_of_any_size_takes_no_more_memory() {
    let input = fields("at timestamptz, v int64");
    let first = one_group(&input, &[&vec!["2027-01-01 00:00:00+00"; 8193], &vec!["1"; 8193]]);
    let more = first.slice(1, 8192);
    for (plugin, settings, rows) in [
        (&SESSIONS, json!({ "time": "at", "gap": "1s" }), 1),
        (&DELTAS, json!({ "time": "at", "value": "v" }), 1 + 200 * 8192),
    ] {
        let mut opening = opening(&input, settings);
        opening.limits.memory = millrace_model::Size::mib(4);
        let batches: Vec<_> = [first.slice(0, 1)].into_iter().chain(std::iter::repeat_n(more.clone(), 200)).collect();
        let made = run(&mut plugin.open(opening).unwrap(), &batches).unwrap();
        assert_eq!(made.iter().map(Batch::rows).sum::<usize>(), rows);
    }
}

#[test]
fn their_plans_say_how_far_a_row_reaches() {
    let input = fields("who text, at timestamptz, v int32");
    let step = SESSIONS.open(opening(&input, json!({ "by": ["who"], "time": "at", "gap": "30m" }))).unwrap();
    assert_eq!(step.plan().output, fields("who text, started_at timestamptz, ended_at timestamptz, events int64"));
    assert_eq!(step.plan().key, ["who", "started_at"]);
    assert_eq!(step.plan().grouping.as_ref().unwrap().reach, Reach::Gap { microseconds: 1_800_000_000 });

    let step = DELTAS.open(opening(&input, json!({ "by": ["who"], "time": "at", "value": "v" }))).unwrap();
    assert_eq!(step.plan().output, fields("who text, at timestamptz, delta int64"));
    assert!(step.plan().key.is_empty());
    assert_eq!(step.plan().grouping.as_ref().unwrap().reach, Reach::Preceding { rows: 1 });
}

#[test]
fn mistaken_settings_are_explained() {
    let input = fields("who text, at timestamptz, v int32");
    for (plugin, settings, fault) in [
        (&SESSIONS, json!({ "time": "at" }), "missing field `gap`"),
        (&SESSIONS, json!({ "time": "at", "gap": "soon" }), "`soon` is not a length of time"),
        (&SESSIONS, json!({ "time": "at", "gap": "2000y" }), "longer than 1000 years"),
        (&SESSIONS, json!({ "time": "v", "gap": "1s" }), "`v` is int32, but the plugin needs a date or a timestamp"),
        (&SESSIONS, json!({ "by": ["whom"], "time": "at", "gap": "1s" }), "the closest is `who`"),
        (&DELTAS, json!({ "time": "at", "value": "who" }), "`who` is text, which is not a number"),
        (&DELTAS, json!({ "by": ["at"], "time": "at", "value": "v" }), "two output columns are named `at`"),
        (&DELTAS, json!({ "time": "at", "value": "v", "gap": "1s" }), "unknown field `gap`"),
    ] {
        let message = refusal(plugin, opening(&input, settings));
        assert!(message.contains(fault), "{message}");
    }
}
