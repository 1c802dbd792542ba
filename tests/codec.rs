//! Every column type, in every form, against PostgreSQL's own answers.

use arrow::array::ArrayRef;
use futures::TryStreamExt;
use millrace_codec::{CellError, Decoder, Encoder, HEADER, TRAILER, Target, conform, json, text};
use millrace_connectors::files::{self, ReadOptions};
use millrace_model::{Batch, Column, Field, Type};
use rand::{RngExt, SeedableRng, rngs::StdRng, seq::IndexedRandom};
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};

use crate::support::{Db, Session, block_on};

/// Each type with its edge cases, separated by `|`.
const EDGES: [(&str, &str); 17] = [
    ("bool", "t|f"),
    ("int16", "0|-32768|32767"),
    ("int32", "0|-2147483648|2147483647"),
    ("int64", "0|-9223372036854775808|9223372036854775807"),
    ("float32", "0|-0|NaN|Infinity|-Infinity|1e-45|3.4028235e38|1.234"),
    ("float64", "0|-0|NaN|Infinity|-Infinity|5e-324|1.7976931348623157e308|1.234"),
    ("numeric", "7|0.125|1e-30|NaN|Infinity|-Infinity|10000|0.0001|1.000|1e131071|1e-16383"),
    ("text", "|NULL|null| |\\N|=1|{}|a,b"),
    ("bytes", "\\x|\\x00ff"),
    ("uuid", "00000000-0000-0000-0000-000000000000"),
    ("date", "infinity|-infinity|1500-06-01|9999-12-31|4714-11-24 BC|0001-02-29 BC|5874897-12-31"),
    ("time", "00:00|24:00|23:59:59.999999"),
    ("timestamp", "infinity|-infinity|1500-06-01|9999-12-31|4714-11-24 BC|294247-01-10 04:00:54.775806"),
    ("timestamptz", "infinity|-infinity|1500-06-01|9999-12-31|0001-01-01|2024-01-05 08:00:00.0007+05:30"),
    (
        "interval",
        "0|-1 mon +1 day -00:00:00.000001|178956970 years 7 mons|-2147483648 days|2562047788:00:54.775807\
         |-9223372036854775808 microseconds",
    ),
    ("json", "1|\"1\"|\"\"|true|[]|{\"a\": [1.5, null, \"\\ud83d\\ude00\\n\"]}"),
    ("bits", "|0|1|00000000|101010101"),
];

fn pieces(rng: &mut StdRng, from: &[&str], most: usize) -> String {
    (0..rng.random_range(0..=most)).map(|_| *from.choose(rng).unwrap()).collect()
}

/// An SQL expression for a random value, made without the codec.
fn random_value(rng: &mut StdRng, ty: &Type) -> String {
    let digits = ["0", "0", "0", "1", "5", "9"];
    let prose = ["a", "é", "😀", " ", "\"", "\\", "'", ",", ";", "{", "}", "\n", "\r", "\t", "=", "-", "NULL"];
    let shift = rng.random_range(0..64);
    let (number, micros) = (rng.random::<i64>() >> shift, rng.random_range(0..86_400_000_000_i64));
    let spelled = match ty {
        Type::Bool => (number > 0).to_string(),
        Type::Int16 => (number as i16).to_string(),
        Type::Int32 => (number as i32).to_string(),
        Type::Int64 => number.to_string(),
        Type::Float32 => format!("{:e}", f32::from_bits(rng.random())),
        Type::Float64 => format!("{:e}", f64::from_bits(rng.random())),
        Type::Numeric => {
            format!("{}{}.{}e{}", number % 3, pieces(rng, &digits, 30), pieces(rng, &digits, 30), shift - 40)
        }
        Type::Text => pieces(rng, &prose, 4),
        Type::Bytes => format!("\\x{}", pieces(rng, &["00", "5c", "ff"], 5)),
        Type::Uuid => format!("{:032x}", rng.random::<u128>()),
        Type::Date => return format!("'epoch'::date + {}", (number % 2_000_000_000).max(number % 2_000_000)),
        Type::Time => return format!("'00:00'::time + '{micros} microseconds'"),
        Type::Timestamp | Type::Timestamptz => {
            return format!("'epoch'::{} + '{} days {micros} microseconds'", ty.sql(), number % 2_000_000);
        }
        Type::Interval => {
            format!("{} mons {} days {} microseconds", number as i16, rng.random::<i32>() >> (shift / 2), number / 2)
        }
        Type::Json => serde_json::json!({ pieces(rng, &prose, 3): [number, pieces(rng, &prose, 3)] }).to_string(),
        Type::Bits => pieces(rng, &["0", "1"], 40),
        Type::Array(_) => unreachable!("arrays are made of the values of their items"),
    };
    literal(Some(&spelled), &ty.sql())
}

fn literal(value: Option<&str>, sql_type: &str) -> String {
    value.map_or(format!("NULL::{sql_type}"), |value| format!("'{}'::{sql_type}", value.replace('\'', "''")))
}

fn fill(session: &Session, table: &str, values: &[String]) {
    let rows: Vec<_> = values.iter().enumerate().map(|(id, value)| format!("({id}, {value})")).collect();
    session
        .execute(&format!("DROP TABLE IF EXISTS {table}; CREATE TABLE {table} (id, v) AS VALUES {}", rows.join(",")));
}

/// Calls `check` for each type and its array, with `source (id, v)` holding edge cases, random values and a null.
fn for_each_type(check: impl Fn(&Db, &Session, &Type, &Batch)) {
    let (db, mut rng) = (Db::new(), StdRng::seed_from_u64(2));
    let session = db.session();
    for (name, edges) in EDGES {
        let ty: Type = name.parse().unwrap();
        let mut values: Vec<_> =
            edges.split('|').map(Some).chain([None]).map(|edge| literal(edge, &ty.sql())).collect();
        if ty == Type::Numeric {
            let scaled = |scale| ["12.5", "-0.5", "0"].map(|value| format!("{value}::numeric(20, {scale})::numeric"));
            values.extend((1..=9).flat_map(scaled));
        }
        values.extend((0..200).map(|_| random_value(&mut rng, &ty)));
        let lists = values.chunks(3).chain([&values[..0], &values[..1], &values[..1]]);
        let mut arrays: Vec<_> = lists.map(|items| format!("ARRAY[{}]::{}[]", items.join(","), ty.sql())).collect();
        arrays.push("NULL".to_owned());

        for (ty, values) in [(ty.clone(), values), (Type::Array(Box::new(ty)), arrays)] {
            fill(&session, "source", &values);
            let (batch, errors) = copy_out(&db, &select(&ty), &ty);
            assert_eq!((batch.rows(), errors), (values.len(), vec![]), "{ty}");
            check(&db, &session, &ty, &batch);
        }
    }
}

fn select(ty: &Type) -> String {
    format!("SELECT v::{} FROM source ORDER BY id", ty.sql().replace("jsonb", "text"))
}

fn copy_out(db: &Db, query: &str, ty: &Type) -> (Batch, Vec<CellError>) {
    let mut decoder = Decoder::new([Field::new("v", ty.clone())].into());
    block_on(async {
        let mut connection = PgConnection::connect(&db.url()).await.unwrap();
        let statement = format!("COPY ({query}) TO STDOUT (FORMAT binary)");
        let mut messages = connection.copy_out_raw(&statement).await.unwrap();
        while let Some(message) = messages.try_next().await.unwrap() {
            decoder.push_copy(&message).unwrap();
        }
    });
    (decoder.finish(), decoder.take_errors())
}

/// Loads `batch` into a new table, and gives what PostgreSQL then prints.
fn stored(session: &Session, batch: &Batch, target: Target, sql_type: &str) -> Vec<String> {
    session.execute(&format!("DROP TABLE IF EXISTS twin; CREATE TABLE twin (id serial, v {sql_type})"));
    let (targets, mut bytes) = ([target], HEADER.to_vec());
    let conformed = conform(batch, &targets).unwrap();
    let encoder = Encoder::new(targets);
    // In two pieces, so that one starts in the middle of its buffers.
    encoder.encode(&conformed.slice(0, 1), &mut bytes);
    encoder.encode(&conformed.slice(1, batch.rows() - 1), &mut bytes);
    session.copy_in("COPY twin (v) FROM STDIN (FORMAT binary)", [&bytes, TRAILER].concat());
    session.rows("SELECT v FROM twin ORDER BY id")
}

#[track_caller]
fn assert_same(found: &[String], expected: &[String], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    for (found, expected) in found.iter().zip(expected) {
        assert!(found == expected, "{what}: found {found:.200}, expected {expected:.200}");
    }
}

#[track_caller]
fn assert_stores_as_source(session: &Session, ty: &Type, batch: &Batch, what: &str) {
    let found = stored(session, batch, Target::new("v", ty.clone()), &ty.sql());
    assert_same(&found, &session.rows("SELECT v FROM source ORDER BY id"), &format!("{ty} {what}"));
}

fn batch_of(ty: &Type, values: ArrayRef) -> Batch {
    let rows = values.len();
    Batch::from_pairs([(Field::new("v", ty.clone()), Column::plain(values))], rows)
}

#[test]
fn binary_values_come_back_exactly() {
    for_each_type(|db, session, ty, batch| {
        assert_stores_as_source(session, ty, batch, "from COPY");

        let mut decoder = Decoder::new(batch.fields().clone());
        let rows = block_on(async {
            let mut connection = PgConnection::connect(&db.url()).await.unwrap();
            sqlx::query(AssertSqlSafe(select(ty))).fetch_all(&mut connection).await.unwrap()
        });
        rows.iter().for_each(|row| decoder.push_row([row.get_unchecked(0)].into_iter()));
        assert!(decoder.finish().to_record_batch() == batch.to_record_batch(), "{ty} from a query");
    });
}

#[test]
fn we_and_postgres_read_each_others_text() {
    for_each_type(|_, session, ty, batch| {
        let ours: Vec<_> = (0..batch.rows()).map(|row| text::cell(ty, &batch.columns()[0], row)).collect();
        fill(session, "twin", &ours.iter().map(|cell| literal(cell.as_deref(), &ty.sql())).collect::<Vec<_>>());
        let expected = session.rows("SELECT v FROM source ORDER BY id");
        assert_same(&session.rows("SELECT v FROM twin ORDER BY id"), &expected, &format!("our {ty}"));

        // This zone's offsets have minutes, and before 1884 seconds.
        session.execute("SET TimeZone = 'America/St_Johns'");
        let printed = session.rows("SELECT v FROM source ORDER BY id");
        session.execute("SET TimeZone = 'UTC'");
        let theirs = printed.iter().zip(&ours).map(|(printed, ours)| ours.as_ref().map(|_| printed.as_str()));
        assert_stores_as_source(session, ty, &batch_of(ty, text::parse(ty, theirs).unwrap()), "from their text");
    });
}

#[test]
fn json_and_files_lose_nothing() {
    let folder = tempfile::tempdir().unwrap();
    for_each_type(|_, session, ty, batch| {
        let documents = (0..batch.rows()).map(|row| json::to_value(ty, &batch.columns()[0], row));
        assert_stores_as_source(session, ty, &batch_of(ty, json::parse(ty, documents).unwrap()), "through JSON");

        let options = ReadOptions { fields: batch.fields().to_vec(), batch_rows: 50, ..ReadOptions::default() };
        for name in ["a.csv", "a.tsv", "a.jsonl", "a.parquet"] {
            let path = folder.path().join(name);
            files::write(&path, batch).unwrap();
            let back = files::read(&path, &options).and_then(files::Reader::into_batch);
            let back = back.unwrap_or_else(|error| panic!("{ty} in {name}: {error}"));
            assert!(back.to_record_batch() == batch.to_record_batch(), "{ty} in {name}");
        }
    });
}

#[test]
fn a_value_that_cannot_be_held_costs_only_its_row() {
    let db = Db::new();
    for (name, good, bad) in [
        ("int32[]", "{1,2}", "{{1},{2}}"),
        ("text[]", "{a}", "[0:0]={a}"),
        ("timestamp", "2024-01-05 00:00:00", "294247-01-10 04:00:54.775807"),
        ("timestamp[]", "{infinity}", "{2024-01-05,294276-12-31}"),
    ] {
        let ty: Type = name.parse().unwrap();
        let values = [bad, good, bad, good].map(|value| format!("({})", literal(Some(value), &ty.sql())));
        let (batch, errors) = copy_out(&db, &format!("VALUES {}", values.join(",")), &ty);
        let cells: Vec<_> = (0..4).map(|row| text::cell(&ty, &batch.columns()[0], row)).collect();
        assert_eq!(cells, [None, Some(good.to_owned()), None, Some(good.to_owned())]);
        assert_eq!(errors.iter().map(|error| (error.row, &*error.column)).collect::<Vec<_>>(), [(0, "v"), (2, "v")]);
    }
    assert_eq!(copy_out(&db, "SELECT 1 WHERE false", &Type::Int32).0.rows(), 0);
}

#[test]
fn conform_refuses_just_what_postgres_does() {
    let (db, mut rng) = (Db::new(), StdRng::seed_from_u64(3));
    let session = db.session();
    let escapes = ["\\u0000", "\\ud83d", "\\ude00", "\\u00e9", "\\\\", "u0000", "\\\"", "\\x", "\t", "1e999999"];
    let tokens = ["[", "]", "{}", "1", "0", "-", ".5", "e", "e200000", ",", " ", "null"];
    let numbers = ["1", "0", "00", ".", "-", "e", "e131071", "e131072", "e-16383", "NaN", "inf"];
    let plain_json = Target { jsonb: false, ..Target::new("v", Type::Json) };
    let short = Target { max_chars: Some(2), ..Target::new("v", Type::Text) };
    for (target, sql_type, alphabet, quote) in [
        (Target::new("v", Type::Json), "jsonb", &escapes[..], "\""),
        (Target::new("v", Type::Json), "jsonb", &tokens, ""),
        (plain_json.clone(), "json", &escapes, "\""),
        (plain_json, "json", &tokens, ""),
        (Target::new("v", Type::Numeric), "numeric", &numbers, ""),
        (short, "varchar(2)", &["a", "😀", " "], ""),
    ] {
        session.execute(&format!("DROP TABLE IF EXISTS source; CREATE TABLE source (id serial, v {sql_type})"));
        let column = |values: &[String]| {
            batch_of(&target.ty, text::parse(&Type::Text, values.iter().map(|v| Some(&**v))).unwrap())
        };
        let mut accepted = Vec::new();
        for _ in 0..300 {
            let value = format!("{quote}{}{quote}", pieces(&mut rng, alphabet, 3));
            let theirs = session.try_rows(&format!("INSERT INTO source (v) VALUES ('{value}')"));
            let ours = conform(&column(std::slice::from_ref(&value)), std::slice::from_ref(&target));
            assert_eq!(ours.is_ok(), theirs.is_ok(), "{value} as {sql_type}: {:?} and {theirs:?}", ours.map(drop));
            accepted.extend(theirs.map(|_| value));
        }
        assert!((10..295).contains(&accepted.len()), "the cases for {sql_type} fall on both sides");
        let found = stored(&session, &column(&accepted), target.clone(), sql_type);
        assert_same(&found, &session.rows("SELECT v FROM source ORDER BY id"), sql_type);
    }
}
