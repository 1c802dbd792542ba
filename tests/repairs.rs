//! The metrics follow the source, and history stays. Every figure is held against plain SQL.

mod as_of;
mod backfill;
mod dedupe;
mod history;
mod notice;
mod ordered;
mod parents;

use serde_json::Value;

use crate::support::{Db, Outcome, Project};

/// Two shops, with 12 sales each on every day from 1 to 10 January.
const SCHEMA: &str = "
    create table customers (id int primary key, plan text, note text);
    insert into customers values (0, 'free'), (1, 'paid'), (2, 'paid');
    create table sales (id bigserial primary key, at timestamptz not null, shop text, customer int, n int, note text,
                        changed timestamptz not null default now());
    insert into sales (at, shop, customer, n)
    select '2020-01-01Z'::timestamptz + i * interval '1 hour', 's' || i % 2, i % 3, i from generate_series(0, 239) i";

const BY_ID: &str = "table = 'sales'\ncursor = 'id'\ntime = 'at'";
const BY_CHANGE: &str = "table = 'sales'\nmode = 'updated'\ncursor = 'changed'\ntime = 'at'";
const DAILY: &str = "[pipelines.sales.outputs.daily]\ntable = 'daily'
    steps = [{ plugin = 'rollup', with.by = ['shop', 'day(at) as day'], with.columns = { total = 'sum(n)' } }]\n";
const TOTALS: &str = "[pipelines.sales.outputs.totals]\ntable = 'totals'
    steps = [{ plugin = 'rollup', with.by = ['shop'], with.columns = { total = 'sum(n)' } }]\n";
const MIRROR: &str =
    "[pipelines.sales.outputs.mirror]\ntable = 'mirror'\ncolumns = ['id', 'at', 'shop', 'n']\nkey = ['id']\n";

struct Sales {
    db: Db,
    project: Project,
}

impl Sales {
    fn new(source: &str, outputs: &str) -> Self {
        Self::in_db(Db::new(), source, outputs)
    }

    fn in_db(db: Db, source: &str, outputs: &str) -> Self {
        db.execute(SCHEMA);
        let sales = Self { project: Project::new(&db, ""), db };
        sales.define(source, outputs);
        sales
    }

    fn loaded(source: &str, outputs: &str) -> Self {
        let sales = Self::new(source, outputs);
        sales.run();
        sales
    }

    fn define(&self, source: &str, outputs: &str) -> &Self {
        let head = "version = 1\nname = 'p'\ntuning.writer_wait = '50ms'\n[pipelines.sales.source]";
        self.project.write("millrace.toml", format!("{head}\n{source}\n{outputs}"));
        self
    }

    #[track_caller]
    fn sql(&self, sql: &str) -> &Self {
        self.db.execute(sql);
        self
    }

    /// Deletes rows, and keeps them in `purged`.
    #[track_caller]
    fn purge(&self, condition: &str) -> &Self {
        self.sql(&format!(
            "create table if not exists purged (like sales);
             with gone as (delete from sales where {condition} returning *) insert into purged table gone;
             create or replace view ever as table sales union all table purged"
        ))
    }

    fn millrace(&self, line: &str) -> Outcome {
        self.project.millrace(&line.split(' ').collect::<Vec<_>>())
    }

    /// Gives the first pipeline's run.
    #[track_caller]
    fn run(&self) -> Value {
        self.millrace("run --json").success().json()["runs"][0].take()
    }

    #[track_caller]
    fn status(&self) -> Value {
        self.millrace("status sales --json").success().json()["pipelines"][0].take()
    }

    #[track_caller]
    fn assert_same(&self, found: &str, expected: &str) {
        let rows = |query| self.db.rows(&format!("select * from ({query}) q order by q::text"));
        assert!(!rows(expected).is_empty());
        assert_eq!(rows(found), rows(expected));
    }

    #[track_caller]
    fn assert_daily(&self, rows: &str) {
        let expected = format!("select shop, date_trunc('day', at, 'UTC'), sum(n) from {rows} group by 1, 2");
        self.assert_same("select shop, day, total from daily", &expected);
    }

    #[track_caller]
    fn assert_totals(&self, rows: &str) {
        self.assert_same("select shop, total from totals", &format!("select shop, sum(n) from {rows} group by 1"));
    }

    #[track_caller]
    fn assert_mirror(&self, rows: &str) {
        self.assert_same("select id, at, shop, n from mirror", &format!("select id, at, shop, n from {rows}"));
    }
}
