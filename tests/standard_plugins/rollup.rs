use millrace_model::{Grain, MergeRule};
use millrace_sandbox::FlushAfter;
use serde_json::json;

use super::*;

const COLUMNS: &str = "id int32, k text, small int16, big int64, f float64, r float32, d numeric, span interval, \
                       at timestamptz, day date, flag bool, bits bits, tags text[], u uuid, raw bytes, doc json";

/// Every column but `id` has nulls. The floats are sums of few powers of two, so that their sums are exact.
fn events() -> (Db, Batch) {
    let db = Db::new();
    db.execute(
        "SELECT setseed(0.25);
         CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
             AS 'SELECT choices[1 + floor(random() * (cardinality(choices) + 1))]';
         CREATE TABLE events AS SELECT id,
             pick('', 'a', 'b', 'é', 'a long key, one', 'a long key, two') AS k,
             pick('-32768', '0', '1', '6', '32767')::int2 AS small,
             pick('-9223372036854775808', '9223372036854775807', '12', (random() * 1e12)::int8::text)::int8 AS big,
             pick('0', '-0', '1.5', '-2.25', '1024', CASE WHEN id % 97 = 0 THEN 'NaN' END)::float8 AS f,
             pick('0.5', '-8', '3')::float4 AS r,
             pick('1.0', '1.00', '-0.5', '0', '1e-30', '1e45', '10000', round(random()::numeric * 99, 3)::text,
                  CASE id % 211 WHEN 0 THEN 'NaN' WHEN 1 THEN 'Infinity' WHEN 2 THEN '-Infinity' END)::numeric AS d,
             pick('1 day', '24 hours', '1 month', '30 days', '-5 days 00:00:01.5', '7 months 3 hours')::interval AS span,
             pick('infinity', (timestamptz '2026-03-01' + random() * interval '3 days')::text)::timestamptz AS at,
             pick('-infinity', '1500-06-01', '2026-02-28')::date AS day,
             pick('t', 'f')::bool AS flag,
             CASE WHEN random() < 0.9 THEN substr(('x' || md5(id::text))::varbit::text, 1,
                 pick('0', '1', '8', '13', '55', '56', CASE WHEN id % 9 = 0 THEN (57 + id % 40)::text END)::int)::varbit END AS bits,
             pick('{}', '{x}', '{y,x}', '{x,x}', '{NULL,z}', '{\"\"}', '{x,y}')::text[] AS tags,
             md5(pick('1', '2', '3'))::uuid AS u,
             pick('', 'ab', 'abc')::bytea AS raw,
             pick('{\"a\": 1}', '[]', 'null')::jsonb AS doc
         FROM generate_series(1, 900) id",
    );
    let batch = read(&db, COLUMNS, "events ORDER BY events.id");
    (db, batch)
}

fn rollup(input: &[Batch], settings: Value) -> Result<Vec<Batch>, PluginError> {
    run(&mut ROLLUP.open(opening(input[0].fields(), settings))?, input)
}

/// As the host opens a step that is fed by `upstream`.
fn downstream(upstream: &Step, settings: Value) -> Opening {
    let rules = upstream.plan().merge.iter().map(|(name, rule)| (format!("input.merge.{name}"), rule.to_string()));
    let extensions = rules.chain([("input.partial".into(), "true".into())]).collect();
    Opening { extensions, ..opening(&upstream.plan().output, settings) }
}

#[test]
fn functions_agree_with_sql() {
    let (db, events) = events();
    let pick = |value: &str, order: &str| format!("(array_agg({value}::text ORDER BY {order}))[1]");
    let mut cases: Vec<(String, String)> = Vec::new();
    let mut same = |functions: &[&str], columns: &[&str]| {
        let calls = functions.iter().flat_map(|f| columns.iter().map(move |column| format!("{f}({column})")));
        cases.extend(calls.map(|call| (call.clone(), call)));
    };
    same(&["count"], &["*", "k", "tags"]);
    same(&["sum", "avg"], &["small", "id", "big", "d", "span"]);
    same(&["min", "max"], &["k", "small", "big", "r", "at", "day"]);
    same(&["variance", "stddev", "var_pop", "stddev_pop"], &["small", "big", "d", "nullif(id % 40, 3) / 7.0"]);
    same(&["count"], &["distinct d", "distinct k", "distinct f", "distinct span"]);
    same(&["bool_and", "bool_or"], &["flag", "id <> 7"]);
    same(&["bit_or"], &["small", "big"]);
    cases.extend(
        [
            ("sum(f)", "sum(f + 0)".into()),
            ("avg(r)", "avg(r)".into()),
            ("min(flag)", "bool_and(flag)".into()),
            ("bit_or(flag)", "bool_or(flag)".into()),
            ("max(u)", "max(u::text)".into()),
            ("min(day(at))", "min(date_trunc('day', at))".into()),
            ("distinct(d)", "count(DISTINCT d)".into()),
            ("distinct(tags)", "count(DISTINCT tags)".into()),
            ("union(small)", "array_agg(DISTINCT small) FILTER (WHERE small IS NOT NULL)".into()),
            ("first(tags)", pick("tags", "id")),
            ("last(doc)", pick("doc", "id DESC")),
            ("first(tags by id)", pick("tags", "id")),
            (
                "last(k by small)",
                "(array_agg(k ORDER BY small DESC, k DESC NULLS LAST) FILTER (WHERE small IS NOT NULL))[1]".into(),
            ),
            ("bit_or(bits)", "substr(bit_or(rpad(bits::text, 128, '0')::bit(128))::text, 1, max(length(bits)))".into()),
        ]
        .map(|(ours, sql): (&str, String)| (ours.to_owned(), sql)),
    );
    let columns: serde_json::Map<_, _> = cases.iter().enumerate().map(|(n, c)| (format!("c{n}"), json!(c.0))).collect();

    for (by, rows) in [(vec!["k", "flag", "u"], 64), (vec![], 900)] {
        store(&db, &rollup(&split(&events, rows), json!({ "by": by, "columns": columns })).unwrap());
        let (keys, group) = (by.iter().map(|key| format!("{key}, ")).collect::<String>(), by.join(", "));
        for (n, (_, sql)) in cases.iter().enumerate() {
            // As text, so that the scale of a numeric and the parts of an interval count too.
            let expected = format!("SELECT {keys} ({sql})::text FROM events GROUP BY ({group})");
            assert_same_rows(&db, &format!("SELECT {keys} c{n}::text FROM got"), &expected);
        }
    }

    let columns =
        json!({ "a": "min(d)", "b": "max(d)", "c": "min(span)", "e": "max(f)", "g": "min(f)", "t": "union(tags)" });
    store(&db, &rollup(&split(&events, 50), json!({ "by": ["k", "small"], "columns": columns })).unwrap());
    let expected = "SELECT k, small, min(d), max(d), min(span), max(f), min(f),
                        CASE WHEN count(tags) > 0 THEN array_remove(array_agg(DISTINCT tag), NULL) END
                    FROM events LEFT JOIN unnest(tags) tag ON true GROUP BY 1, 2";
    assert_same_rows(&db, "TABLE got", expected);
}

#[test]
fn keys_are_equal_as_in_sql() {
    let (db, events) = events();
    for by in ["k, small", "big", "f, r", "d", "span, flag", "at, day", "bits", "tags, u", "raw, doc"] {
        let settings = json!({ "by": by.split(", ").collect::<Vec<_>>(), "columns": { "n": "count" } });
        store(&db, &rollup(&split(&events, 100), settings).unwrap());
        assert_same_rows(&db, "TABLE got", &format!("SELECT {by}, count(*) FROM events GROUP BY {by}"));
    }
}

#[test]
fn unnest_gives_a_row_for_each_item_and_a_null_for_none() {
    let (db, events) = events();
    let columns = json!({ "n": "count", "last": "last(id)" });
    let settings = json!({ "by": ["k as key", "UNNEST( tags ) AS tag", "flag"], "columns": columns });
    store(&db, &rollup(&split(&events, 77), settings).unwrap());
    let expected =
        "SELECT k, tag, flag, count(*), max(id) FROM events LEFT JOIN unnest(tags) tag ON true GROUP BY 1, 2, 3";
    assert_same_rows(&db, "SELECT key, tag, flag, n, last FROM got", expected);
}

/// Enough groups for the table to change its layout twice, and for several chunks.
#[test]
fn many_groups_come_in_chunks() {
    let db = Db::new();
    db.execute(
        "CREATE TABLE wide AS SELECT n, n % 2 AS a, n % 3 AS b, n % 7001 AS c, n / 8000 * (n % 300) AS d, ARRAY[1, 2, n % 5] AS e
         FROM generate_series(1, 16000) n",
    );
    let wide = read(&db, "n int32, a int32, b int32, c int32, d int32, e int32[]", "wide ORDER BY wide.n");
    let mut batches: Vec<Batch> = (0..8).map(|n| wide.slice(n * 2000, 2000)).collect();
    batches.push(wide);
    let settings = json!({ "by": ["a", "c", "unnest(e)", "b", "d"], "columns": { "n": "sum(n)" } });
    let chunks = rollup(&batches, settings).unwrap();
    assert_eq!(chunks.iter().map(Batch::rows).max(), Some(32_768));
    store(&db, &chunks);
    assert_same_rows(
        &db,
        "TABLE got",
        "SELECT a, c, item, b, d, 2 * sum(n) FROM wide, unnest(e) item GROUP BY 1, 2, 3, 4, 5",
    );
}

#[test]
fn buckets_agree_with_date_trunc() {
    let db = Db::new();
    // Around changes of offset: at midnight, by half an hour, and by a whole day.
    db.execute(
        "SELECT setseed(0.5);
         CREATE TABLE times AS SELECT row_number() OVER () AS id, at, at::timestamp AS wall, at::date AS day FROM (
             SELECT around + n * interval '47 min 13.5 sec' AS at FROM generate_series(-35, 35) n, unnest(
                 '{2021-03-28, 2021-10-31, 2018-11-04, 2018-02-18, 2021-04-04, 2011-12-30, 2021-11-07, 1970-01-01}'::timestamptz[]) around
             UNION ALL SELECT timestamptz '1990-01-01' + random() * interval '30 years' FROM generate_series(1, 100)
             UNION ALL SELECT unnest('{infinity, -infinity, NULL, 1500-06-01, 0044-03-15 BC, 9999-12-31 23:59, 20000-07-01}'::timestamptz[])
         ) AS all_times",
    );
    let times = read(&db, "id int64, at timestamptz, wall timestamp, day date", "times ORDER BY times.id");
    let grains = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"];
    let zones = ["UTC", "Europe/Berlin", "America/Sao_Paulo", "Australia/Lord_Howe", "Pacific/Apia", "America/Havana"];
    for zone in zones {
        let (mut by, mut expected) = (vec!["id".to_owned()], "SELECT id".to_owned());
        for grain in grains {
            by.extend(["at", "wall", "day"].map(|column| format!("{grain}({column}) as {grain}_{column}")));
            expected += &format!(
                ", date_trunc('{grain}', at, '{zone}'), date_trunc('{grain}', wall), date_trunc('{grain}', day::timestamp)::date"
            );
        }
        store(&db, &rollup(&split(&times, 400), json!({ "by": by, "zone": zone })).unwrap());
        assert_same_rows(&db, "TABLE got", &format!("{expected} FROM times"));
    }
}

#[test]
fn the_plan_declares_key_time_and_rules() {
    let columns = json!({ "n": "count", "total": "sum(big)", "mean": "avg(small)", "newest": "last(k by at)" });
    let settings = json!({ "by": ["k", "hour(at)", "year(day)"], "columns": columns, "zone": "Asia/Kolkata" });
    let step = ROLLUP.open(opening(&fields(COLUMNS), settings)).unwrap();
    let plan = step.plan();
    let output = "k text, hour timestamptz, year date, n int64, total numeric, mean numeric, mean_sum numeric, \
                  mean_count int64, newest text, newest_last_by timestamptz";
    assert_eq!(plan.output, fields(output));
    assert_eq!(plan.key, ["k", "hour", "year"]);
    assert_eq!(plan.reads, ["k", "at", "day", "big", "small"]);
    assert_eq!([plan.merge["n"], plan.merge["mean"]], [MergeRule::Sum, MergeRule::Plugin]);
    let time = plan.time.as_ref().unwrap();
    assert_eq!((&*time.column, time.grain, &*time.source), ("hour", Grain::Hour, "at"));
    assert_eq!(time.zone.to_string(), "Asia/Kolkata");
    assert!(!plan.behaviour.is_empty() && !plan.state_format.is_empty());
}

/// Each function as a column of the first rollup, and as the second continues it.
const CONTINUED: [(&str, &str); 15] = [
    ("stddev(d)", "stddev(@)"),
    ("count(distinct d)", "count(distinct @)"),
    ("top(k, 2)", "top(@, 2)"),
    ("count", "sum(@)"),
    ("sum(big)", "sum(@)"),
    ("sum(small)", "sum(@)"),
    ("min(at)", "min(@)"),
    ("bit_or(bits)", "bit_or(@)"),
    ("union(tags)", "union(@)"),
    ("avg(d)", "avg(@)"),
    ("avg(span)", "avg(@)"),
    ("distinct(big)", "distinct(@)"),
    ("quantile(big, 0.9)", "quantile(@, 0.9)"),
    ("first(k by small)", "first(@)"),
    ("last(tags by at)", "last(@)"),
];

fn continued_columns() -> (Value, Value) {
    let named = || CONTINUED.iter().enumerate().map(|(n, pair)| (format!("c{n}"), pair));
    (
        named().map(|(name, (first, _))| (name, *first)).collect(),
        named().map(|(name, (_, second))| (name.clone(), second.replace('@', &name))).collect(),
    )
}

#[test]
fn a_rollup_of_partial_results_equals_one_rollup() {
    let (_db, events) = events();
    let (mut first, mut second) = continued_columns();
    let fine = json!({ "by": ["flag", "u", "hour(at) as hour"], "columns": first });
    let flush_after = FlushAfter { rows: Some(100), ..FlushAfter::default() };
    let mut upstream = ROLLUP.open(Opening { flush_after, ..opening(events.fields(), fine) }).unwrap();
    let mut partial = run(&mut upstream, &split(&events, 60)).unwrap();
    partial.reverse();

    for (name, direct, of_keys) in [("k1", "distinct(u)", "distinct(u)"), ("k2", "max(hour(at))", "max(hour)")] {
        (first[name], second[name]) = (json!(direct), json!(of_keys));
    }
    let coarse = downstream(&upstream, json!({ "by": ["flag", "day(hour)"], "columns": second }));
    let chained = run(&mut ROLLUP.open(coarse).unwrap(), &partial).unwrap();
    let direct = rollup(&[events], json!({ "by": ["flag", "day(at)"], "columns": first })).unwrap();
    assert_eq!(chained[0].fields(), direct[0].fields());
    let [mut chained, mut direct] = [chained, direct].map(|batches| lines(&batches));
    chained.sort();
    direct.sort();
    assert_eq!(chained, direct);
}

#[test]
fn merging_in_either_order_equals_one_rollup_and_leaves_gathered_rows_alone() {
    let (_db, events) = events();
    let settings = json!({ "columns": continued_columns().0 });
    let mut step = ROLLUP.open(opening(events.fields(), settings)).unwrap();
    let whole = run(&mut step, std::slice::from_ref(&events)).unwrap();
    let parts: Vec<Batch> = split(&events, 299).into_iter().flat_map(|part| run(&mut step, &[part]).unwrap()).collect();

    step.push(&events).unwrap();
    assert!(step.next().unwrap().is_none());
    let forwards = parts.iter().cloned().reduce(|stored, fresh| step.merge(&stored, &fresh).unwrap()).unwrap();
    let backwards = parts.iter().cloned().rev().reduce(|stored, fresh| step.merge(&fresh, &stored).unwrap()).unwrap();
    let expected = lines(&[whole[0].select(forwards.fields().iter().map(|field| &field.name)).unwrap()]);
    assert_eq!([lines(&[forwards]), lines(&[backwards])], [expected.clone(), expected]);
    assert_eq!(lines(&run(&mut step, &[]).unwrap()), lines(&whole));
}

#[test]
fn what_depends_on_the_split_is_refused() {
    let columns = json!({ "n": "count", "top": "max(small)", "any": "first(k)", "mean": "avg(small)" });
    let upstream = ROLLUP.open(opening(&fields(COLUMNS), json!({ "by": ["id"], "columns": columns }))).unwrap();
    let calls = [
        "count",
        "count(n)",
        "sum(id)",
        "sum(top)",
        "min(top)",
        "max(n)",
        "avg(n)",
        "avg(id)",
        "max(mean)",
        "first(any)",
        "last(id)",
        "last(n by id)",
        "distinct(n)",
        "distinct(mean_count)",
        "quantile(id, 0.5)",
        "sum(mean_sum)",
        "sum(n * 2)",
        "sum(n) filter (where top > 1)",
        "top(id, 1)",
        "stddev(mean)",
    ];
    let settings = calls.map(|call| json!({ "columns": { "x": call } }));
    for settings in settings.into_iter().chain([json!({ "by": ["top"] })]) {
        let message = refusal(&ROLLUP, downstream(&upstream, settings));
        assert!(message.contains("depend on how"), "{message}");
    }
}

#[test]
fn mistakes_in_settings_are_named() {
    let call = |text: &str| json!({ "columns": { "x": text } });
    for (settings, expected) in [
        (json!({}), "give `with.by`"),
        (json!({ "by": "k" }), "with.by: invalid type: string \"k\""),
        (json!({ "colums": {} }), "unknown field `colums`"),
        (json!({ "columns": { "n": 1 } }), "with.columns.n: invalid type: integer"),
        (
            json!({ "by": ["k"], "zone": "Europe/Berln" }),
            "with.zone: `Europe/Berln` is not a time zone; the closest is `Europe/Berlin`",
        ),
        (
            json!({ "by": ["k", "smal"] }),
            "with.by[1] = \"smal\": the input has no column `smal`; the closest is `small`",
        ),
        (json!({ "by": ["hours(at)"] }), "the closest is `hour`"),
        (json!({ "by": ["hour(k)"] }), "hour needs a timestamp, timestamptz or date, not text"),
        (json!({ "by": ["unnest(k)"] }), "`k` is text, not an array"),
        (json!({ "by": ["unnest(tags)", "unnest(tags) as t"] }), "only one key can unnest"),
        (json!({ "by": ["\"k"] }), "Expected close delimiter"),
        (json!({ "by": ["k as"] }), "expected one name after `as`"),
        (json!({ "by": ["k"], "columns": { "k": "count" } }), "two output columns are named `k`"),
        (json!({ "columns": { "a": "avg(f)", "a_sum": "sum(f)" } }), "two output columns are named `a_sum`"),
        (
            json!({ "by": ["nope"], "columns": { "x": "sum(k)" } }),
            "with.columns.x = \"sum(k)\": sum cannot take `k`, which is text",
        ),
        (call("summ(f)"), "the closest is `sum`"),
        (call("sum(f"), "expected ), found the end"),
        (call("sum(f) 1"), "expected the end before `1`"),
        (call("f + 1"), "`f` is a column of the input, so it needs an aggregate"),
        (call("x + count(*)"), "`x` is derived from itself"),
        (call("sum(max(f))"), "cannot stand in a key or in another aggregate"),
        (call("first(k) filter (where flag)"), "takes no filter"),
        (json!({ "by": ["small + 1"] }), "end it with `as NAME`"),
        (json!({ "by": ["bucket(at, '1mo 2d')"] }), "is no width of a bucket"),
        (call("quantile(f, 95)"), "a rank from 0 to 1"),
        (call("sum(distinct f)"), "only `count` takes `distinct`"),
        (call("first(k by doc)"), "`doc` is json, which has no order"),
    ] {
        let message = refusal(&ROLLUP, opening(&fields(COLUMNS), settings));
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn a_sum_that_does_not_fit_is_an_error() {
    let upstream = ROLLUP.open(opening(&fields("x int32"), json!({ "columns": { "n": "sum(x)" } }))).unwrap();
    let mut step = ROLLUP.open(downstream(&upstream, json!({ "columns": { "all": "sum(n)" } }))).unwrap();
    let sums = Batch::new(fields("n int64"), vec![column(&Type::Int64, [Some("9223372036854775807"), Some("1")])], 2);
    let error = run(&mut step, &[sums]).unwrap_err().to_string();
    assert!(error.contains("column `all`: the sum does not fit int64"), "{error}");
}
