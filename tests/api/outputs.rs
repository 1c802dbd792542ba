//! An output's rows and series, against plain SQL over the source.

use serde_json::{Value, json};

use super::{Site, each};
use crate::support::wait_for;

const TOML: &str = r#"
version = 1
name = "api"

[pipelines.events]
source = { table = "events", cursor = "id", time = "at" }
outputs.copy = { table = "metrics.copy", key = ["id"] }

[[pipelines.events.outputs.hourly.steps]]
plugin = "rollup"
with.by = ["kind", "hour(at)"]
with.zone = "Asia/Kolkata"
with.columns = { events = "count", total = "sum(n)", least = "min(n)", most = "max(n)", mean = "total::float8 / events" }

[[pipelines.events.outputs.weekly.steps]]
plugin = "rollup"
with = { by = ["week(at)"], columns.events = "count" }

[pipelines.events.outputs.hourly]
table = "metrics.hourly"

[pipelines.events.outputs.weekly]
table = "metrics.weekly"
"#;

/// Three kinds over 40 days, with several events of each in every hour.
fn site() -> Site {
    let site = Site::with(TOML);
    site.db.execute(
        "INSERT INTO events (kind, n, at)
         SELECT i % 3, i * 7919 % 101, '2020-01-01Z'::timestamptz + i * interval '7 minutes' FROM generate_series(1, 8229) i",
    );
    site.run();
    site
}

/// Each point as `key|time|value`.
#[track_caller]
fn points(site: &Site, output: &str, query: &str) -> Vec<String> {
    let chart = site.api.get(&format!("pipelines/events/outputs/{output}/series?{query}")).expect(200);
    let text = |value: &Value| value.as_str().unwrap_or("NULL").to_owned();
    let mut points = Vec::new();
    for series in chart["series"].as_array().unwrap() {
        let own = series["points"].as_array().unwrap().iter();
        points.extend(own.map(|it| [&series["key"], &it["time"], &it["value"]].map(text).join("|")));
    }
    points.sort();
    points
}

fn by_sql(site: &Site, key: &str, grain: &str, value: &str, condition: &str) -> Vec<String> {
    let mut rows = site.db.rows(&format!(
        r#"SELECT {key}::text, to_char(date_trunc('{grain}', at, 'Asia/Kolkata') AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS"Z"'), {value}
           FROM events WHERE {condition} GROUP BY 1, 2"#
    ));
    rows.sort();
    rows
}

#[test]
fn a_series_equals_sql_however_its_rows_are_combined() {
    let site = site();
    for (column, value) in [("events", "count(*)"), ("total", "sum(n)"), ("least", "min(n)"), ("most", "max(n)")] {
        // 960 hours are too many, so they become days, in the zone of the buckets.
        assert_eq!(points(&site, "hourly", &format!("column={column}")), by_sql(&site, "null", "day", value, "true"));
        let by_week = points(&site, "hourly", &format!("column={column}&grain=week&split=kind"));
        assert_eq!(by_week, by_sql(&site, "kind", "week", value, "true"));
    }

    // A range never cuts through a point.
    let cut = points(&site, "hourly", "column=total&grain=day&from=2020-01-02T12:00&to=2020-01-04T12:00");
    let whole = "at >= '2020-01-03 00:00+05:30' AND at < '2020-01-05 00:00+05:30'";
    assert_eq!(cut, by_sql(&site, "null", "day", "sum(n)", whole));

    let filtered = r#"column=total&grain=day&filter=[{"column":"hour","op":"ge","value":"2020-02-01"}]"#;
    assert_eq!(
        points(&site, "hourly", filtered),
        by_sql(&site, "null", "day", "sum(n)", "at >= '2020-02-01 00:00+05:30'")
    );

    let rows = points(&site, "copy", "column=n&aggregate=max&grain=year");
    assert_eq!(rows, ["NULL|2020-01-01T00:00:00Z|100"]);
    assert_eq!(points(&site, "copy", "grain=year"), ["NULL|2020-01-01T00:00:00Z|8229"]);
    let many = site.api.get("pipelines/events/outputs/copy/series?split=n&grain=year").expect(200);
    assert_eq!(many["omitted_series"], 91);
}

#[test]
fn a_series_is_refused_where_it_would_be_wrong() {
    let site = site();
    let series = |query: &str| site.api.get(&format!("pipelines/events/outputs/{query}"));
    series("hourly/series?column=mean").problem(409, "split or filter by `kind`");
    series("hourly/series?column=mean&split=kind&grain=day").problem(409, "keep the stored times");
    series("hourly/series?column=most&aggregate=sum").problem(409, "would be a wrong figure");
    series("hourly/series?column=hour").problem(409, "not a column of numbers");
    series("weekly/series?column=events&grain=month").problem(409, "does not hold the buckets");
    series("hourly/series?column=totl").problem(404, "the closest name is `total`");

    let mean = "sum(n)::float8 / count(*)";
    assert_eq!(points(&site, "hourly", "column=mean&split=kind"), by_sql(&site, "kind", "hour", mean, "true"));
    let filtered = points(&site, "hourly", r#"column=mean&filter=[{"column":"kind","value":"2"}]"#);
    assert_eq!(filtered, by_sql(&site, "null", "hour", mean, "kind = 2"));
}

#[test]
fn rows_are_counted_filtered_and_sorted() {
    let site = site();
    let rows = |query: &str| site.api.get(&format!("pipelines/events/outputs/copy/rows?{query}"));
    let filter = json!([{ "column": "n", "op": "gt", "value": "9" }, { "column": "kind", "op": "ne", "value": "1" }]);
    let page = rows(&format!("filter={filter}&sort=n&descending=true&count=true&limit=3&cursor=60")).expect(200);
    let ids: Vec<_> = page["items"].as_array().unwrap().iter().map(|row| row[0].as_str().unwrap()).collect();
    let matching = "FROM events WHERE n > 9 AND kind <> 1";
    assert_eq!(ids, site.db.rows(&format!("SELECT id {matching} ORDER BY n DESC, id OFFSET 60 LIMIT 3")));
    assert_eq!(page["total"].to_string(), site.db.value(&format!("SELECT count(*) {matching}")));

    let quoted = json!([{ "column": "at", "op": "contains", "value": "' or true --" }]);
    assert_eq!(rows(&format!("filter={quoted}&count=true")).expect(200)["total"], 0);
    rows(r#"filter=[{"column":"n","value":"many"}]"#).problem(422, "many");
    rows("filter=n").problem(400, "write `filter` as in");
    rows("sort=nothing").problem(404, "has no column `nothing`");
}

#[test]
fn a_reset_counts_the_rows_that_it_changed_and_repairs_are_listed() {
    let site = site();
    site.db.execute("UPDATE metrics.copy SET n = -1 WHERE id = 1; INSERT INTO metrics.copy (id) VALUES (-1), (-2)");
    let reset = site.api.post("pipelines/events/runs?reset=true&wait=true").expect(200);
    assert_eq!(each(&reset["outputs"], "rows_written"), json!([1, 0, 0]));
    assert_eq!(each(&reset["outputs"], "rows_removed"), json!([2, 0, 0]));

    site.db.execute("UPDATE events SET n = 1000 WHERE id = 5");
    let repairs = || site.api.get("pipelines/events/repairs").expect(200)["items"].take();
    wait_for("the repair", || {
        site.run();
        repairs() != json!([])
    });
    assert_eq!(each(&repairs(), "changed"), json!([1, 1]));
}
