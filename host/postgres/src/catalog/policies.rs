//! What the policies of row-level security let a role do.

use millrace_model::{Place, Problem};
use sqlx::{AssertSqlSafe, PgConnection, postgres::types::Oid};

use crate::{Error, Result};

/// SQL for the rows of a table that policies admit for a role and a `polcmd`: `'true'` for all, null for none, or else
/// a text that is the same for the same conditions.
pub(crate) fn admitted(table: &str, role: &str, command: char) -> String {
    let condition = if command == 'a' { "coalesce(polwithcheck, polqual)" } else { "polqual" };
    format!(
        "(select case when bool_or(polpermissive and condition = 'true') then 'true'
                      else string_agg(distinct condition, ' or ') filter (where polpermissive) end
                 || coalesce(' and ' || string_agg(distinct condition, ' and ')
                                        filter (where not polpermissive and condition <> 'true'), '')
          from pg_policy, pg_get_expr({condition}, polrelid) as condition
          where polrelid = {table} and polcmd in ('*', '{command}')
            and exists (select from unnest(polroles) as member
                        where case when member = 0 then true else pg_has_role({role}, member, 'usage') end))"
    )
}

/// What this role may surely do with each row that it inserts into a table.
#[derive(Clone, Copy, Debug, sqlx::FromRow)]
pub(crate) struct OwnRows {
    /// False also if it may insert none.
    may_see: bool,
    may_update: bool,
    may_delete: bool,
}

pub(crate) async fn own_rows(connection: &mut PgConnection, table: Oid) -> Result<OwnRows> {
    let [inserted, seen, updated, deleted] =
        ['a', 'r', 'w', 'd'].map(|command| admitted("$1", "current_user", command));
    let question = format!(
        "select (inserted is not null and {seen} in ('true', inserted)) is true as may_see,
                ({updated} in ('true', inserted)) is true as may_update,
                ({deleted} in ('true', inserted)) is true as may_delete
         from (select {inserted} as inserted) as own"
    );
    Ok(sqlx::query_as(AssertSqlSafe(question)).bind(table).fetch_one(connection).await?)
}

#[derive(Clone, Copy)]
pub(crate) enum Command {
    Select,
    Update,
    Delete,
}

impl OwnRows {
    pub fn lack(self, table: &str, command: Command) -> Option<Lack<'_>> {
        let (is_allowed, command) = match command {
            Command::Select => (self.may_see, "select"),
            Command::Update => (self.may_update, "update"),
            Command::Delete => (self.may_delete, "delete"),
        };
        (!is_allowed).then_some(Lack { table, command })
    }
}

/// The policies of a table would have a command pass over rows in silence.
pub(crate) struct Lack<'a> {
    table: &'a str,
    command: &'static str,
}

impl Lack<'_> {
    pub fn problem(&self, place: &Place) -> Problem {
        place.problem(self.message()).help(self.help())
    }

    fn message(&self) -> String {
        let Self { table, command } = self;
        format!("row-level security of table `{table}` may keep this role from rows that it must {command}")
    }

    fn help(&self) -> String {
        format!("give the role policies for insert and {} with the same condition, such as `true`", self.command)
    }
}

impl From<Lack<'_>> for Error {
    fn from(lack: Lack<'_>) -> Self {
        Self::Unsuitable(format!("{}\n  help: {}", lack.message(), lack.help()))
    }
}

/// Whether this role may delete any row of a table that is under row-level security.
pub(crate) async fn admit_deletes(connection: &mut PgConnection, table: Oid) -> Result<bool> {
    let question = format!("select {} is not null", admitted("$1", "current_user", 'd'));
    Ok(sqlx::query_scalar(AssertSqlSafe(question)).bind(table).fetch_one(connection).await?)
}
