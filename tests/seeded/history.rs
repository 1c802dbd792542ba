//! What happens to a seed's project. It draws only what Millrace promises to get right, or to refuse.

use rand::{RngExt, rngs::StdRng};

use super::{
    design::{CONDITIONS, Design, Feed, Missing, Output, Relation, Rules, one_of},
    migration::Migration,
};

/// A purge removes the days before this one, or all of them but half a day. `oldest` in `schema.sql` has rows for both.
const FIRST_KEPT_DAY: u32 = 2;

const TOUCH: &str = ", version = default, stamp = default";
/// Citus draws no value of a sequence for each row of an update.
const TOUCH_DISTRIBUTED: &str = ", version = next_version(), stamp = default";

#[derive(Debug)]
pub enum Step {
    /// Adds the rows of this query to the source. Shards alternate.
    Insert(String),
    /// A statement for each shard.
    Sql(String),
    /// Such a statement that changes rows which may have been counted, or their parents.
    Change(String),
    /// Deletes the oldest rows, which a run has counted.
    Purge {
        ends_at_noon: bool,
    },
    /// Replaces the project file, and runs it. Then it resets, if the edit calls for that.
    Edit(Design, Promise),
    Command(Command, Option<Disturbance>),
    Verify,
}

/// What holds for the first run after an edit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Promise {
    Right,
    RightOrRefused,
    /// The figures are right, or `status` calls them stale, or the run is refused.
    NeverSilentlyWrong,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Command {
    Run,
    RunTenant(&'static str),
    Reset,
    ResetKeepingHistory,
    ResetOutput(Output),
    ResetTenant(&'static str),
    ResetDays { from: u32, to: u32 },
}

impl Command {
    pub fn is_reset(self) -> bool {
        !matches!(self, Self::Run | Self::RunTenant(_))
    }
}

/// What goes on during a command.
#[derive(Debug)]
pub enum Disturbance {
    /// A value of `MILLRACE_FAULTS`.
    Fault(String),
    Migration(Migration),
    /// A transaction runs the first statement, another commits the second, and the first commits after the command.
    OpenTransaction {
        held: String,
        overtaking: String,
    },
}

pub fn draw(design: &Design, random: &mut StdRng) -> Vec<Step> {
    let mut draw = Draw {
        design: design.clone(),
        random,
        steps: Vec::new(),
        orgs: vec!["a", "b"],
        is_purged: false,
        has_earlier_parents: false,
    };
    draw.insert_oldest("a,b,null");
    draw.insert(30);
    // Not an open transaction, which a first run in mode `changes` would wait for.
    let disturbance = draw.fault_or_migration(Command::Run);
    let may_be_killed = matches!(disturbance, Some(Disturbance::Fault(_)));
    draw.steps.push(Step::Command(Command::Run, disturbance));
    if may_be_killed {
        draw.catch_up();
    }
    for _ in 0..3 {
        for _ in 0..draw.random.random_range(1..4) {
            draw.event();
        }
        draw.command();
    }
    draw.catch_up();
    if !draw.is_purged && draw.random.random_bool(0.2) {
        draw.steps.push(Step::Verify);
    }
    draw.steps
}

struct Draw<'a> {
    /// As the steps so far have left it.
    design: Design,
    random: &'a mut StdRng,
    steps: Vec<Step>,
    /// The tenants so far, beside null.
    orgs: Vec<&'static str>,
    is_purged: bool,
    has_earlier_parents: bool,
}

impl Draw<'_> {
    /// Something that users do to the source or the project.
    fn event(&mut self) {
        let has_table = self.design.feed != Feed::Files;
        let has_join = self.design.join.is_some();
        let some = format!("id % 7 = {} and path is distinct from '/oldest'", self.random.random_range(0..7));
        // Some applications leave the cursor as it is.
        let touch = if self.design.is_distributed { TOUCH_DISTRIBUTED } else { TOUCH };
        let touch = one_of(&["", touch], self.random);
        let update = |set: &str| format!("update events set {set}{touch} where {some}");
        let number = self.random.random_range(0..1000);
        let remembers_parents = self.design.remembers_parents() && self.design.daily_key.len() > 1;
        match self.random.random_range(0..27) {
            0..3 if has_table => self.change(update(&format!("n = (id + {number}) % 20"))),
            3 if has_table => self.change(update("path = '/health'")),
            4 if has_table => self.change(update(&format!("path = '/', customer = {}", 1 + number % 6))),
            5 if has_table => self.change(update(&format!("at = day({}), org = 'b'", 2 + number % 4))),
            6 | 7 if has_table => self.change(format!("delete from events where {some}")),
            8 | 9 if has_join => {
                self.change(format!(
                    "insert into customers values ({}, 'late') on conflict do nothing",
                    4 + number % 3
                ));
            }
            10 | 11 if has_join => {
                if self.design.keeps_parent_history {
                    self.remember_parent(1);
                }
                self.change(format!("update customers set plan = 'p{number}' where id = 1"));
            }
            19 if remembers_parents => {
                self.remember_parent(3);
                self.change("delete from customers where id = 3".into());
            }
            20 if has_table && !self.design.has_shards => {
                let rows = self.rows(3);
                self.change(format!(
                    "insert into events (id, version, stamp, at, org, customer, path, n)
                     select least(0, (select min(id) from events)) - row_number() over (), 0, day(0), * from ({rows}) r"
                ));
            }
            21 | 22 if self.design.has_prices => self.change(format!(
                "insert into prices values ('{}', day({FIRST_KEPT_DAY}) + {} * interval '15 h', {number})
                 on conflict (org, valid_from) do update set price = excluded.price",
                if number < 500 { "a" } else { "b" },
                number % 5
            )),
            12 | 13 if !self.is_purged && has_table && !self.design.dedupes => {
                self.catch_up();
                self.steps.push(Step::Purge { ends_at_noon: self.random.random_bool(0.3) });
                self.is_purged = true;
            }
            14 if has_table => {
                let add_column = format!("alter table events add if not exists c{number} float8 default random()");
                self.steps.push(Step::Sql(one_of(&[&add_column, "vacuum full events"], self.random).into()));
            }
            15 if !self.orgs.contains(&"c") => {
                self.orgs.push("c");
                self.insert_oldest("c");
            }
            16 | 17 => self.edit(),
            18 => {
                let long = "(select string_agg(md5(i::text), '') from generate_series(1, 100) i)";
                let rows = self.rows(3);
                self.steps.push(Step::Insert(format!("select at, org, customer, {long}, n from ({rows}) r")));
            }
            _ => self.insert(12),
        }
    }

    /// Each shard has its own oldest rows.
    fn insert_oldest(&mut self, orgs: &str) {
        let rows = format!("select * from oldest({}, '{{{orgs}}}')", self.first_day());
        self.steps.push(if self.design.has_shards { Step::Sql(insert_statement(&rows)) } else { Step::Insert(rows) });
    }

    fn change(&mut self, sql: String) {
        self.steps.push(Step::Change(sql));
    }

    /// Notes that the rows so far keep what a customer has now.
    fn remember_parent(&mut self, id: u32) {
        self.catch_up();
        self.has_earlier_parents = true;
        self.steps.push(Step::Sql(format!(
            "insert into earlier_customers select id, (select max(id) from events), plan from customers where id = {id}
             and not exists (select from earlier_customers where (id, through) = ({id}, (select max(id) from events)))"
        )));
    }

    fn edit(&mut self) {
        let mut design = self.design.clone();
        let output = one_of(&Output::ALL, self.random);
        let feed = one_of(&Feed::ALL, self.random);
        let can_switch = ![design.feed, feed].contains(&Feed::Files)
            && feed.can_read(design.relation)
            && (feed.can_have_shards() || !design.has_shards)
            && (feed != Feed::Changes || !design.is_distributed)
            && !design.flags_gone_rows
            && !design.keeps_parent_history
            && !design.dedupes
            && !self.has_earlier_parents;
        let promise = match self.random.random_range(0..10) {
            0..4 if can_switch && !self.is_purged => {
                design.feed = feed;
                Promise::RightOrRefused
            }
            4 | 5
                if !design.outputs.contains(&output)
                    && !self.is_purged
                    && (output.reads_n() || !design.has_bad_rows) =>
            {
                design.outputs.push(output);
                Promise::Right
            }
            6 if design.outputs.contains(&Output::Daily) && !design.keeps_parent_history => {
                design.daily_key.truncate(1);
                Promise::RightOrRefused
            }
            7 => {
                design.has_tenants = !design.has_tenants;
                Promise::RightOrRefused
            }
            8 => {
                design.join = design.join.map(|_| one_of(&Missing::ALL, self.random));
                design.ignore = design.ignore.xor(Some(Rules::Settings));
                Promise::NeverSilentlyWrong
            }
            _ => {
                design.condition = design.condition.xor(Some(one_of(&CONDITIONS, self.random)));
                Promise::NeverSilentlyWrong
            }
        };
        self.insert(12);
        self.design = design.clone();
        self.steps.push(Step::Edit(design, promise));
    }

    fn command(&mut self) {
        let org = one_of(&["a", "b"], self.random);
        let from = self.random.random_range(0..5);
        let can_reset_days = self.design.outputs.iter().all(|output| self.design.has_time(*output));
        let command = match self.random.random_range(0..16) {
            0 | 1 => Command::Reset,
            7 => Command::ResetKeepingHistory,
            8 => Command::ResetOutput(one_of(&self.design.outputs, self.random)),
            // Now and then also where it must be refused.
            2..5 if can_reset_days || from == 0 => {
                Command::ResetDays { from, to: self.random.random_range(from + 1..7) }
            }
            5 if self.design.has_tenants => Command::ResetTenant(org),
            6 if self.design.has_tenants => Command::RunTenant(org),
            _ => Command::Run,
        };
        let disturbance = match self.random.random_range(0..8) {
            0 | 1 if self.design.feed != Feed::Files => Some(self.open_transaction()),
            _ => self.fault_or_migration(command),
        };
        self.steps.push(Step::Command(command, disturbance));
    }

    fn open_transaction(&mut self) -> Disturbance {
        let late_commit = insert_statement(&self.rows(5));
        let held = one_of(&[&late_commit, &late_commit, "select pg_current_xact_id()"], self.random).to_owned();
        Disturbance::OpenTransaction { held, overtaking: insert_statement(&self.rows(5)) }
    }

    fn fault_or_migration(&mut self, command: Command) -> Option<Disturbance> {
        match self.random.random_range(0..10) {
            0..4 => Some(self.fault(command)),
            4..6 => self.migration().map(Disturbance::Migration),
            _ => None,
        }
    }

    fn fault(&mut self, command: Command) -> Disturbance {
        let design = &self.design;
        let mut points = vec!["source.batch", "sink.before_commit", "sink.after_commit"];
        if command.is_reset() {
            points.extend(["rebuild.caught_up", "rebuild.fenced", "rebuild.before_commit", "rebuild.after_commit"]);
        }
        match design.feed {
            Feed::Append(_) | Feed::Updated(_) => {
                points.extend([
                    "repair.scanned",
                    "rebuild.before_commit",
                    "rebuild.before_commit",
                    "rebuild.after_commit",
                ]);
            }
            Feed::Full => points.push("rebuild.before_commit"),
            Feed::Changes => points.extend(["changes.read", "changes.before_advance", "rebuild.before_commit"]),
            Feed::Files => {
                points.extend(["inbox.before_commit", "inbox.landed", "inbox.loaded", "inbox.closed", "inbox.moved"]);
            }
        }
        if design.outputs.iter().any(|output| output.is_folder()) {
            points.extend(["export.staged", "export.published", "export.delivered"]);
        }
        if design.outputs.iter().any(|output| output.is_ordered()) {
            points.extend(["ordered.before_commit"; 2]);
        }
        let point = one_of(&points, self.random);
        let action = one_of(&["kill", "kill", "kill", "lose"], self.random);
        let passing = if point.starts_with("re") { 1 } else { one_of(&[1, 1, 2, 3], self.random) };
        Disturbance::Fault(format!("{point}={action}@{passing}"))
    }

    /// Of any table that the pipeline reads.
    fn migration(&mut self) -> Option<Migration> {
        let design = &self.design;
        let mut tables = if design.feed == Feed::Files { Vec::new() } else { vec!["events", "events"] };
        tables.extend((design.relation == Relation::Partitioned).then_some("late"));
        tables.extend(design.join.map(|_| "customers"));
        tables.extend((design.ignore == Some(Rules::Lookup)).then_some("rules"));
        // Its statements are for plain tables.
        if tables.is_empty() || design.is_on_citus {
            return None;
        }
        let table = one_of(&tables, self.random);
        Some(match self.random.random_range(0..5) {
            0 | 1 if table != "late" => Migration::rewrite(table),
            2 => Migration::update_unread_column(table),
            _ => Migration::reload(table),
        })
    }

    fn catch_up(&mut self) {
        if !matches!(self.steps.last(), Some(Step::Command(Command::Run, None))) {
            self.steps.push(Step::Command(Command::Run, None));
        }
    }

    fn insert(&mut self, count: u32) {
        let rows = self.rows(count);
        self.steps.push(Step::Insert(rows));
    }

    fn rows(&mut self, count: u32) -> String {
        let salt = self.random.random_range(0..1_000_000);
        format!("select * from drawn({salt}, {count}, {}, '{{{},null}}')", self.first_day(), self.orgs.join(","))
    }

    /// The first day that still gets rows.
    fn first_day(&self) -> u32 {
        if self.is_purged { FIRST_KEPT_DAY } else { 0 }
    }
}

pub fn insert_statement(rows: &str) -> String {
    format!("insert into events (at, org, customer, path, n) {rows}")
}
