//! What each output must hold, in plain SQL, and how it differs from that.

use serde_json::Value;

use super::design::{BAD_NUMBER, Design, Feed, Missing, Output};
use crate::support::{Project, Session, read_exported};

/// Two queries that must give the same rows.
struct Comparison {
    /// Reads a table, or the relation `exported` with the rows of a folder.
    found: String,
    /// Reads the relation `counted`.
    expected: String,
}

/// A query of the source's rows that count, with the columns of `purged`.
pub fn counted(design: &Design) -> String {
    let is_good = format!("n is distinct from {BAD_NUMBER}");
    let mut conditions = vec![if design.has_bad_rows { &is_good } else { "true" }];
    conditions.extend(design.condition);
    let is_first = format!(
        "not exists (select from events earlier where (earlier.customer, earlier.n) = (events.customer, events.n)
                     and earlier.id < events.id and earlier.path <> '/oldest' and events.path <> '/oldest' and {})",
        design.condition.unwrap_or("true")
    );
    conditions.extend(design.dedupes.then_some(is_first.as_str()));
    if matches!(design.join, Some(Missing::Wait | Missing::Drop)) {
        conditions.push("(customer is null or customers.id is not null)");
    }
    if design.ignore.is_some() {
        conditions.push("not exists (select from rules where path ~ pattern)");
    }
    format!(
        "select events.id, at, org, path, n, customer, plan,
                (select price from prices where prices.org = events.org and valid_from <= at order by valid_from desc limit 1)
         from (select id, at, org, customer, path, n from events union all table shard_events) events
         left join lateral (
             select * from (table earlier_customers union all select id, null, plan from customers) versions
             where id = customer and through < events.id is not true order by through limit 1) customers on true
         where {}",
        conditions.join(" and ")
    )
}

/// A line for each row that an output lacks or should not have. It begins with the output's name.
pub fn differences(design: &Design, session: &Session, project: &Project) -> Vec<String> {
    let mut lines = Vec::new();
    let mut compare = |name: &str, exported: Vec<Value>, Comparison { found, expected }| {
        lines.extend(session.rows(&format!(
            "with counted as ({} union all table purged),
                  exported as (select * from jsonb_to_recordset($json${}$json$) as file (
                      id bigint, at timestamptz, org text, path text, n int, plan text,
                      day timestamptz, rows bigint, total bigint, _modified timestamptz, _deleted boolean)),
                  found as ({found}), expected as ({expected})
             select '{name} lacks ' || row::text from (table expected except all table found) row
             union all
             select '{name} should not have ' || row::text from (table found except all table expected) row",
            counted(design),
            Value::Array(exported),
        )));
    };
    for &output in &design.outputs {
        let name = output.name();
        let exported = if output.is_folder() { read_exported(&project.path("lake").join(&name)) } else { Vec::new() };
        compare(&name, exported, comparison(design, output));
        if output == Output::Fed {
            compare("hourly", Vec::new(), count_and_sum("metrics.hourly", "hour"));
        }
    }
    if design.chain.is_some() {
        compare("relay", Vec::new(), same_rows(design, "relay"));
        compare("chained", Vec::new(), count_and_sum("metrics.chained", "day"));
    }
    lines
}

fn comparison(design: &Design, output: Output) -> Comparison {
    match output {
        Output::Daily => {
            let key = design.daily_key.join(", ");
            Comparison {
                found: format!(
                    "select {key}, day, rows, total, \"least\", customers, high, share, paths, round(spread, 9), billed
                     from metrics.daily"
                ),
                expected: format!(
                    "select {key}, date_trunc('day', at) as day, count(*), sum(n), min(n), count(distinct customer),
                            count(*) filter (where n >= 20), count(*) filter (where n >= 20)::float8 / count(*),
                            count(distinct path), round(stddev(n), 9), sum(n * {})
                     from counted group by {key}, day",
                    if design.has_prices { "price" } else { "2" }
                ),
            }
        }
        Output::Totals => Comparison {
            found: "select org, path, rows, mean from metrics.totals".into(),
            expected: "select org, path, count(*), avg(n) from counted group by 1, 2".into(),
        },
        Output::Sums => Comparison {
            found: "select org, path, n from metrics.sums".into(),
            expected: "select org, path, sum(n) from counted group by 1, 2".into(),
        },
        Output::Mirror if design.flags_gone_rows => same_rows(design, "metrics.mirror where gone_at is null"),
        Output::Mirror => same_rows(design, "metrics.mirror"),
        Output::Copy => same_rows(design, "metrics.copy"),
        Output::Fed => count_and_sum("metrics.fed", "day"),
        Output::FolderDaily => count_and_sum(
            "(select org, day, sum(rows) as rows, sum(total) as total from exported group by 1, 2) t",
            "day",
        ),
        Output::FolderMirror => {
            let key = design.identity().join(", ");
            let versions = format!("select *, rank() over (partition by {key} order by _modified desc) from exported");
            same_rows(design, &format!("({versions}) t where rank = 1 and _deleted is not true"))
        }
        Output::FolderCopy => same_rows(design, "exported"),
        Output::Sessions => Comparison {
            found: "select org, customer, started_at, ended_at, events from metrics.sessions".into(),
            expected: "select org, customer, min(at), max(at), count(*) from (
                           select *, count(*) filter (where pause > '17 h') over (partition by org, customer order by at) as session
                           from (select *, at - lag(at) over (partition by org, customer order by at) as pause from counted) t
                       ) t group by org, customer, session"
                .into(),
        },
        Output::Deltas => Comparison {
            found: "select org, path, at, delta from metrics.deltas".into(),
            expected: format!(
                "select org, path, at, case when n >= lag(n) over w then n - lag(n) over w when n < lag(n) over w then n end
                 from counted where n is not null window w as (partition by org, path order by at, {})",
                // The rows of files have no identity.
                if design.feed == Feed::Files { "n" } else { "id" }
            ),
        },
    }
}

fn same_rows(design: &Design, from: &str) -> Comparison {
    let columns = design.row_columns().join(", ");
    Comparison { found: format!("select {columns} from {from}"), expected: format!("select {columns} from counted") }
}

fn count_and_sum(from: &str, grain: &str) -> Comparison {
    Comparison {
        found: format!("select org, {grain}, rows, total from {from}"),
        expected: format!("select org, date_trunc('{grain}', at), count(*), sum(n) from counted group by 1, 2"),
    }
}
