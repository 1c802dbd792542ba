//! A join whose parent has a row for each time from which other values hold.
//!
//! All of a key's rows are fetched together, as its versions. Each source row then takes one by its time.

use futures::TryStreamExt;
use itertools::Itertools;
use millrace_codec::{Decoder, text};
use millrace_model::{Field, Place, Problem, Type, Zone, definition};
use sqlx::{AssertSqlSafe, PgConnection, Row};

use super::{Join, Origin, Position, join::SEPARATOR, no_column};
use crate::{
    Database, Doing, Error, Result, SqlColumn,
    query::{decode_row, finish_whole},
    sql,
    store::ParentVersion,
};

pub(super) struct AsOf {
    /// The source's column.
    pub time: Field,
    /// What reads the parent's, in the same type.
    valid_from: String,
}

impl AsOf {
    pub fn describe(
        definition: &definition::Join,
        known: &[SqlColumn],
        parent: &Origin,
        zone: Zone,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Option<Self> {
        let (ours, theirs) = definition.as_of.first()?;
        let place = place.at("as_of").at(ours);
        let mut find = |owner: &str, columns: &[SqlColumn], name: &String| {
            let found = columns.iter().find(|column| column.name == *name).map(SqlColumn::field);
            problems.extend(found.is_none().then(|| no_column(&place, owner, name, columns)));
            found
        };
        let (time, valid_from) = find("the source", known, ours).zip(find(&parent.label, &parent.columns, theirs))?;
        let is_time = matches!(time.ty, Type::Timestamp | Type::Timestamptz | Type::Date);
        if !(is_time && [&time.ty, &Type::Date].contains(&&valid_from.ty)) {
            let message = format!("`{ours}` is {}, and `{theirs}` is {}", time.ty.sql(), valid_from.ty.sql());
            problems
                .push(place.problem(message).help("cast the row's to the parent's timestamp or date in `computed`"));
        }
        let column = format!("p.{}", sql::name(theirs));
        let valid_from = match time.ty {
            Type::Timestamptz => sql::instant(&column, &valid_from.ty, zone),
            _ => format!("{column}::{}", time.ty.sql()),
        };
        Some(Self { time, valid_from })
    }
}

impl Join {
    /// For each key its versions, in order. The first stands for the time before any of its rows.
    pub(super) async fn timelines(
        &self,
        connection: &mut PgConnection,
        keys: &[String],
        wanted: &[usize],
    ) -> Result<Vec<Vec<ParentVersion>>> {
        let AsOf { time, valid_from } = self.as_of.as_ref().expect("only such a join has timelines");
        let select = wanted.iter().map(|&index| format!(", {}", self.select[index])).join("");
        let statement = format!(
            "select k.number, {valid_from}{select} from {} where {valid_from} is not null order by 1, 2",
            self.from
        );
        let mut query = sqlx::query(AssertSqlSafe(statement)).persistent(false);
        for part in 0..self.key.len() {
            query = query.bind(keys.iter().map(|key| key.split(SEPARATOR).nth(part)).collect_vec());
        }
        let fetched: Result<_> = async {
            let fields = [time.clone()].into_iter().chain(wanted.iter().map(|&index| self.columns[index].field()));
            let mut decoder = Decoder::new(fields.collect());
            let mut owners = Vec::new();
            let mut answer = query.fetch(connection);
            while let Some(row) = answer.try_next().await? {
                owners.push(row.try_get::<i64, _>(0)? as usize - 1);
                decode_row(&mut decoder, &row, 1);
            }
            let rows = finish_whole(&mut decoder)?;
            let mut timelines = vec![vec![ParentVersion::new(None, None)]; keys.len()];
            for (row, owner) in owners.into_iter().enumerate() {
                let after = Position::of(&rows.columns()[0], &time.ty, row).map(|it| Position(it.0.saturating_sub(1)));
                if timelines[owner].last().is_some_and(|last| last.after == after) {
                    return Err(Error::Data("two parents have the same key and hold from the same time".to_owned()));
                }
                let names = wanted.iter().map(|&index| self.definition.columns[index].source().to_owned());
                let cells = rows.pairs().skip(1).map(|(field, column)| text::cell(&field.ty, column, row));
                timelines[owner].push(ParentVersion::new(after, Some(names.zip(cells).collect())));
            }
            Ok(timelines)
        }
        .await;
        fetched.doing(|| format!("joining {}", self.label))
    }

    /// The same, outside a read of rows.
    pub(super) async fn timelines_now(
        &self,
        database: &Database,
        keys: &[Vec<String>],
        wanted: &[usize],
    ) -> Result<Vec<Vec<ParentVersion>>> {
        let keys = keys.iter().map(|parts| parts.join(SEPARATOR)).collect_vec();
        let mut read = database.short_read(self.definition.allow_row_security).await?;
        loop {
            let timelines = self.timelines(read.attempt().await?, &keys, wanted).await?;
            if read.succeeded().await? {
                return read.end().await.map(|()| timelines);
            }
        }
    }

    /// The positions in `keys` of those that have a parent by the time which is their last part.
    pub(super) async fn in_force(&self, database: &Database, keys: &[Vec<String>]) -> Result<Vec<usize>> {
        let timelines = self.timelines_now(database, keys, &[]).await?;
        let has_parent = |(key, timeline): (&Vec<String>, Vec<ParentVersion>)| {
            let time = key.get(self.key.len()).and_then(|time| time.parse().ok()).unwrap_or(i64::MAX);
            timeline.get(1).is_some_and(|first| first.after < Some(Position(time)))
        };
        Ok(keys.iter().zip(timelines).positions(has_parent).collect())
    }
}
