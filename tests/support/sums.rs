//! A project that sums a table by key, where a row that is lost or doubled shows.

use super::{Db, Project};

/// Table `events`, and the pipeline `events` whose output `sums` adds it up in `metrics.sums`.
pub struct Sums {
    /// Where the metrics are, and unless a test says otherwise the source.
    pub db: Db,
    pub project: Project,
}

impl Sums {
    pub const TABLE: &str = "create table events (id bigserial primary key, at timestamptz not null default now(),
                                                  key int not null, n bigint not null);
                             create index on events (at)";

    /// `settings` are lines of the project file, in which `{}` stands for `pipelines.events`.
    pub fn new(db: Db, cursor: &str, settings: &[&str]) -> Self {
        db.execute(Self::TABLE);
        let settings = settings.join("\n").replace("{}", "pipelines.events");
        let file = format!(
            r#"
            version = 1
            name = "sums"
            {settings}
            pipelines.events.source.table = "events"
            pipelines.events.source.cursor = "{cursor}"
            pipelines.events.outputs.sums = {{ table = "metrics.sums", columns = ["key", "n"], key = ["key"], merge.n = "sum" }}
            "#
        );
        Self { project: Project::new(&db, &file), db }
    }

    /// The statement that adds so many rows.
    pub fn insert(rows: u32) -> String {
        format!("insert into events (key, n) select n % 7, n from generate_series(1, {rows}) n")
    }

    #[track_caller]
    pub fn add(&self, rows: u32) -> &Self {
        self.db.execute(&Self::insert(rows));
        self
    }

    #[track_caller]
    pub fn assert_exact(&self) {
        let expected = self.db.rows("select key, sum(n) from events group by key order by key");
        assert!(!expected.is_empty());
        assert_eq!(self.db.rows("table metrics.sums order by key"), expected);
    }
}
