//! The column that says how far a source has been read, and what can be promised of it.

use std::{fmt, time::Duration};

use arrow::{
    array::AsArray,
    datatypes::{Date32Type, Int16Type, Int32Type, Int64Type, TimestampMicrosecondType},
};
use chrono::DateTime;
use millrace_model::{Column, Place, Problem, Type, definition::Window};
use serde::{Deserialize, Serialize};
use sqlx::{PgConnection, postgres::types::Oid};

use super::{Source, clock::Clock};
use crate::{Result, sql};

/// A value of a cursor: the integer, or microseconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, sqlx::Type)]
#[sqlx(transparent)]
pub struct Position(pub i64);

impl Position {
    /// The value of an integer, timestamp or date column, or the time in a version 7 uuid.
    pub fn of(column: &Column, ty: &Type, row: usize) -> Option<Self> {
        const DAY_MICROS: i64 = 86_400_000_000;
        let values = &column.values;
        let entry = column.entry(row);
        values.is_valid(entry).then(|| {
            Self(match ty {
                Type::Int16 => values.as_primitive::<Int16Type>().value(entry).into(),
                Type::Int32 => values.as_primitive::<Int32Type>().value(entry).into(),
                Type::Int64 => values.as_primitive::<Int64Type>().value(entry),
                Type::Uuid => {
                    let millis = &values.as_fixed_size_binary().value(entry)[..6];
                    millis.iter().fold(0, |sum, byte| sum << 8 | i64::from(*byte)) * 1000
                }
                Type::Date => i64::from(values.as_primitive::<Date32Type>().value(entry)).saturating_mul(DAY_MICROS),
                _ => values.as_primitive::<TimestampMicrosecondType>().value(entry),
            })
        })
    }

    /// As PostgreSQL would write it in a column of the given type.
    pub fn show(self, ty: &Type) -> String {
        match DateTime::from_timestamp_micros(self.0) {
            _ if ty.is_integer() => self.0.to_string(),
            Some(time) if *ty == Type::Timestamptz => format!("{}+00", time.naive_utc()),
            Some(time) => time.naive_utc().to_string(),
            None if self.0 < 0 => "-infinity".to_owned(),
            None => "infinity".to_owned(),
        }
    }
}

/// A source's cursor.
#[derive(Clone, Debug)]
pub struct Cursor {
    pub name: String,
    /// That of its positions.
    pub ty: Type,
    /// Whether its values are version 7 uuids, which stand for the millisecond that they begin with.
    pub(super) is_uuid: bool,
    pub guarantee: Guarantee,
    /// How far each run looks back, in the cursor's unit.
    pub window: i64,
    pub(super) nullable: bool,
    /// The sequence that fills it.
    pub(super) sequence: Option<Oid>,
    /// How a timestamp cursor's values relate to the server's time.
    pub(super) clock: Option<Clock>,
    /// How far rounding, as in a `timestamp(0)`, can move a value from the time that it stands for.
    pub(super) rounding: Duration,
}

/// Whether a cursor is sure to see every row.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Guarantee {
    /// A sequence gives the values, in the transactions that write them.
    Sequence,
    /// The database's clock gives the values.
    Clock,
    /// The definition says that one of those two does.
    Trusted,
    /// A row can appear behind the checkpoint, for this reason.
    Weak { reason: String, remedy: &'static str },
}

impl fmt::Display for Guarantee {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sequence => {
                f.write_str("exactly once, provided that each id is drawn by the transaction that inserts it")
            }
            Self::Clock => f.write_str("exactly once, provided that the database's clock stamps the rows"),
            Self::Trusted => {
                f.write_str("exactly once, provided that the database's sequence or clock fills the cursor")
            }
            Self::Weak { reason, .. } => write!(f, "at most once: {reason}, so a late row can be missed"),
        }
    }
}

impl Cursor {
    pub(super) async fn describe(
        connection: &mut PgConnection,
        source: &Source,
        place: &Place,
        problems: &mut Vec<Problem>,
    ) -> Result<Option<Self>> {
        let definition = &source.definition;
        let column = definition.cursor.as_deref().and_then(|name| source.column(name));
        let Some(column) = column.filter(|_| !definition.capabilities().deletes) else { return Ok(None) };
        let name = column.name.clone();
        let default = column.default.as_deref().unwrap_or_default().to_lowercase();
        let is_uuid = column.sql_type.ty == Type::Uuid && (default.contains("v7") || definition.trust_cursor);
        let ty = if is_uuid { Type::Timestamptz } else { column.sql_type.ty.clone() };
        let integer = ty.is_integer();
        if !integer && !matches!(ty, Type::Timestamp | Type::Timestamptz) {
            let problem = place.at("cursor").problem(format!("the cursor `{name}` is {}", column.sql_type.name));
            problems.push(
                problem.help("use an integer, a timestamp, a uuid with `default uuidv7()`, or `mode = \"full\"`"),
            );
            return Ok(None);
        }
        let window = match definition.window {
            None => 0,
            Some(Window::Ids(ids)) if integer => ids.into(),
            Some(Window::Time(span)) if !integer => span.micros(),
            Some(_) => {
                let unit = if integer { "a number of ids, such as 1000" } else { "a time, such as \"10m\"" };
                problems.push(place.at("window").problem(format!("the window of the cursor `{name}` must be {unit}")));
                0
            }
        };
        if integer && !definition.delay.0.is_zero() && definition.time.is_none() {
            let problem = place.at("delay").problem(format!("the ids in `{name}` do not say how old a row is"));
            problems.push(problem.help("name a `time` column, or use `window`"));
        }

        let table = source.relation.as_ref().filter(|table| table.is_table && !definition.computed.contains_key(&name));
        let (standby, sequence, steady): (bool, Option<Oid>, Option<bool>) = sqlx::query_as(
            "select pg_is_in_recovery(), seqrelid, seqcache = 1 and seqincrement > 0 and not seqcycle
             from (select) one left join pg_sequence on seqrelid = coalesce(
                 (select d.refobjid from pg_attribute join pg_attrdef a on (adrelid, adnum) = (attrelid, attnum)
                  join pg_depend d on (d.classid, d.objid, d.refclassid) = ('pg_attrdef'::regclass, a.oid, 'pg_class'::regclass)
                  where attrelid = $1 and attname = $2 and d.refobjid in (select seqrelid from pg_sequence) limit 1),
                 pg_get_serial_sequence($1::regclass::text, $2)::regclass)",
        )
        .bind(table.map(|table| table.oid))
        .bind(&name)
        .fetch_one(connection)
        .await?;

        let weak = |reason: String, remedy| Guarantee::Weak { reason, remedy };
        let has_any = |words: [&str; 4]| words.iter().any(|word| default.contains(word));
        let stamped =
            has_any(["now()", "timestamp()", "current_timestamp", "localtimestamp"]) || default.contains("v7(");
        let shifted = has_any(["date_trunc", "date_bin", "::date", "::interval"]);
        let default_digits = (0..6).find(|digits| default.contains(&format!("timestamp({digits})")));
        let digits = column.sql_type.second_digits.into_iter().chain(default_digits).min().unwrap_or(6);
        // The time in a uuid is cut to milliseconds, and a view or an expression may take it from one.
        let maybe_of_uuid = is_uuid || !integer && (table.is_none() || default.contains("uuid"));
        let rounding =
            Duration::from_micros(500_000 / 10_u64.pow(digits)).max(Duration::from_millis(maybe_of_uuid.into()));
        let guarantee = if standby {
            weak(
                "a standby cannot see the primary's open transactions".into(),
                "read the primary, or set `delay` or `window`",
            )
        } else if source.distribution().is_some() {
            weak(
                "the coordinator of Citus cannot see the ids and transactions of clients that connect to a worker"
                    .into(),
                "write the table through the coordinator",
            )
        } else if table.is_none() && definition.trust_cursor {
            Guarantee::Trusted
        } else if table.is_none() {
            weak(
                format!("what fills `{name}` in a query, view or computed column is unknown"),
                "if the database's sequence or clock does, set `trust_cursor = true`; otherwise set `delay` or `window`",
            )
        } else if integer {
            match steady {
                Some(true) => Guarantee::Sequence,
                Some(false) => weak(
                    format!("the sequence of `{name}` caches, cycles or falls"),
                    "`alter sequence ... cache 1 no cycle`, or set `window`",
                ),
                None => weak(format!("no sequence fills `{name}`"), "make it an identity column, or set `window`"),
            }
        } else if stamped && shifted {
            weak(
                format!("the default of `{name}` alters the clock's time"),
                "give it `default now()`, or set `delay` or `window`",
            )
        } else if stamped {
            Guarantee::Clock
        } else {
            weak(format!("clients seem to set `{name}`"), "give it `default now()`, or set `delay` or `window`")
        };
        let clock = (!integer).then(|| Clock::of(&ty, definition.zone));
        Ok(Some(Self { name, ty, is_uuid, guarantee, window, nullable: !column.not_null, sequence, clock, rounding }))
    }

    pub(super) fn column(&self) -> String {
        format!("s.{}", sql::name(&self.name))
    }

    /// SQL for the position of a value of the cursor's type.
    pub(super) fn position_of(&self, value: &str) -> String {
        if self.ty.is_integer() {
            return format!("({value})::bigint");
        }
        if self.is_uuid {
            return format!("(('x' || left(replace(({value})::text, '-', ''), 12))::bit(48)::bigint * 1000)");
        }
        format!("least(greatest(extract(epoch from {value}) * 1000000, {}), {})::bigint", i64::MIN, i64::MAX)
    }

    /// SQL for the greatest position in a group of rows.
    pub(super) fn greatest_position(&self) -> String {
        match self.is_uuid {
            true => format!("max({})", self.position_of(&self.column())),
            false => self.position_of(&format!("max({})", self.column())),
        }
    }

    /// The greatest value that has a position.
    pub(super) fn literal(&self, position: Position) -> String {
        if self.is_uuid {
            return format!("'{:012x}{}'::uuid", (position.0 / 1000).clamp(0, (1 << 48) - 1), "f".repeat(20));
        }
        let text = position.show(&self.ty);
        if self.ty.is_integer() { format!("({text})") } else { format!("{}::{}", sql::literal(&text), self.ty.sql()) }
    }

    /// The condition for rows after one position, if any, up to and with another.
    pub(super) fn between(&self, after: Option<Position>, through: Position) -> String {
        let lower = after.map(|after| format!("{} > {}", self.column(), self.literal(after)));
        sql::all(lower.into_iter().chain([format!("{} <= {}", self.column(), self.literal(through))]))
    }

    /// Where a run that stands at `position` starts to read.
    pub fn look_back(&self, position: Option<Position>) -> Option<Position> {
        position.map(|Position(value)| Position(value.saturating_sub(self.window)))
    }
}
