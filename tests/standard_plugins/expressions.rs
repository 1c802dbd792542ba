//! The SQL that `rollup` takes means what it does in PostgreSQL: the same type, and the same value in every row.

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use serde_json::json;

use super::*;

const COLUMNS: &str = "id int32, s int16, i int32, b int64, r float32, f float64, d numeric, t text, digits text, \
                       flag bool, day date, wall timestamp, at timestamptz, span interval, tz text, u uuid, doc json, \
                       tags text[]";
const ZONE: &str = "America/Sao_Paulo";

fn rows() -> (Db, Vec<Batch>) {
    let db = Db::new();
    db.execute(
        r#"SELECT setseed(0.5);
         CREATE FUNCTION pick(VARIADIC choices text[]) RETURNS text LANGUAGE sql
             AS 'SELECT choices[1 + floor(random() * (cardinality(choices) + 0.4))]';
         CREATE TABLE rows AS SELECT id,
             pick('-7', '0', '1', '12')::int2 AS s,
             pick('-1000', '3', '500', (random() * 999)::int::text)::int4 AS i,
             pick('-5000000000', '2', (random() * 1e6)::int8::text)::int8 AS b,
             pick('0.1', '-2.5', '3', random()::text)::float4 AS r,
             pick('0.1', '-0', '2.5', '3.5', (random() * 1e4)::text, CASE id % 50 WHEN 0 THEN 'NaN' END)::float8 AS f,
             pick('1.0', '-2.50', '0.5', '0.00012', '12345678901234567890.5', round(random()::numeric * 99, 3)::text)::numeric AS d,
             pick('', 'a', 'A_b', '/api/v1/x', 'Éa%', 'b ') AS t,
             pick('12', ' -7 ', '+3') AS digits,
             pick('t', 'f')::bool AS flag,
             pick('2024-02-29', '1999-12-31', '2018-11-04', '2021-01-03')::date AS day,
             pick('2018-11-04 00:30', '2018-02-17 23:30', '2024-01-31 13:45:59.25', '1969-12-31 23:59:59')::timestamp AS wall,
             timestamptz '2018-02-17' + floor(random() * 2) * interval '259 days' + random() * interval '2 days' AS at,
             pick('1 day', '24 hours', '-1 month', '14 months 3 days 00:00:01.5')::interval AS span,
             pick('UTC', 'Asia/Kathmandu', 'america/sao_paulo', 'Pacific/Kiritimati') AS tz,
             md5(pick('1', '2'))::uuid AS u,
             pick('{"n": 12, "s": "x\"y", "o": {"a": [1, 2.50, null]}, "ok": true}', '{"n": 2.5, "s": null, "é\n": 1}',
                  '["s", 7]', '"s"', '{}')::jsonb AS doc,
             pick('{}', '{a}', '{b,NULL}', '{NULL,a}')::text[] AS tags
         FROM generate_series(1, 150) id"#,
    );
    let batch = read(&db, COLUMNS, "rows ORDER BY rows.id");
    (db, split(&batch, 50))
}

fn evaluate(input: &[Batch], expression: &str) -> Result<Vec<Batch>, PluginError> {
    let settings = json!({ "by": ["id"], "columns": { "x": format!("first({expression})") }, "zone": ZONE });
    run(&mut ROLLUP.open(opening(input[0].fields(), settings))?, input)
}

/// How the two differ, if they do. Fails if PostgreSQL does on some row.
fn difference(db: &Db, input: &[Batch], ours: &str, theirs: &str) -> Result<Option<String>, String> {
    db.try_rows(&format!(
        "SET timezone = '{ZONE}'; DROP TABLE IF EXISTS expected; CREATE TABLE expected AS SELECT id, {theirs} AS x FROM rows"
    ))?;
    let got = match evaluate(input, ours) {
        Ok(got) => got,
        Err(error) => return Ok(Some(format!("{ours}: {error}"))),
    };
    let ty = &got[0].fields()[1].ty;
    if db.value(&format!("SELECT pg_typeof(x) = '{}'::regtype FROM expected LIMIT 1", ty.sql())) != "t" {
        return Ok(Some(format!("{ours} is not {ty}")));
    }
    let expected = lines(&[read(db, &format!("id int32, x {ty}"), "expected ORDER BY expected.id")]);
    let differing = lines(&got).into_iter().zip(expected).find(|(got, expected)| got != expected);
    Ok(differing.map(|(got, expected)| format!("{ours} gave {got}, not {expected}")))
}

#[test]
fn every_form_of_the_subset_agrees_with_postgresql() {
    let (db, input) = rows();
    let differences = include_str!("expressions.txt").lines().filter_map(|line| {
        let (ours, theirs) = line.split_once(" => ").unwrap_or((line, line));
        difference(&db, &input, ours, theirs).unwrap_or_else(Some)
    });
    assert_eq!(differences.collect::<Vec<_>>(), [""; 0]);
}

/// Each form gives the kind before it. `N`, `B`, `T` and `Z` stand for a number, a condition, text and a time.
const FORMS: [(char, &[&str], &[&str]); 4] = [
    (
        'N',
        &["s", "i", "b", "r", "f", "d", "2", "0.25", "3000000000", "digits::int"],
        &[
            "(N + N)",
            "(N - N)",
            "N * N",
            "N - N",
            "(N / nullif(N, 0))",
            "(N::numeric % 7)",
            "(- (N))",
            "abs(N)",
            "round(N)",
            "floor(N)",
            "ceil(N)",
            "round((N)::numeric, 2)",
            "(N)::float8",
            "(N)::real",
            "(N)::numeric",
            "(N)::bigint",
            "coalesce(N, N)",
            "nullif(N, N)",
            "greatest(N, N, N)",
            "case when B then N else N end",
            "length(T)",
            "(B)::int",
            "extract(hour from Z)",
            "extract(epoch from (Z) - (Z))",
        ],
    ),
    (
        'B',
        &["flag", "doc ? 's'", "t = any(tags)"],
        &[
            "(N < N)",
            "(N = N)",
            "(N >= N)",
            "(B and B)",
            "B or B",
            "(not B)",
            "((B) is not true)",
            "(N is null)",
            "(N between N and N)",
            "(N in (3, 0.1, N))",
            "(N is distinct from N)",
            "(T <> T)",
            "(T like '%a_%')",
            "(Z <= Z)",
        ],
    ),
    (
        'T',
        &["t", "digits", "(doc ->> 's')"],
        &["(T || T)", "upper(T)", "left(T, s)", "right(T, s)", "coalesce(T, 'none')", "split_part(T, '/', -2)"],
    ),
    (
        'Z',
        &["at", "wall"],
        &["(Z + span)", "(Z - interval '90 minutes')", "date_trunc('day', Z)", "(Z at time zone tz)", "least(Z, day)"],
    ),
];

fn draw(kind: char, depth: u32, random: &mut StdRng) -> String {
    let (_, leaves, forms) = FORMS.iter().find(|(known, ..)| *known == kind).unwrap();
    let form = if depth == 0 || random.random_ratio(1, 6) { leaves } else { forms }.choose(random).unwrap();
    form.chars().map(|c| if c.is_ascii_uppercase() { draw(c, depth - 1, random) } else { c.into() }).collect()
}

#[test]
fn random_expressions_agree_with_postgresql() {
    let (db, input) = rows();
    let cases = std::env::var("MILLRACE_EXPRESSION_CASES").map_or(150, |cases| cases.parse().unwrap());
    let compared = (0..cases).filter_map(|seed| {
        let expression =
            draw(['N', 'N', 'B', 'N', 'B', 'T', 'Z'][seed as usize % 7], 3, &mut StdRng::seed_from_u64(seed));
        difference(&db, &input, &expression, &expression).ok()
    });
    let compared: Vec<_> = compared.collect();
    assert!(compared.len() as u64 > cases * 2 / 3, "PostgreSQL took only {}", compared.len());
    assert_eq!(compared.into_iter().flatten().collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn what_fails_in_postgresql_names_its_row() {
    let (db, input) = rows();
    for expression in [
        "i / s",
        "d / s",
        "f / s",
        "b % s",
        "i * 100000000",
        "b::int",
        "d::bigint",
        "(f * 1e9)::int",
        "d::numeric(6, 2)",
        "t::int",
        "t::uuid",
        "t::date",
        "(doc -> 's')::int",
        "sqrt(i)",
        "f * 1e308",
        "at at time zone t",
        "split_part(t, '/', s)",
    ] {
        assert!(difference(&db, &input, expression, expression).is_err(), "PostgreSQL takes {expression}");
        assert!(matches!(evaluate(&input, expression), Err(PluginError::Row { .. })), "{expression}");
    }
}

#[test]
fn what_is_outside_the_subset_names_computed() {
    for expression in [
        "md5(t)",
        "t < 'b'",
        "greatest(t, 'b')",
        "t ~ 'a'",
        "f::text",
        "t::inet",
        "t::jsonb",
        "doc = doc",
        "doc || 'x'",
        "(select 1)",
        "now()",
        "tags[1]",
        "sqrt(d)",
        "span * 2",
        "at at time zone 'CET'",
        "extract(century from at)",
    ] {
        let settings = json!({ "by": [format!("{expression} as x")] });
        let message = refusal(&ROLLUP, opening(&fields(COLUMNS), settings));
        assert!(message.contains("`computed`"), "{message}");
    }
}

#[test]
fn columns_may_be_named_like_keywords() {
    let names = ["end", "order", "interval", "user", "case", "by", "distinct", "at", "5xx", "userId", "count", "null"];
    let input: Vec<Field> = names.iter().map(|name| Field::new(*name, Type::Int32)).collect();
    for name in names {
        let columns = json!({ "x": format!("sum({name})"), "y": format!("last({name} by {name})") });
        let step = ROLLUP.open(opening(&input, json!({ "by": [format!("{name} as key")], "columns": columns })));
        assert_eq!(step.unwrap_or_else(|error| panic!("{name}: {error}")).plan().reads, [name]);
    }
}
