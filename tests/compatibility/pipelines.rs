//! What a release stored for each mode, for collectors' files, exports and shards. `keep-pipelines` makes it.

use std::{fs, path::Path, process::Command};

use serde_json::Value;

use super::{read, releases};
use crate::support::{Child, Db, Project, Server, read_exported};

const DAILY: &str = "select team, day, n, total from";
const BY_DAY: &str = "select team, date_trunc('day', at), count(*), sum(ms) from";
const COUNTED_REQUESTS: &str = "requests join customers on customers.id = customer_id where path <> '/health'";

/// The pipelines that had finished their last run.
const FINISHED: [&str; 8] =
    ["appended", "overwritten", "refreshed", "chained", "full", "captured", "sharded", "collected"];

#[test]
fn every_kind_of_pipeline_goes_on_from_what_a_release_stored() {
    for release in releases() {
        let kept = Kept::restore(&release.join("pipelines"));
        kept.assert_right(&FINISHED);
        kept.assert_clean_but_for(Unclean { interrupted: &["resetting"], stale: &[] });
        assert_eq!(kept.set_aside().matches("40000").count(), 2);

        // Nothing is read again, or counted twice. The killed run's files are published.
        let report = kept.millrace("run");
        for pipeline in ["overwritten", "refreshed", "captured", "sharded", "collected", "resetting"] {
            assert_eq!(rows_read(&report, pipeline), 0, "{pipeline}: {report:#}");
        }
        kept.assert_right(&FINISHED);
        kept.assert_right(&["exported"]);

        assert_eq!(kept.db.value("select (select sum(ms) from clicks) - sum(total) from metrics.clicks"), "2000");
        let read_by_reset = rows_read(&kept.millrace("run resetting --reset"), "resetting");
        assert!((1..48).contains(&read_by_reset), "the reset read {read_by_reset} of 48 rows, so it did not go on");
        kept.assert_right(&["resetting"]);

        kept.change_every_source();
        let report = kept.millrace("run");
        assert_eq!(rows_read(&report, "resetting"), 24);
        kept.assert_right(&FINISHED);
        kept.assert_right(&["exported", "resetting"]);
        // An export cannot take in the row that came late.
        kept.assert_clean_but_for(Unclean { interrupted: &[], stale: &["exported"] });
        kept.millrace("verify --skip exported");

        kept.db.execute("alter table small alter ms type integer");
        kept.project.millrace(&["set-aside", "appended", "--replay"]).success();
        kept.millrace("run appended");
        assert_eq!(kept.db.value("select count(*) from small where ms = 40000"), "3");

        // The watch still knows the rows that it had.
        kept.db.execute("update customers set plan = 'paid' where id = 0");
        kept.db.execute(include_str!("pipelines/rows.sql"));
        kept.millrace("run appended");
        assert_eq!(kept.millrace("status appended")["pipelines"][0]["stale"], true);
    }
}

/// Names of pipelines.
struct Unclean<'a> {
    /// Their reset has not finished.
    interrupted: &'a [&'a str],
    stale: &'a [&'a str],
}

struct Kept {
    db: Db,
    shard: Db,
    project: Project,
    /// Of its own, since creating a slot waits for all of a server's writers.
    _server: Server,
}

impl Kept {
    fn restore(folder: &Path) -> Self {
        let server = Server::start(&[]);
        let db = server.db();
        let shard = server.db();
        db.execute(&read(folder, "database.sql"));
        shard.execute(&read(folder, "shard.sql"));
        db.execute(&format!("set kept.shard = '{}'; {}", shard.name(), include_str!("pipelines/reattach.sql")));

        let project = Project::new(&db, "");
        project.env("SHARD_URL", shard.url());
        let mut copy = Command::new("cp");
        copy.arg("-R").arg(folder.join(".")).arg(project.dir());
        Child::spawn(copy).wait().success();
        Self { db, shard, project, _server: server }
    }

    #[track_caller]
    fn millrace(&self, words: &str) -> Value {
        self.project.millrace(&words.split(' ').chain(["--json"]).collect::<Vec<_>>()).success().json()
    }

    fn set_aside(&self) -> String {
        self.project.millrace(&["set-aside", "appended"]).success().stdout
    }

    fn change_every_source(&self) {
        self.db.execute(include_str!("pipelines/rows.sql"));
        self.shard.execute(include_str!("pipelines/shard-rows.sql"));
        // The parent that rows wait for, and a row that commits late inside the window.
        self.db.execute("insert into customers values (3, 'paid')");
        self.db.execute("insert into requests values (45, '2024-05-01 00:00Z', 'a', 1, '/', 5)");
        // A visit that the release counted moves to the other shard.
        let moved =
            self.db.value("delete from visits where id = 2 returning format('%L, %L, %L, %s', visit, at, team, ms)");
        self.shard.execute(&format!("insert into visits (visit, at, team, ms) values ({moved})"));
        // The open interval gets its other file, and a closed one gets a file again.
        self.project.write("inbox/south_20240502.csv", "at,team,ms\n2024-05-02T11:00:00Z,b,40\n");
        self.db.execute(
            "insert into calls values ('2024-05-01 10:00Z', 'a', 30), ('2024-05-02 10:00Z', 'b', 1), ('2024-05-02 11:00Z', 'b', 40)",
        );
        fs::copy(self.project.path("inbox/done/north_20240501.csv"), self.project.path("inbox/north_20240501.csv"))
            .unwrap();
    }

    #[track_caller]
    fn assert_clean_but_for(&self, Unclean { interrupted, stale }: Unclean) {
        let status = self.millrace("status");
        let pipelines = status["pipelines"].as_array().unwrap();
        assert_eq!(pipelines.len(), FINISHED.len() + 2);
        for pipeline in pipelines {
            let slots_work = pipeline["slots"].as_array().unwrap().iter().all(|slot| slot["problem"].is_null());
            assert!(pipeline["problem"].is_null() && slots_work, "{pipeline:#}");
            let name = pipeline["name"].as_str().unwrap();
            assert_eq!(pipeline["stale"], stale.contains(&name), "{pipeline:#}");
            assert_eq!(!pipeline["reset"].is_null(), interrupted.contains(&name), "{pipeline:#}");
        }
    }

    #[track_caller]
    fn assert_right(&self, pipelines: &[&str]) {
        for pipeline in pipelines {
            for (found, expected) in self.comparisons(pipeline) {
                let sorted = |query: &str| self.db.rows(&format!("select row::text from ({query}) row order by 1"));
                assert_eq!(sorted(&found), sorted(&expected), "pipeline `{pipeline}`, against: {expected:.200}");
            }
        }
    }

    /// For each output a query of what it holds, and one of what it should.
    fn comparisons(&self, pipeline: &str) -> Vec<(String, String)> {
        let daily =
            |table: &str, source: &str| (format!("{DAILY} {table}"), format!("{BY_DAY} {source} group by 1, 2"));
        let same = |columns: &str, found: &str, source: &str| {
            (format!("select {columns} from {found}"), format!("select {columns} from {source}"))
        };
        match pipeline {
            "appended" => vec![
                (
                    "select team, plan, hour, n, total, durations from metrics.hourly".into(),
                    format!(
                        "select team, plan, date_trunc('hour', at), count(*), sum(ms), count(distinct ms)
                         from {COUNTED_REQUESTS} group by 1, 2, 3"
                    ),
                ),
                ("table small".into(), format!("select requests.id, ms, team from {COUNTED_REQUESTS} and ms < 40000")),
            ],
            // With no window, it is not promised the late row.
            "exported" => {
                vec![same("id, at, ms", &(self.exported("requests") + " where id <> 45"), "requests where id <> 45")]
            }
            "resetting" => vec![daily("metrics.clicks", "clicks"), same("id, ms", &self.exported("clicks"), "clicks")],
            "overwritten" => vec![same("id, team, ms", "metrics.overwritten", "orders where ms % 5 <> 0")],
            "refreshed" => vec![daily("metrics.refreshed", "orders")],
            "chained" => vec![("table metrics.chained".into(), "select team, sum(ms) from orders group by 1".into())],
            "full" => flagged("metrics.tickets"),
            "captured" => {
                // A deleted row has no stamp, and never comes back.
                let latest =
                    format!("select distinct on (id) * from {} order by id, stamp desc", self.exported("tickets"));
                let versions = same("id, at, ms", &format!("({latest}) t where not _deleted"), "tickets");
                [flagged("metrics.captured"), vec![daily("metrics.captured_daily", "tickets"), versions]].concat()
            }
            "sharded" => {
                let second = records(&self.shard.value("select json_agg(visits) from visits"));
                let both = format!("(select at, team, ms from visits union all select at, team, ms from {second}) t");
                vec![daily("metrics.visits", &both)]
            }
            "collected" => vec![daily("metrics.calls", "calls")],
            _ => unreachable!("there is no pipeline `{pipeline}`"),
        }
    }

    fn exported(&self, folder: &str) -> String {
        records(&Value::Array(read_exported(&self.project.path("lake").join(folder))).to_string())
    }
}

/// A mirror of `tickets` has every id that was drawn, and flags those that have gone.
fn flagged(table: &str) -> Vec<(String, String)> {
    vec![
        (format!("select id, stamp, at, team, ms from {table} where gone_at is null"), "table tickets".into()),
        (format!("select id from {table}"), "select generate_series(1, max(id)) from tickets".into()),
    ]
}

/// A JSON array of rows, as SQL that follows `from`.
fn records(json: &str) -> String {
    format!(
        "json_to_recordset($json${json}$json$)
         as records (id bigint, stamp timestamptz, at timestamptz, team text, ms integer, _deleted boolean)"
    )
}

/// The most that one output of a pipeline read, in the runs of a report.
fn rows_read(report: &Value, pipeline: &str) -> u64 {
    let runs = report["runs"].as_array().unwrap().iter().filter(|run| run["pipeline"] == pipeline);
    let outputs = runs.flat_map(|run| run["outputs"].as_array().unwrap());
    outputs.map(|output| output["rows_read"].as_u64().unwrap()).max().unwrap_or(0)
}
