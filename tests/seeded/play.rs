//! Plays a history against the binary, and compares the outputs whenever they are promised to be right.

use std::thread;

use serde_json::Value;

use super::{
    design::{Design, Feed, Output},
    expected,
    history::{Command, Disturbance, Promise, Step, insert_statement},
};
use crate::support::{Child, Db, Outcome, Project, Session, wait_for};

/// The exit code at a fault point that kills.
const KILLED: i32 = 137;
/// The day within which a purge may end.
const HALF_DAY: &str = "2026-01-30";

/// Prints the seed and all that it did, if it is dropped by a panic.
pub struct Player {
    seed: u64,
    design: Design,
    db: Db,
    session: Session,
    /// With the second database, if there is one.
    shard: Option<Session>,
    inserts: u32,
    project: Project,
    transcript: Vec<String>,
    /// Whether the outputs were found right, and the source has not changed since.
    is_caught_up: bool,
    /// Whether there has been an edit since the last reset of everything.
    is_edited: bool,
    /// Whether counted rows or their parents have changed since then.
    is_changed: bool,
    /// Whether the next reset may go on from rows that a killed one has read.
    may_resume: bool,
    /// Whether a purge has left a part of a day.
    has_half_a_day: bool,
}

#[derive(PartialEq)]
enum End {
    Succeeded,
    Killed,
    Refused,
}

impl Player {
    pub fn new(seed: u64, db: &Db, shard: Option<&Db>, design: Design) -> Self {
        let mut player = Self {
            seed,
            design,
            db: db.clone(),
            session: db.session(),
            shard: shard.map(Db::session),
            inserts: 0,
            project: Project::new(db, ""),
            transcript: Vec::new(),
            is_caught_up: false,
            is_edited: false,
            is_changed: false,
            may_resume: false,
            has_half_a_day: false,
        };
        player.sql(&player.design.schema());
        player.session.execute(include_str!("schema.sql"));
        if let Some(shard) = shard {
            shard.execute(concat!(include_str!("schema.sql"), "alter sequence events_id_seq restart 1000"));
            player.project.env("SHARD_URL", shard.url());
        }
        player.transcript.push("sql: \\i tests/seeded/schema.sql".into());
        for statement in player.design.distribution() {
            player.transcript.push(format!("sql, first shard only: {statement}"));
            player.session.execute(statement);
        }
        player.write_project_file();
        player
    }

    pub fn play(mut self, steps: &[Step]) {
        for step in steps {
            match step {
                Step::Insert(rows) => self.insert(rows),
                Step::Sql(sql) => self.sql(sql),
                Step::Change(sql) => {
                    self.sql(sql);
                    self.is_changed = true;
                    if self.design.has_bad_rows {
                        self.millrace(&["set-aside", "events", "--replay"], None).success();
                    }
                }
                Step::Purge { ends_at_noon } => self.purge(*ends_at_noon),
                Step::Edit(design, promise) => self.edit(design, *promise),
                Step::Command(command, disturbance) => self.command(*command, disturbance.as_ref()),
                Step::Verify => drop(self.millrace(&["verify"], None).success()),
            }
        }
        assert!(self.is_caught_up, "the history ends with no comparison");
        let miscounted = "select count(*) from millrace.checkpoints c where unfinished_rows <>
                          (select count(*) from millrace.ledger where checkpoint_id = c.id and kind in ('waiting', 'replay'))";
        assert_eq!(self.session.value(miscounted), "0");
        let status = self.status();
        assert!(status["problem"].is_null(), "{status:#}");
        for name in stale_outputs(&status) {
            assert!(self.is_edited || self.may_be_stale(&format!("{name} {HALF_DAY}")), "{status:#}");
        }
    }

    fn insert(&mut self, rows: &str) {
        self.inserts += 1;
        // A new row looks like a changed one there, so sealed figures cannot take it.
        self.is_changed |=
            matches!(self.design.feed, Feed::Updated(_)) && self.session.value("select exists (table purged)") == "t";
        self.is_caught_up = false;
        let statement = insert_statement(rows);
        if self.design.feed == Feed::Files {
            let line = "concat(id, ',', at, ',', org, ',', customer, ',', '\"' || path || '\"', ',', n)";
            let lines = self.session.rows(&format!("{statement} returning {line}"));
            let name = format!("inbox/{}.csv", self.inserts);
            self.transcript.push(format!("{name}: {rows}"));
            self.project.write(&name, format!("id,at,org,customer,path,n\n{}\n", lines.join("\n")));
        } else if let Some(shard) = self.shard.as_ref().filter(|_| self.inserts.is_multiple_of(2)) {
            self.transcript.push(format!("sql, second shard only: {statement}"));
            shard.execute(&statement);
        } else {
            self.transcript.push(format!("sql, first shard only: {statement}"));
            self.session.execute(&statement);
        }
    }

    fn purge(&mut self, ends_at_noon: bool) {
        let old = if ends_at_noon { format!("at < '{HALF_DAY} 12:00Z'") } else { "at < day(2)".to_owned() };
        self.has_half_a_day = ends_at_noon;
        self.is_changed |= !self.design.feed.keeps_purged_rows();
        let keeps = self.design.feed.keeps_purged_rows();
        if keeps {
            self.plain_session().execute(&format!("insert into purged {} and {old}", expected::counted(&self.design)));
        }
        self.sql(&format!("delete from events where {old}"));
        self.is_caught_up = keeps;
    }

    fn edit(&mut self, design: &Design, promise: Promise) {
        self.design = design.clone();
        self.is_edited = true;
        self.write_project_file();
        let outcome = self.millrace(&["run"], None);
        if !outcome.status.success() && (promise != Promise::Right || self.is_refused_for_history(&outcome)) {
            assert!(matches!(outcome.status.code(), Some(1 | 2)), "{outcome}");
            outcome.says("--reset");
            return self.rebuild();
        }
        outcome.success();
        if promise == Promise::NeverSilentlyWrong {
            let differences = self.differences();
            assert!(differences.is_empty() || self.status()["stale"] == true, "not stale, but {differences:#?}");
            return self.rebuild();
        }
        self.compare();
    }

    fn command(&mut self, command: Command, disturbance: Option<&Disturbance>) {
        let end = self.attempt(command, disturbance);
        if end == End::Refused && !command.is_reset() {
            return self.accept_loss();
        }
        let is_whole = matches!(command, Command::Run | Command::Reset);
        let was_held_back = matches!(disturbance, Some(Disturbance::OpenTransaction { .. }));
        // A killed command may leave a folder between its old files and its new.
        if end == End::Killed && self.design.outputs.iter().any(|output| output.is_folder()) {
            self.is_caught_up = false;
        }
        if end == End::Succeeded && command == Command::Run && !was_held_back {
            wait_for("a check that was put off", || self.is_checked_or_runs());
        }
        if self.is_caught_up || end == End::Succeeded && is_whole && !was_held_back {
            self.compare();
        }
    }

    fn is_checked_or_runs(&mut self) -> bool {
        let is_put_off = !self.differences().is_empty()
            && self.project.millrace(&["status"]).stdout.contains("a later run checks them");
        !is_put_off || self.attempt(Command::Run, None) == End::Refused
    }

    fn rebuild(&mut self) {
        if self.attempt(Command::Reset, None) == End::Refused { self.accept_loss() } else { self.compare() }
    }

    fn accept_loss(&mut self) {
        self.millrace(&["run", "--reset", "--allow-loss"], None).success();
        self.session.execute("truncate purged");
        self.is_edited = false;
        self.is_changed = false;
        self.compare();
    }

    /// Fails if the command ends in a way that it has no reason to.
    fn attempt(&mut self, command: Command, disturbance: Option<&Disturbance>) -> End {
        let date = |day: u32| self.session.value(&format!("select day({day})::date"));
        let line = match command {
            Command::Run => "run".to_owned(),
            Command::RunTenant(org) => format!("run events --tenant {org}"),
            Command::Reset => "run --reset".to_owned(),
            Command::ResetKeepingHistory => "run --reset --keep-history".to_owned(),
            Command::ResetOutput(output) => format!("run events --reset --output {}", output.name()),
            Command::ResetTenant(org) => format!("run events --reset --tenant {org}"),
            Command::ResetDays { from, to } => format!("run events --reset --from {} --to {}", date(from), date(to)),
        };
        let outcome = self.millrace(&line.split(' ').collect::<Vec<_>>(), disturbance);
        // A reset is not tried again once it has committed.
        if outcome.status.code() == Some(KILLED) || outcome.stderr.contains("the next run delivers them") {
            self.may_resume |= command.is_reset();
            return End::Killed;
        }
        if self.is_refused_for_history(&outcome) || self.is_refused_for_scope(command, &outcome) {
            return End::Refused;
        }
        outcome.success();
        self.is_edited &= command != Command::Reset;
        self.is_changed &= command != Command::Reset || std::mem::take(&mut self.may_resume);
        End::Succeeded
    }

    fn is_refused_for_history(&self, outcome: &Outcome) -> bool {
        !outcome.status.success()
            && outcome.stderr.contains("--allow-loss")
            && self.session.value("select exists (table purged)") == "t"
    }

    fn is_refused_for_scope(&self, command: Command, outcome: &Outcome) -> bool {
        let design = &self.design;
        let relay = design.chain.map(|_| Output::Mirror);
        let mut outputs = design.outputs.iter().copied().chain(relay);
        let cuts_through_rows = match command {
            Command::ResetDays { .. } => !outputs.all(|output| design.has_time(output)),
            Command::ResetTenant(_) => !outputs.all(|output| design.has_tenant(output)),
            _ => false,
        };
        cuts_through_rows && !outcome.status.success() && outcome.stderr.contains("help: leave out the")
    }

    /// Whether a line of the differences is about figures that no run can repair.
    fn may_be_stale(&self, difference: &str) -> bool {
        let design = &self.design;
        let output = design.outputs.iter().find(|output| difference.split(' ').next() == Some(&output.name()));
        let is_sealed = output.is_some_and(|output| !design.has_time(*output))
            || self.has_half_a_day && difference.contains(HALF_DAY);
        self.is_changed
            && (design.feed == Feed::Files
                || output.is_some_and(|output| output.is_folder())
                || is_sealed && self.session.value("select exists (table purged)") == "t")
    }

    fn compare(&mut self) {
        let differences = self.differences();
        if !differences.is_empty() && differences.iter().all(|difference| self.may_be_stale(difference)) {
            let status = self.status();
            let stale = stale_outputs(&status);
            let mut own = differences.iter().filter(|line| !line.starts_with("chained "));
            let silent = own.find(|line| stale.iter().all(|name| line.split(' ').next() != Some(name)));
            assert!(silent.is_none(), "not stale, but {silent:?}");
            return self.rebuild();
        }
        assert!(
            differences.is_empty(),
            "{} rows differ: {:#?}\n{}",
            differences.len(),
            &differences[..differences.len().min(12)],
            self.project.millrace(&["status"]).stdout
        );
        self.transcript.push("the outputs are right".into());
        self.is_caught_up = true;
    }

    fn differences(&self) -> Vec<String> {
        if let Some(shard) = &self.shard {
            let rows = shard.value("select coalesce(json_agg(events), '[]') from events");
            self.session.execute(&format!(
                "delete from shard_events;
                 insert into shard_events select * from json_populate_recordset(null::shard_events, $json${rows}$json$)"
            ));
        }
        expected::differences(&self.design, &self.plain_session(), &self.project)
    }

    /// One in which any SQL can read the source, which on Citus takes local copies.
    fn plain_session(&self) -> Session {
        let session = self.db.session();
        for table in ["events", "customers", "prices", "rules"].into_iter().filter(|_| self.design.is_on_citus) {
            session.execute(&format!("create temp table {table} as table public.{table}"));
        }
        session
    }

    fn status(&mut self) -> Value {
        self.millrace(&["status", "events", "--json"], None).success().json()["pipelines"][0].take()
    }

    fn millrace(&mut self, arguments: &[&str], disturbance: Option<&Disturbance>) -> Outcome {
        let during = disturbance.map(|disturbance| format!(", with {disturbance:?}")).unwrap_or_default();
        self.transcript.push(format!("millrace {}{during}", arguments.join(" ")));
        let mut command = self.project.command(arguments);
        let outcome = match disturbance {
            None => Child::spawn(command).wait(),
            Some(Disturbance::Fault(fault)) => {
                command.env("MILLRACE_FAULTS", fault);
                Child::spawn(command).wait()
            }
            Some(Disturbance::Migration(migration)) => migration.repeat_during(&self.db, || Child::spawn(command)),
            Some(Disturbance::OpenTransaction { held, overtaking }) => {
                let writer = self.db.session();
                writer.execute(&format!("begin; {held}"));
                self.session.execute(overtaking);
                self.is_caught_up = false;
                command.env("WRITER_WAIT", "10ms");
                let outcome = Child::spawn(command).wait();
                writer.execute("commit");
                outcome
            }
        };
        let warnings = outcome.stderr.lines().filter_map(|line| line.split_once(" WARN "));
        self.transcript.extend(warnings.map(|(_, warning)| format!("    warning: {warning}")));
        let repairs = outcome.stdout.lines().filter(|line| line.starts_with("repaired"));
        self.transcript.extend(repairs.map(|repair| format!("    {repair}")));
        if !outcome.status.success() {
            let error = outcome.stderr.lines().find(|line| line.starts_with("error")).unwrap_or_default();
            self.transcript.push(format!("    {} {error}", outcome.status));
        }
        outcome
    }

    fn sql(&mut self, sql: &str) {
        self.transcript.push(format!("sql: {sql}"));
        self.is_caught_up = false;
        self.shard.iter().chain([&self.session]).for_each(|session| session.execute(sql));
    }

    fn write_project_file(&mut self) {
        let file = self.design.project_file();
        self.transcript.push(format!("millrace.toml:\n    {}", file.trim_end().replace('\n', "\n    ")));
        self.project.write("millrace.toml", file);
    }
}

fn stale_outputs(status: &Value) -> Vec<&str> {
    let is_stale = |checkpoint: &Value| !checkpoint["stale"].as_array().unwrap().is_empty();
    let outputs = status["outputs"].as_array().unwrap().iter();
    let stale = outputs.filter(|output| output["checkpoints"].as_array().unwrap().iter().any(is_stale));
    stale.map(|output| output["name"].as_str().unwrap()).collect()
}

impl Drop for Player {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- seed {} failed after these steps\n{}\n---", self.seed, self.transcript.join("\n"));
        }
    }
}
