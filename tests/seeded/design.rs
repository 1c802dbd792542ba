//! What a seed's project is, and its project file and tables.

use rand::{RngExt, rngs::StdRng, seq::IndexedRandom};

/// A pipeline `events`, and perhaps a pipeline `chained` that reads a table of it.
#[derive(Clone, Debug)]
pub struct Design {
    pub feed: Feed,
    pub relation: Relation,
    pub has_tenants: bool,
    /// Whether a second database has rows too.
    pub has_shards: bool,
    /// Whether a `computed` column fails for some rows, which are then set aside.
    pub has_bad_rows: bool,
    /// It applies in mode `append`.
    has_window: bool,
    /// What a join of `customers` does without a parent.
    pub join: Option<Missing>,
    /// Whether that join has `history`.
    pub keeps_parent_history: bool,
    /// Whether `prices` are joined as of each row's time.
    pub has_prices: bool,
    /// The source's `where`.
    pub condition: Option<&'static str>,
    pub ignore: Option<Rules>,
    pub outputs: Vec<Output>,
    /// The columns that [`Output::Daily`] groups by, beside the day.
    pub daily_key: Vec<&'static str>,
    /// Whether [`Output::Mirror`] has a `gone` column.
    pub flags_gone_rows: bool,
    /// The feed of pipeline `chained`.
    pub chain: Option<Feed>,
    has_replica_identity_full: bool,
    commit_rows: u32,
    batch_rows: u32,
    workers: u32,
    /// Whether only the first row of each customer and number counts.
    pub dedupes: bool,
    /// Whether the parents are reference tables of Citus, and the outputs are distributed where they can be.
    pub is_on_citus: bool,
    /// Whether `events` is distributed too.
    pub is_distributed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Feed {
    Append(Cursor),
    Updated(Cursor),
    Full,
    Changes,
    Files,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cursor {
    Sequence,
    Clock,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Relation {
    Table,
    Partitioned,
    View,
    Query,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Missing {
    Wait,
    Null,
    Drop,
}

/// Where `ignore-rules` has its rules from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rules {
    Settings,
    Lookup,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Output {
    /// A rollup by day.
    Daily,
    /// A rollup with no time.
    Totals,
    /// Merge rules with no aggregator.
    Sums,
    /// The rows, keyed by their identity.
    Mirror,
    /// The rows, with no key.
    Copy,
    /// A rollup by day `from` one by hour.
    Fed,
    FolderDaily,
    FolderMirror,
    FolderCopy,
    Sessions,
    Deltas,
}

impl Feed {
    pub const ALL: [Self; 7] = [
        Self::Append(Cursor::Sequence),
        Self::Append(Cursor::Clock),
        Self::Updated(Cursor::Sequence),
        Self::Updated(Cursor::Clock),
        Self::Full,
        Self::Changes,
        Self::Files,
    ];

    /// Whether the figures of purged rows are promised to stay. Otherwise a purge is a delete like any other.
    pub fn keeps_purged_rows(self) -> bool {
        matches!(self, Self::Append(_) | Self::Updated(_))
    }

    /// With any output.
    pub fn can_have_shards(self) -> bool {
        matches!(self, Self::Append(_) | Self::Changes)
    }

    pub fn can_read(self, relation: Relation) -> bool {
        match self {
            Self::Changes => matches!(relation, Relation::Table | Relation::Partitioned),
            Self::Files => relation == Relation::Table,
            _ => true,
        }
    }

    fn settings(self) -> &'static str {
        match self {
            Self::Append(Cursor::Sequence) => "cursor = 'id'",
            Self::Append(Cursor::Clock) => "cursor = 'stamp'",
            Self::Updated(Cursor::Sequence) => "mode = 'updated'\ncursor = 'version'",
            Self::Updated(Cursor::Clock) => "mode = 'updated'\ncursor = 'stamp'",
            Self::Full => "mode = 'full'",
            Self::Changes => "mode = 'changes'",
            Self::Files => {
                "files.path = 'inbox/*.csv'\nfiles.settle = '0s'\nfiles.columns = \
                 { id = 'int64', at = 'timestamptz', org = 'text', customer = 'int32', path = 'text', n = 'int32' }"
            }
        }
    }
}

impl Missing {
    pub const ALL: [Self; 3] = [Self::Wait, Self::Null, Self::Drop];
}

impl Output {
    pub const ALL: [Self; 11] = [
        Self::Daily,
        Self::Totals,
        Self::Sums,
        Self::Mirror,
        Self::Copy,
        Self::Fed,
        Self::FolderDaily,
        Self::FolderMirror,
        Self::FolderCopy,
        Self::Sessions,
        Self::Deltas,
    ];

    /// Of the output, and of its table in schema `metrics` or its folder in `lake`.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn is_ordered(self) -> bool {
        matches!(self, Self::Sessions | Self::Deltas)
    }

    /// Only then is it sure to set aside the rows whose `n` cannot be computed.
    pub fn reads_n(self) -> bool {
        self != Self::Sessions
    }

    pub fn is_folder(self) -> bool {
        matches!(self, Self::FolderDaily | Self::FolderMirror | Self::FolderCopy)
    }
}

/// The `n` of a bad row.
pub const BAD_NUMBER: i32 = 13;

pub const CONDITIONS: [&str; 2] = ["n % 5 <> 0", "path is distinct from '/cart'"];

pub fn one_of<T: Copy>(choices: &[T], random: &mut StdRng) -> T {
    *choices.choose(random).unwrap()
}

impl Design {
    /// The seed itself gives the feed and the first output, so that consecutive seeds go through every pair of them.
    pub fn draw(seed: u64, is_on_citus: bool, random: &mut StdRng) -> Self {
        let feed = Feed::ALL[seed as usize % Feed::ALL.len()];
        let mut outputs = vec![Output::ALL[seed as usize / Feed::ALL.len() % Output::ALL.len()]];
        for _ in 0..random.random_range(0..3) {
            let output = one_of(&Output::ALL, random);
            if !outputs.contains(&output) {
                outputs.push(output);
            }
        }
        let mut relations = vec![Relation::Table, Relation::Partitioned, Relation::View, Relation::Query];
        relations.retain(|relation| feed.can_read(*relation));
        let chains = [Feed::Full, Feed::Changes, Feed::Append(Cursor::Clock)];
        let join = random.random_bool(0.5).then(|| one_of(&Missing::ALL, random));
        let mut design = Self {
            feed,
            relation: one_of(&relations, random),
            has_tenants: random.random_bool(0.5),
            has_shards: feed.can_have_shards() && random.random_bool(0.25),
            has_bad_rows: random.random_bool(0.2) && outputs.iter().all(|output| output.reads_n()),
            has_window: random.random_bool(0.2),
            join,
            keeps_parent_history: false,
            has_prices: random.random_bool(0.3),
            condition: random.random_bool(0.4).then(|| one_of(&CONDITIONS, random)),
            ignore: random.random_bool(0.3).then(|| one_of(&[Rules::Settings, Rules::Lookup], random)),
            daily_key: vec!["org", if join.is_some() { "plan" } else { "path" }],
            flags_gone_rows: matches!(feed, Feed::Full | Feed::Changes) && random.random_bool(0.3),
            chain: random.random_bool(0.2).then(|| one_of(&chains, random)),
            has_replica_identity_full: random.random_bool(0.7),
            commit_rows: one_of(&[15, 100_000], random),
            batch_rows: one_of(&[7, 1000], random),
            workers: if seed.is_multiple_of(2) { 1 } else { 4 },
            dedupes: false,
            is_on_citus,
            is_distributed: false,
            outputs,
        };
        design.dedupes = feed == Feed::Append(Cursor::Sequence)
            && !design.has_shards
            && !design.has_bad_rows
            && seed.is_multiple_of(3);
        design.is_distributed = is_on_citus && !matches!(feed, Feed::Changes | Feed::Files) && !design.dedupes;
        design.keeps_parent_history = design.remembers_parents() && random.random_bool(0.5);
        design
    }

    /// Whether `earlier_customers` can say which rows keep a parent's values: ids give their order, and `plan` is used.
    pub fn remembers_parents(&self) -> bool {
        let has_plan = |output| matches!(output, &(Output::Mirror | Output::Copy | Output::Daily));
        self.feed == Feed::Append(Cursor::Sequence)
            && self.join.is_some()
            && !self.has_shards
            && self.outputs.iter().any(has_plan)
    }

    pub fn identity(&self) -> &'static [&'static str] {
        if self.relation == Relation::Partitioned { &["id", "at"] } else { &["id"] }
    }

    /// The columns of a mirror or a copy.
    pub fn row_columns(&self) -> Vec<&'static str> {
        ["id", "at", "org", "path", "n"].into_iter().chain(self.join.map(|_| "plan")).collect()
    }

    /// Whether the output is known to keep the rows of each day apart.
    pub fn has_time(&self, output: Output) -> bool {
        match output {
            Output::Daily | Output::Copy | Output::Fed | Output::FolderDaily | Output::FolderCopy => true,
            Output::Sessions | Output::Deltas => true,
            Output::Mirror => self.feed != Feed::Files,
            Output::Totals | Output::Sums | Output::FolderMirror => false,
        }
    }

    /// Whether the output is known to keep the rows of each tenant apart.
    pub fn has_tenant(&self, output: Output) -> bool {
        self.has_time(output) || matches!(output, Output::Totals | Output::Sums)
    }

    /// The statements that create the tables. With [`Feed::Files`], `events` is the record of what was delivered.
    pub fn schema(&self) -> String {
        let identity = self.identity().join(", ");
        let mut sql = format!(
            "create table events (id bigserial, version bigserial, stamp timestamptz not null default now(),
                 at timestamptz not null, org text, customer int, path text, n int, spare int default 0,
                 primary key ({identity}))"
        );
        let mut tables = vec!["events"];
        if self.relation == Relation::Partitioned {
            sql += " partition by range (at);
                create table early partition of events for values from (minvalue) to ('2026-02-01 00:00Z');
                create table late partition of events default";
            tables.extend(["early", "late"]);
        }
        if self.has_replica_identity_full {
            sql.extend(tables.iter().map(|table| format!(";\nalter table {table} replica identity full")));
        }
        if self.chain.is_some() {
            sql += &format!(
                ";\ncreate table relay (id bigint, at timestamptz, org text, path text, n int, plan text,
                     stamp timestamptz not null default now(), primary key ({identity}))"
            );
        }
        sql + ";"
    }

    /// The statements that hand the tables to Citus.
    pub fn distribution(&self) -> Vec<&'static str> {
        let parents = "select create_reference_table('customers'), create_reference_table('prices'), create_reference_table('rules')";
        let events = "select create_distributed_table('events', 'id')";
        self.is_on_citus.then_some(parents).into_iter().chain(self.is_distributed.then_some(events)).collect()
    }

    /// The text of `millrace.toml`. Rust's debug form of a list of plain texts is also TOML's.
    pub fn project_file(&self) -> String {
        let Self { commit_rows, batch_rows, workers, .. } = self;
        let mut lines = vec![
            "version = 1\nname = 'seeded'".to_owned(),
            format!("[tuning]\ncommit_rows = {commit_rows}\nbatch_rows = {batch_rows}\nworkers = {workers}"),
            // Beside all other tests a check can be slow, and would then put off the next for minutes.
            if std::env::var_os("MILLRACE_SEEDS").is_some() { "" } else { "check_percent = 100" }.to_owned(),
            "writer_wait = '${WRITER_WAIT:-1m}'\n[pipelines.events.source]\ntime = 'at'".to_owned(),
            self.feed.settings().to_owned(),
        ];
        let relation = match self.relation {
            Relation::Table | Relation::Partitioned => "table = 'events'",
            Relation::View => "table = 'event_view'\nidentity = ['id']",
            Relation::Query => {
                "query = 'select id, version, stamp, at, org, customer, path, n from events'\nidentity = ['id']"
            }
        };
        lines.extend((self.feed != Feed::Files).then(|| relation.to_owned()));
        lines.extend(self.dedupes.then(|| {
            "dedupe = ['customer', 'n', 'repeats']\ncomputed.repeats = \"nullif(path = '/oldest', true)\"".to_owned()
        }));
        lines.extend(self.has_tenants.then(|| "tenant = 'org'".to_owned()));
        lines.extend(self.has_shards.then(|| "shards = ['${DATABASE_URL}', '${SHARD_URL}']".to_owned()));
        lines.extend(self.has_bad_rows.then(|| format!("computed.n = 'n + 0 / (n - {BAD_NUMBER})'")));
        match self.feed {
            Feed::Append(Cursor::Sequence) if self.has_window => lines.push("window = 8".to_owned()),
            Feed::Append(Cursor::Clock) if self.has_window => lines.push("window = '1h'".to_owned()),
            _ => {}
        }
        lines.extend(self.condition.map(|condition| format!("where = {condition:?}")));
        lines.extend(self.join.map(|missing| {
            let missing = format!("{missing:?}").to_lowercase();
            format!(
                "[[pipelines.events.source.joins]]\ntable = 'customers'\non.customer = 'id'\ncolumns = ['plan']\n\
                 missing = '{missing}'\nhistory = {}",
                self.keeps_parent_history
            )
        }));
        lines.extend(self.has_prices.then(|| {
            "[[pipelines.events.source.joins]]\ntable = 'prices'\non.org = 'org'\nas_of.at = 'valid_from'\n\
             columns = ['price']\nmissing = 'null'"
                .to_owned()
        }));
        lines.extend(self.has_bad_rows.then(|| "[pipelines.events]\non_error = 'set_aside'".to_owned()));
        lines.extend(self.ignore.map(|rules| {
            let settings = match rules {
                Rules::Settings => "with.rules = [{ column = 'path', matches = '^/health' }]",
                Rules::Lookup => {
                    "lookups.rules.query = 'select pattern from rules'\n\
                     with.lookup = { name = 'rules', matches.path = 'pattern' }"
                }
            };
            format!("[[pipelines.events.steps]]\nplugin = 'ignore-rules'\n{settings}")
        }));
        lines.extend(self.outputs.iter().map(|output| self.output_section(*output)));
        if let Some(feed) = self.chain {
            lines.push(format!("[pipelines.events.outputs.relay]\ntable = 'relay'\n{}", self.mirror()));
            lines.push("[pipelines.chained]\nafter = ['events']".to_owned());
            lines.push(format!("[pipelines.chained.source]\ntable = 'relay'\ntime = 'at'\n{}", feed.settings()));
            let steps = rollup(&["org", "day(at) as day"], COUNT_AND_SUM);
            lines.push(format!("[pipelines.chained.outputs.chained]\ntable = 'metrics.chained'\n{steps}"));
        }
        lines.join("\n") + "\n"
    }

    fn output_section(&self, output: Output) -> String {
        let name = output.name();
        let mut table = format!("table = 'metrics.{name}'");
        match output {
            Output::Daily | Output::Fed if self.is_on_citus => table += "\ndistribute_by = 'day'",
            Output::Mirror | Output::Copy if self.is_on_citus => table += "\ndistribute_by = 'id'",
            _ => {}
        }
        let folder = |time: &str| {
            format!(
                "files = {{ folder = 'lake/{name}', format = 'jsonl', partition_by = ['org', 'day({time}) as d'] }}"
            )
        };
        let columns = format!("columns = {:?}", self.row_columns());
        let settings = match output {
            Output::Daily => {
                let by = [self.daily_key.as_slice(), &["day(at) as day"]].concat();
                let columns = format!(
                    "rows = 'count', total = 'sum(n)', least = 'min(n)', customers = 'distinct(customer)', \
                     high = 'count(*) filter (where n >= 20)', share = 'high::float8 / rows', \
                     paths = 'count(distinct path)', spread = 'stddev(n)', billed = 'sum(n * {})'",
                    if self.has_prices { "price" } else { "2" }
                );
                vec![table, rollup(&by, &columns)]
            }
            Output::Totals => vec![table, rollup(&["org", "path"], "rows = 'count', mean = 'avg(n)'")],
            Output::Sums => {
                vec![table, "columns = ['org', 'path', 'n']\nkey = ['org', 'path']\nmerge.n = 'sum'".into()]
            }
            Output::Mirror if self.flags_gone_rows => vec![table, self.mirror(), "gone = 'gone_at'".into()],
            Output::Mirror => vec![table, self.mirror()],
            Output::Copy => vec![table, columns],
            Output::Fed => vec![
                table,
                "from = 'hourly'".into(),
                rollup(&["org", "day(hour) as day"], "rows = 'sum(rows)', total = 'sum(total)'"),
                "[pipelines.events.outputs.hourly]\ntable = 'metrics.hourly'".into(),
                rollup(&["org", "hour(at) as hour"], COUNT_AND_SUM),
            ],
            Output::FolderDaily => vec![folder("day"), rollup(&["org", "day(at) as day"], COUNT_AND_SUM)],
            Output::FolderMirror => {
                vec![format!("files = {{ folder = 'lake/{name}', format = 'jsonl' }}"), self.mirror()]
            }
            Output::FolderCopy => vec![folder("at"), columns],
            Output::Sessions => vec![
                table,
                "steps = [{ plugin = 'sessions', with = { by = ['org', 'customer'], time = 'at', gap = '17h' } }]"
                    .into(),
            ],
            Output::Deltas => vec![
                table,
                "steps = [{ plugin = 'deltas', with = { by = ['org', 'path'], time = 'at', value = 'n' } }]".into(),
            ],
        };
        format!("[pipelines.events.outputs.{name}]\n{}", settings.join("\n"))
    }

    fn mirror(&self) -> String {
        let mut lines = vec![format!("columns = {:?}\nkey = {:?}", self.row_columns(), self.identity())];
        if self.feed == Feed::Files {
            // Nothing says that `id` identifies a row of a file, so `last` would need the rows in order.
            lines.extend(self.row_columns()[1..].iter().map(|column| format!("merge.{column} = 'max'")));
        }
        lines.join("\n")
    }
}

const COUNT_AND_SUM: &str = "rows = 'count', total = 'sum(n)'";

fn rollup(by: &[&str], columns: &str) -> String {
    format!("steps = [{{ plugin = 'rollup', with.by = {by:?}, with.columns = {{ {columns} }} }}]")
}
