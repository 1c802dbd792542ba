//! `check` refuses the setups whose figures could not be right, and takes their neighbours that can.

use super::*;

const SOURCE: &str = "source = { table = 'ev', cursor = 'id', time = 'at' }\n";

fn table() -> Db {
    let db = Db::new();
    db.execute(
        "create table ev (id serial primary key, at timestamptz not null, tz text, cost numeric, cents numeric(8, 2))",
    );
    db
}

#[track_caller]
fn check(db: &Db, pipeline: &str, refusal: Option<&str>) {
    let checked = project(db, pipeline).millrace(&["check"]);
    match refusal {
        Some(refusal) => checked.failure(2).says(refusal),
        None => checked.success(),
    };
}

#[test]
fn a_chain_of_buckets_must_nest() {
    let db = table();
    for (fine, fine_zone, coarse, coarse_zone, nests) in [
        ("week(at)", "UTC", "month(t)", "UTC", false),
        ("bucket(at, '7m')", "UTC", "hour(t)", "UTC", false),
        ("day(at)", "UTC", "hour(t)", "UTC", false),
        ("hour(at)", "UTC", "day(t)", "Asia/Kolkata", false),
        ("hour(at)", "UTC", "day(t, tz)", "UTC", false),
        ("day(at)", "Europe/Berlin", "month(t)", "UTC", false),
        ("day(at)", "Europe/Berlin", "t::date", "Asia/Tokyo", false),
        ("hour(at)", "UTC", "day(t)", "Europe/Berlin", true),
        ("bucket(at, '15m')", "UTC", "day(t, tz)", "UTC", true),
        ("day(at, tz)", "UTC", "month(t)", "UTC", true),
    ] {
        let fine = output("fine", "", &format!("by = [\"{fine} as t\", 'tz'], zone = '{fine_zone}'"));
        let coarse = output("coarse", "from = 'fine',", &format!("by = ['{coarse} as t'], zone = '{coarse_zone}'"));
        check(
            &db,
            &format!("source = {{ table = 'ev', cursor = 'id' }}\n{fine}{coarse}"),
            (!nests).then_some("would cut through"),
        );
    }
}

#[test]
fn a_declared_time_must_be_what_its_column_has() {
    let db = table();
    let hourly = |more: &str| format!("{SOURCE}{}", output("o", more, "by = ['hour(at) as t']"));
    check(&db, &hourly("time = 't', grain = 'minute',"), Some("holds a time for each hour, not each minute"));
    check(&db, &hourly("time = 't', grain = 'hour',"), None);
    for (computed, key, refusal) in [
        ("date_trunc('day', at)", "c as t", Some("holds a time for each day, not each hour")),
        ("date_trunc('day', at)", "hour(c) as t", Some("is not a bucket")),
        ("at + interval '3 hours'", "c as t", Some("is not a bucket")),
        ("at at time zone tz", "c as t", Some("is not a bucket")),
        ("at", "at + interval '1 day' as t", Some("is not a bucket")),
        ("date_trunc('hour', ev.at)", "c as t", None),
    ] {
        let source = format!("source = {{ table = 'ev', cursor = 'id', time = 'at', computed.c = \"{computed}\" }}\n");
        check(&db, &(source + &output("o", "time = 't', grain = 'hour',", &format!("by = [\"{key}\"]"))), refusal);
    }
}

#[test]
fn a_sum_must_not_be_rounded_by_its_column() {
    let db = table();
    db.execute("create table bills (tz text, total numeric(12, 2))");
    for (sum, is_rounded) in [
        ("sum(cost)", true),
        ("sum(cents * 1.5)", true),
        ("sum(cents)", false),
        ("sum(cents * id)", false),
        ("sum(round(cost, 2))", false),
    ] {
        let bills = output("bills", "", &format!("by = ['tz'], columns.total = '{sum}'"));
        check(&db, &format!("{SOURCE}{bills}"), is_rounded.then_some("would round the sum `total`"));
    }
}

#[test]
fn a_rollup_is_not_fed_by_a_table_that_combines_rows() {
    let db = table();
    let count = output("n", "from = 'once',", "columns.n = 'count'");
    let keyed = |key: &str| format!("{SOURCE}outputs.once = {{ table = 'once', key = ['{key}'] }}\n{count}");
    check(&db, &keyed("tz"), Some("whose table keeps one for each key"));
    check(&db, &keyed("id"), None);
}
