//! Rollups in whole pipelines: their figures against SQL, and the setups that `check` refuses.

mod buckets;
mod recipes;
mod refusals;
mod sketches;
mod types;

use crate::support::{Db, Project};

/// A project whose one pipeline, `p`, has these lines.
fn project(db: &Db, pipeline: &str) -> Project {
    Project::new(db, &format!("version = 1\nname = 'r'\n[pipelines.p]\n{pipeline}"))
}

/// The line of an output whose table has its name. `more` is further keys, each with its comma.
fn output(name: &str, more: &str, settings: &str) -> String {
    format!(
        "outputs.{name} = {{ table = '{name}', {more} steps = [{{ plugin = 'rollup', with = {{ {settings} }} }}] }}\n"
    )
}

#[track_caller]
fn assert_same(db: &Db, found: &str, expected: &str) {
    let sorted = |query: &str| db.rows(&format!("select q::text from ({query}) q order by 1"));
    assert_eq!(sorted(found), sorted(expected), "{found}");
    assert!(!sorted(expected).is_empty());
}

#[test]
fn functions_and_derived_columns_equal_sql_after_every_run_and_down_a_chain() {
    let db = Db::new();
    db.execute("create table ev (id serial primary key, at timestamptz, k text, n int, d numeric, f float8)");
    let fine = r#"by = ["bucket(at, '5m') as at", "upper(k) as k"], columns = { rate = "round(100.0 * bad / rows, 2)",
        rows = "count", bad = "count(*) filter (where n > 7)", each = "sum(d) / bad", halved = "each / 2",
        ratio = "sum(100 / n) filter (where n>-1 and n<>-0)", users = "count(distinct d)", sd = "stddev(d)", var = "var_pop(n)",
        sf = "stddev(f)", all = "bool_and(n > 0)", any = "bool_or(n = 9)", most = "top(n, 2)" }"#;
    let coarse = r#"by = ["day(at)"], columns = { rows = "sum(rows)", bad = "sum(bad)", rate = "bad::float8 / rows",
        users = "count(distinct users)", var = "variance(sd)", any = "bool_or(any)", most = "top(most, 1)" }"#;
    let source = "source = { table = 'ev', cursor = 'id', time = 'at' }\n";
    let outputs =
        output("fine", "", &fine.replace('\n', " ")) + &output("coarse", "from = 'fine',", &coarse.replace('\n', " "));
    let project = project(&db, &format!("{source}{outputs}"));
    db.execute("select setseed(0.1)");
    for rows in [3, 40, 400] {
        db.execute(&format!(
            "insert into ev (at, k, n, d, f)
             select timestamptz '2027-01-01 23:50Z' + random() * interval '20 min', (array['a', 'A', 'b'])[1 + g % 4],
                    nullif(floor(random() * 11), 10), round(random()::numeric * 9, g % 3), 1e6 + random()
             from generate_series(1, {rows}) g"
        ));
        project.millrace(&["run"]).success();
        assert_same(
            &db,
            r#"select at, k, rate, rows, bad, each, halved, ratio, users, sd, var, round(sf::numeric, 3), "all", "any", most[1] from fine"#,
            "select date_bin('5 min', at, '2001-01-01Z'), upper(k), round(100.0 * count(*) filter (where n > 7) / count(*), 2),
                    count(*), count(*) filter (where n > 7), sum(d) / nullif(count(*) filter (where n > 7), 0),
                    sum(d) / nullif(count(*) filter (where n > 7), 0) / 2, sum(100 / n) filter (where n <> 0),
                    count(distinct d), stddev(d), var_pop(n), round(stddev(f)::numeric, 3), bool_and(n > 0), bool_or(n = 9),
                    mode() within group (order by n)
             from ev group by 1, 2",
        );
        assert_same(
            &db,
            r#"select day, rows, rate, users, var, "any", most[1] from coarse"#,
            "select date_trunc('day', at), count(*), count(*) filter (where n > 7)::float8 / count(*), count(distinct d),
                    variance(d), bool_or(n = 9), mode() within group (order by n)
             from ev group by 1",
        );
    }
    project.millrace(&["verify"]).success();
}

#[test]
fn a_total_has_its_row_when_the_source_is_empty() {
    let db = Db::new();
    db.execute("create table ev (id int primary key); insert into ev values (1), (2)");
    let total =
        output("total", "", "columns = { n = 'count', sum = 'sum(id)', mean = 'sum / n', ids = 'distinct(id)' }");
    let project = project(&db, &format!("source = {{ table = 'ev', mode = 'full' }}\n{total}"));
    for change in ["select", "delete from ev", "insert into ev values (5)"] {
        db.execute(change);
        project.millrace(&["run"]).success();
        assert_same(
            &db,
            "select n, sum, mean, ids from total",
            "select count(*), sum(id), sum(id) / count(*), count(id) from ev",
        );
    }
}
