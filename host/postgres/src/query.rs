//! Whole results of users' queries.

use futures::TryStreamExt;
use itertools::Itertools;
use millrace_codec::Decoder;
use millrace_model::{Batch, Size, definition::Lookup};
use serde::Serialize;
use sqlx::{AssertSqlSafe, Column, Either, PgConnection, Row, ValueRef, postgres::PgRow};

use crate::{Database, Error, Result, Session, SqlColumn, catalog, sql};

/// A lookup is copied into every instance of its plugin.
const MAX_LOOKUP: Size = Size::mib(32);

/// The `application_name` of a connection that runs users' statements. Under the name of Millrace's own loads, a run
/// might not wait for the rows that they write.
pub(crate) const USERS_SQL: &str = "application_name = 'millrace sql'";

/// What one statement answered, as PostgreSQL writes it.
#[derive(Debug, Default, Serialize)]
pub struct TextRows {
    pub columns: Vec<String>,
    pub rows: Vec<Vec<Option<String>>>,
    pub rows_affected: u64,
}

impl Database {
    /// The whole result of a small query.
    pub async fn lookup(&self, lookup: &Lookup) -> Result<Batch> {
        let mut read = self.short_read(lookup.allow_row_security).await?;
        loop {
            let result = whole_result(read.attempt().await?, &lookup.query).await?;
            if read.succeeded().await? {
                return read.end().await.map(|()| result);
            }
        }
    }

    /// A connection for users' statements. Drop it afterwards, since they may have changed its settings.
    pub async fn session_for_users_sql(&self) -> Result<Session> {
        let mut session = self.session().await?;
        session.run(format!("set {USERS_SQL}")).await?;
        Ok(session)
    }

    /// Runs any statements on a connection of their own, and answers for each.
    pub async fn run_script(&self, statements: &str) -> Result<Vec<TextRows>> {
        let mut connection = self.connect_aside().await?;
        sqlx::raw_sql(AssertSqlSafe(format!("set {USERS_SQL}"))).execute(&mut connection).await?;
        let mut answers = Vec::new();
        let mut current = TextRows::default();
        let mut stream = sqlx::raw_sql(AssertSqlSafe(statements)).fetch_many(&mut connection);
        while let Some(item) = stream.try_next().await? {
            match item {
                Either::Left(done) => {
                    answers.push(TextRows { rows_affected: done.rows_affected(), ..std::mem::take(&mut current) });
                }
                Either::Right(row) => {
                    if current.columns.is_empty() {
                        current.columns = row.columns().iter().map(|column| column.name().to_owned()).collect();
                    }
                    current.rows.push((0..row.len()).map(|index| row.try_get_unchecked(index)).try_collect()?);
                }
            }
        }
        Ok(answers)
    }
}

async fn whole_result(connection: &mut PgConnection, query: &str) -> Result<Batch> {
    let from = format!("{} as q", sql::enclosed(query));
    let columns = catalog::query_columns(connection, &format!("select * from {from}")).await?;
    let select = format!("select {} from {from}", columns.iter().map(|column| column.read_from("q")).join(", "));
    let mut decoder = Decoder::new(columns.iter().map(SqlColumn::field).collect());
    let mut rows = sqlx::query(AssertSqlSafe(select)).persistent(false).fetch(connection);
    while let Some(row) = rows.try_next().await? {
        decode_row(&mut decoder, &row, 0);
        if decoder.bytes() > MAX_LOOKUP.0 {
            return Err(Error::Data(format!("its result is larger than {MAX_LOOKUP}; use a join for a large table")));
        }
    }
    finish_whole(&mut decoder)
}

/// Adds the cells of a binary result row from `first` on.
pub(crate) fn decode_row(decoder: &mut Decoder, row: &PgRow, first: usize) {
    let cells = (first..row.len()).map(|index| {
        row.try_get_raw(index).ok().filter(|value| !value.is_null()).and_then(|value| value.as_bytes().ok())
    });
    decoder.push_row(cells)
}

/// The decoded rows, unless one of them held a value that cannot be represented.
pub(crate) fn finish_whole(decoder: &mut Decoder) -> Result<Batch> {
    let batch = decoder.finish();
    decoder.take_errors().into_iter().next().map_or(Ok(batch), |error| Err(error.into()))
}
