//! A pipeline's source: what it is, how far it is safe to read, and its rows.

mod as_of;
mod changed;
mod clock;
mod cursor;
mod dedupe;
mod failing;
mod hints;
mod join;
mod joiner;
mod log;
mod needs;
mod oldest;
mod parent_history;
mod parents;
mod read;
mod streams;
mod survey;
mod watermark;
mod zone;

use crate::catalog::Distribution;
pub use changed::{Changes, Untold};
pub use cursor::{Cursor, Guarantee, Position};
pub use failing::FailingRows;
pub use hints::{Counters, Hints};
use itertools::Itertools;
pub use join::Join;
pub use joiner::{Joined, Joiner, Unmatched};
pub use log::{Layout, Log, LogSegment, Slot, SlotState, Traces};
pub use millrace_model::Tenant;
use millrace_model::{Place, Problem, Type, closest_name, definition};
pub use needs::{Consumed, Reach};
pub use oldest::{OldestLeft, OldestRow};
pub use parent_history::ParentHistory;
pub use read::{Chunk, KEEP, Reading, RowError, Rows, Selection, TENANT};
use sqlx::{AssertSqlSafe, PgConnection};
pub use streams::Snapshot;
pub use survey::{Probe, TenantRows};
pub use watermark::{Memory, Watermark};

use crate::{
    Database, Error, Horizon, Result, SqlColumn,
    catalog::{self, Relation},
    sql::{self, TableName},
};

/// A source's definition, checked against its database.
pub struct Source {
    /// Its reads are in the source's zone.
    database: Database,
    database_in_utc: Database,
    pub definition: definition::Source,
    /// Names it for people.
    pub label: String,
    /// A subquery, `s`, of the columns and of whether each row meets `where`.
    from: String,
    /// As `from`, without `where` and with only the computed columns that place a row. The others, which may fail or
    /// be costly, are then never worked out.
    outline: String,
    origin: Origin,
    relation: Option<Relation>,
    /// The table's or query's own columns, and the computed ones.
    pub columns: Vec<SqlColumn>,
    /// Absent in modes `full` and `changes`.
    pub cursor: Option<Cursor>,
    /// Empty if rows have none.
    pub identity: Vec<String>,
    pub joins: Vec<Join>,
    /// Rows behind it are never read.
    pub horizon: Horizon,
}

impl Source {
    /// Gives `None` if the definition does not fit the database; `problems` then says why.
    pub async fn describe(
        database: &Database,
        definition: &definition::Source,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Self>> {
        let mut connection = database.connection().await?;
        let before = problems.len();
        let origin = Origin::describe(&mut connection, &definition.table, &definition.query, place, problems);
        let Some(origin) = origin.await? else { return Ok(None) };
        let Origin { label, from, relation, mut columns } = origin.clone();

        let computed = |name: &String| definition.computed.contains_key(name);
        columns.retain(|column| !computed(&column.name));
        let mut select: Vec<String> = columns.iter().map(|column| sql::name(&column.name)).collect();
        if !definition.computed.is_empty() {
            let expression =
                |(name, text): (&String, &String)| format!("{} as {}", sql::enclosed(text), sql::name(name));
            let expressions: Vec<String> = definition.computed.iter().map(expression).collect();
            match catalog::query_columns(&mut connection, &format!("select {} from {from}", expressions.join(", ")))
                .await
            {
                Ok(found) => columns.extend(found),
                // One at a time, to tell which are wrong.
                Err(error) if error.is_refusal() => {
                    for (name, expression) in definition.computed.keys().zip(&expressions) {
                        let query = format!("select {expression} from {from}");
                        try_columns(&mut connection, &query, &place.at("computed").at(name), problems).await?;
                    }
                    return Ok(None);
                }
                Err(error) => return Err(error),
            }
            select.extend(expressions);
        }
        let keep = definition.condition.as_deref().map_or("true".to_owned(), sql::enclosed);
        if definition.condition.is_some() {
            try_columns(&mut connection, &format!("select 1 from {from} where {keep}"), &place.at("where"), problems)
                .await?;
        }
        select.push(format!("{keep} as {}", sql::name(KEEP)));

        let mut source = Self {
            database: database.clone(),
            database_in_utc: database.clone(),
            definition: definition.clone(),
            label,
            from: format!("(select {} from {from}) as s", select.join(", ")),
            outline: String::new(),
            origin,
            relation,
            columns,
            cursor: None,
            identity: definition.identity.clone(),
            joins: Vec::new(),
            horizon: Horizon::default(),
        };
        source.check_names(place, problems);
        source.cursor = Cursor::describe(&mut connection, &source, place, problems).await?;
        if source.identity.is_empty() {
            source.identity = source.natural_identity();
        }
        source.check_dedupe(place, problems);
        let placing = source.select_with(|name, value| source.places_rows(name).then_some(value));
        source.outline = format!("(select {placing} from {from}) as s");
        for (index, join) in definition.joins.iter().enumerate() {
            let known: Vec<SqlColumn> = source.all_columns().cloned().collect();
            match Join::describe(
                &mut connection,
                join,
                &known,
                definition.zone.unwrap_or_default(),
                &place.at("joins").at(index),
                problems,
            )
            .await?
            {
                Some(join) => source.joins.push(join),
                // Later joins may use this one's columns, and would be blamed for lacking them.
                None => break,
            }
        }
        source.database = database.reading_in(source.session_zone());
        if source.distribution().is_some() && problems.len() == before {
            problems.extend(source.refusal_by_citus(&mut connection, place).await?);
        }
        Ok((problems.len() == before).then_some(source))
    }

    /// Citus takes a subquery in a `where` that it does not take as a column, and a read needs it as one.
    async fn refusal_by_citus(&self, connection: &mut PgConnection, place: &Place) -> Result<Option<Problem>> {
        let plan = sqlx::query(AssertSqlSafe(format!("explain select * from {}", self.from))).persistent(false);
        match plan.execute(connection).await.map_err(Error::from) {
            Err(error) if error.is_refusal() => Ok(Some(
                place
                    .problem(format!("Citus cannot work out `where` and `computed` for each row: {error}"))
                    .help("have them read only reference tables, or put the condition in a `query`"),
            )),
            planned => planned.map(|_| None),
        }
    }

    #[expect(clippy::misnamed_getters, reason = "only the source's own SQL runs in its zone")]
    pub fn database(&self) -> &Database {
        &self.database_in_utc
    }

    /// The table's name with its schema, unless the source is a query.
    pub fn table_name(&self) -> Option<&str> {
        self.relation.as_ref().map(|relation| relation.name.as_str())
    }

    pub fn column(&self, name: &str) -> Option<&SqlColumn> {
        self.columns.iter().find(|column| column.name == name)
    }

    /// The columns that steps see: the source's, then each join's.
    pub fn all_columns(&self) -> impl Iterator<Item = &SqlColumn> {
        self.columns.iter().chain(self.joins.iter().flat_map(|join| &join.columns))
    }

    fn distribution(&self) -> Option<&Distribution> {
        self.relation.as_ref()?.distribution.as_ref()
    }

    fn is_computed(&self, name: &str) -> bool {
        self.definition.computed.contains_key(name)
    }

    /// Whether a column is the cursor, the tenant, or of the identity.
    fn is_key(&self, name: &String) -> bool {
        self.definition.cursor.iter().chain(&self.definition.tenant).chain(&self.identity).contains(name)
    }

    fn places_rows(&self, name: &String) -> bool {
        self.is_key(name) || self.definition.time.as_ref() == Some(name)
    }

    /// The source's `time`, if it is computed and no key.
    fn computed_time(&self) -> Option<&String> {
        self.definition.time.as_ref().filter(|time| self.is_computed(time) && !self.is_key(time))
    }

    /// A column of the source as an expression over its table.
    fn expression(&self, name: &str) -> String {
        self.definition.computed.get(name).map_or_else(|| sql::name(name), |text| sql::enclosed(text))
    }

    /// A select list, over the table or query, of its own columns and of what `computed` gives for each computed
    /// column's name and expression.
    fn select_with(&self, computed: impl Fn(&String, String) -> Option<String>) -> String {
        let selected = self.columns.iter().filter_map(|SqlColumn { name, .. }| match self.is_computed(name) {
            true => Some(format!("{} as {}", computed(name, self.expression(name))?, sql::name(name))),
            false => Some(sql::name(name)),
        });
        // All of its own may have been replaced.
        selected.chain(["null as \"#nothing\"".to_owned()]).join(", ")
    }

    /// The source's `where`, over its table or query.
    fn keep(&self) -> String {
        self.definition.condition.as_deref().map_or("true".to_owned(), sql::enclosed)
    }

    fn check_names(&self, place: &Place, problems: &mut Vec<Problem>) {
        let definition = &self.definition;
        let single = [("cursor", &definition.cursor), ("time", &definition.time), ("tenant", &definition.tenant)];
        let single = single.into_iter().filter_map(|(key, name)| Some((place.at(key), name.as_ref()?)));
        let identity =
            definition.identity.iter().enumerate().map(|(index, name)| (place.at("identity").at(index), name));
        for (place, name) in single.chain(identity).filter(|(_, name)| self.column(name).is_none()) {
            problems.push(no_column(&place, &self.label, name, &self.columns));
        }
        let time = definition.time.as_deref().and_then(|name| self.column(name));
        if let Some(time) =
            time.filter(|time| !matches!(time.sql_type.ty, Type::Timestamp | Type::Timestamptz | Type::Date))
        {
            problems.push(
                place.at("time").problem(format!("`{}` is {}, not a timestamp or date", time.name, time.sql_type.name)),
            );
        }
        let tenant = definition.tenant.as_deref().and_then(|name| self.column(name));
        if let Some(tenant) = tenant.filter(|tenant| !tenant.sql_type.has_one_spelling()) {
            let message =
                format!("`{}` is {}, in which one tenant could go by two names", tenant.name, tenant.sql_type.name);
            problems
                .push(place.at("tenant").problem(message).help("make it text or an integer in a `computed` column"));
        }
        for name in self.columns.iter().map(|column| &column.name).duplicates() {
            problems.push(
                place.problem(format!("{} has two columns named `{name}`", self.label)).help("rename one with `as`"),
            );
        }
    }

    /// The primary key, else a unique key without nulls, else a cursor that a sequence fills.
    fn natural_identity(&self) -> Vec<String> {
        let whole = |name: Option<&str>| name.and_then(|name| self.column(name)).is_some_and(|c| c.not_null);
        let mut indexes = self.relation.iter().flat_map(|relation| &relation.indexes);
        match indexes.find(|index| index.primary || index.unique && index.columns().all(whole)) {
            Some(index) => index.columns().flatten().map(str::to_owned).collect(),
            None => self
                .cursor
                .iter()
                .filter(|cursor| cursor.sequence.is_some())
                .map(|cursor| cursor.name.clone())
                .collect(),
        }
    }

    fn has_index(&self, names: &[&str]) -> bool {
        self.relation.iter().flat_map(|relation| &relation.indexes).any(|index| index.starts_with(names))
    }

    /// Whether an index gives the rows in the order of the cursor.
    fn has_cursor_index(&self, cursor: &Cursor) -> bool {
        !self.is_computed(&cursor.name) && self.has_index(&[&cursor.name])
    }

    /// Indexes that would spare each run a scan, as statements that create them.
    pub fn missing_indexes(&self) -> Vec<String> {
        let own = self.relation.as_ref().zip(self.cursor.as_ref()).filter(|(relation, cursor)| {
            let stored = relation.is_table && !self.definition.computed.contains_key(&cursor.name);
            stored && !self.has_index(&[&cursor.name]) && !self.is_indexed_by_tenant()
        });
        let own =
            own.map(|(relation, cursor)| format!("create index on {} ({})", relation.name, sql::name(&cursor.name)));
        own.into_iter()
            .chain(self.missing_dedupe_index())
            .chain(self.joins.iter().filter_map(|join| join.missing_index.clone()))
            .collect()
    }
}

/// The table or query behind a source or a join.
#[derive(Clone)]
struct Origin {
    label: String,
    /// What follows `from`.
    from: String,
    relation: Option<Relation>,
    columns: Vec<SqlColumn>,
}

impl Origin {
    /// The name by which expressions can qualify its columns.
    fn alias(&self) -> String {
        let table = self.relation.as_ref().and_then(|relation| TableName::parse(&relation.name).ok());
        table.map_or("query".to_owned(), |name| name.table)
    }

    async fn describe(
        connection: &mut PgConnection,
        table: &Option<String>,
        query: &Option<String>,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Self>> {
        let Some(table) = table else {
            let from = format!("{} as query", sql::enclosed(query.as_deref().unwrap_or_default()));
            let columns =
                try_columns(connection, &format!("select * from {from}"), &place.at("query"), problems).await?;
            return Ok(columns.map(|columns| Self { label: "the query".to_owned(), from, relation: None, columns }));
        };
        let place = place.at("table");
        let found = match TableName::parse(table) {
            Ok(name) => or_problem(catalog::relation(connection, &name).await, &place, problems)?,
            Err(message) => {
                problems.push(place.problem(message));
                None
            }
        };
        match found {
            Some(Some(relation)) => Ok(Some(Self {
                label: format!("table `{}`", relation.name),
                from: relation.name.clone(),
                columns: relation.columns.clone(),
                relation: Some(relation),
            })),
            Some(None) => {
                let names = catalog::relation_names(connection).await?;
                let problem = place.problem(format!("there is no table `{table}`"));
                problems.push(match closest_name(table, names.iter().map(String::as_str)) {
                    Some(closest) => problem.help(format!("the closest name is `{closest}`")),
                    None => problem.help("check that this is the right database, and that the name has its schema"),
                });
                Ok(None)
            }
            None => Ok(None),
        }
    }
}

async fn try_columns(
    connection: &mut PgConnection,
    query: &str,
    place: &Place,
    problems: &mut Vec<Problem>,
) -> Result<Option<Vec<SqlColumn>>> {
    or_problem(catalog::query_columns(connection, query).await, place, problems)
}

/// Turns the database's refusal of a statement into a problem with the definition.
pub fn or_problem<T>(result: Result<T>, place: &Place, problems: &mut Vec<Problem>) -> Result<Option<T>> {
    match result {
        Err(error) if error.is_refusal() => {
            problems.push(place.problem(error.to_string()));
            Ok(None)
        }
        other => other.map(Some),
    }
}

fn no_column(place: &Place, owner: &str, name: &str, columns: &[SqlColumn]) -> Problem {
    place
        .problem(format!("{owner} has no column `{name}`"))
        .suggest(name, columns.iter().map(|column| column.name.as_str()))
}
