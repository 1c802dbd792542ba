//! What the policies of row-level security let a role do.

use sqlx::{AssertSqlSafe, PgConnection, postgres::types::Oid};

use crate::Result;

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

/// Whether this role may insert into a table, and may then surely see, update and delete each row that it inserted.
pub(crate) async fn admit_own_rows(connection: &mut PgConnection, table: Oid) -> Result<bool> {
    let [inserted, seen, updated, deleted] =
        ['a', 'r', 'w', 'd'].map(|command| admitted("$1", "current_user", command));
    let question = format!(
        "select (inserted is not null and array[{seen}, {updated}, {deleted}] <@ array['true', inserted]) is true
         from (select {inserted} as inserted) as own"
    );
    Ok(sqlx::query_scalar(AssertSqlSafe(question)).bind(table).fetch_one(connection).await?)
}
