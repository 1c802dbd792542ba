//! Groups, time buckets and merging.

use millrace_model::{Batch, Grain};
use serde_json::json;

use super::{assert_flat_memory, batch, column, drain, lines, opening, pass, probes, run};
use crate::support::Db;

const GRAINS: [&str; 8] = ["second", "minute", "hour", "day", "week", "month", "quarter", "year"];

/// Each time is a group of its own.
fn events(ty: &str, times: &[impl AsRef<str>]) -> Batch {
    let keys: Vec<_> = (0..times.len()).map(|key| key.to_string()).collect();
    batch([column("key", "int32", &keys), column("at", ty, times)])
}

fn starts(output: &[Batch]) -> Vec<String> {
    lines(&output.iter().map(|batch| batch.select(["start"]).unwrap()).collect::<Vec<_>>())
}

#[test]
fn buckets_begin_where_postgresql_says() {
    let db = Db::new();
    db.execute(
        "CREATE TABLE times AS
         SELECT row_number() OVER () AS n, at FROM (
             SELECT timestamp '1599-12-25' + i * interval '9973 hours 7 minutes 1.5 seconds' FROM generate_series(0, 900) i
             UNION ALL SELECT year + shift
             FROM unnest('{0001-01-01,1900-01-01,1970-01-01,2000-01-01,2024-01-01,99999-01-01}'::timestamp[]) year,
                  unnest('{0,-0.000001 s,59 days,60 days,365 days}'::interval[]) shift
             UNION ALL VALUES ('infinity'::timestamp), ('-infinity'), (NULL)) AS t (at)",
    );
    let select = |value: &str| db.rows(&format!("SELECT coalesce(({value})::text, '~') FROM times ORDER BY n"));
    for (_, plugin) in probes("aggregator") {
        for (ty, grain) in ["timestamp", "date"].into_iter().flat_map(|ty| GRAINS.map(|grain| (ty, grain))) {
            let input = events(ty, &select(&format!("at::{ty}")));
            let expected = events(ty, &select(&format!("date_trunc('{grain}', at)::{ty}"))).select(["at"]).unwrap();
            let output = run(&plugin, json!({ "job": "count", "grain": grain }), &input).unwrap();
            assert_eq!(starts(&output), lines(&[expected]), "{grain} of {ty}");
        }
    }
}

#[test]
fn buckets_in_go_follow_a_zone() {
    let Some((_, plugin)) = probes("aggregator").find(|(language, _)| *language == "go") else { return };
    for (zone, grain, at, start) in [
        ("Asia/Kolkata", "hour", "2027-01-01 10:15+00", "2027-01-01 09:30+00"),
        ("Europe/Berlin", "hour", "2027-10-31 02:30+02", "2027-10-31 02:00+02"),
        ("Europe/Berlin", "hour", "2027-10-31 02:30+01", "2027-10-31 02:00+01"),
        ("Europe/Berlin", "day", "2027-10-31 23:30+01", "2027-10-31 00:00+02"),
        ("Europe/Berlin", "year", "2140-12-31 23:30+00", "2141-01-01 00:00+01"),
        // The clocks skipped this midnight, and repeated the next.
        ("America/Sao_Paulo", "day", "2018-11-04 12:00-02", "2018-11-04 01:00-02"),
        ("America/Havana", "day", "2018-11-04 12:00-05", "2018-11-04 00:00-04"),
    ] {
        let input = events("timestamptz", &[at]);
        let mut step = plugin.open(opening(json!({ "job": "count", "grain": grain, "zone": zone }), &input)).unwrap();
        let expected = lines(&[batch([column("start", "timestamptz", &[start])])]);
        assert_eq!(starts(&pass(&mut step, &input).unwrap()), expected, "{grain} of {at} in {zone}");
        assert_eq!(step.plan().time.as_ref().unwrap().zone, zone.parse().unwrap());
    }
}

#[test]
fn many_groups_are_kept_apart_and_a_flush_starts_again() {
    let mut keys: Vec<_> = (0..20_000).map(|key| format!("key {key}")).collect();
    keys.extend(["", "~"].map(String::from));
    let input = batch([column("key", "text", &keys), column("at", "date", &vec!["2027-01-01"; keys.len()])]);
    let counted = |rows| keys.iter().map(|key| format!("{key}|2027-01-01|{rows}|{{{rows}}}")).collect::<Vec<_>>();
    for (_, plugin) in probes("aggregator") {
        let mut step = plugin.open(opening(json!({ "job": "count" }), &input)).unwrap();
        step.push(&input).unwrap();
        assert!(drain(&mut step).unwrap().is_empty());
        let output = pass(&mut step, &input).unwrap();
        assert!(output.len() == 3 && lines(&output) == counted(2));
        assert!(lines(&pass(&mut step, &input).unwrap()) == counted(1));
    }
}

#[test]
fn merging_leaves_the_groups_alone() {
    let input = events("date", &["2027-01-01"]);
    let stored = batch([column("parts", "int64[]", &["{1,2}", "~", "{5}"])]);
    let fresh = batch([column("parts", "int64[]", &["{3}", "{4}"])]).take(vec![0, 1, 0]);
    for (_, plugin) in probes("aggregator") {
        let mut step = plugin.open(opening(json!({ "job": "count" }), &input)).unwrap();
        let plan = step.plan().clone();
        assert_eq!((plan.state_format.as_str(), plan.older_state_formats), ("parts-2", vec!["parts-1".to_owned()]));
        let time = plan.time.unwrap();
        assert_eq!((time.column.as_str(), time.grain, time.source.as_str()), ("start", Grain::Day, "at"));

        step.push(&input).unwrap();
        drain(&mut step).unwrap();
        assert_eq!(lines(&[step.merge(&stored, &fresh).unwrap()]), ["{1,2,3}", "{4}", "{5,3}"]);
        assert_eq!(lines(&pass(&mut step, &input).unwrap()), ["0|2027-01-01|2|{2}"]);
    }
}

#[test]
fn memory_stays_flat_over_thousands_of_flushes_and_merges() {
    let keys: Vec<_> = (0..50).map(|key| format!("{key:>500}")).collect();
    let input = batch([column("key", "text", &keys), column("at", "date", &["2027-01-01"; 50])]);
    for (_, plugin) in probes("aggregator") {
        let mut step = plugin.open(opening(json!({ "job": "count" }), &input)).unwrap();
        assert_flat_memory(&mut step, |step| {
            let partial = pass(step, &input).unwrap().remove(0);
            step.merge(&partial, &partial).unwrap();
        });
    }
}
