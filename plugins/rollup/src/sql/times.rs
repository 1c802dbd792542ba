//! Buckets, zones and the other expressions of time. They keep track of its [`Timing`].

use millrace_plugin::{Error, Grain, Result, Type};
use sqlparser::ast::DateTimeField;

use super::{
    Binder, apply,
    coerce::{common_type, is_time, is_untyped},
    unsupported,
};
use crate::{
    bucket::{Bucket, Width},
    calendar::Zone,
    expression::{Arithmetic, Expression, Field, Node, Operation},
    timing::{Buckets, Clock, Timing},
};

impl Binder<'_> {
    /// What PostgreSQL takes from its session: the step's zone, or else that of the buckets that a value is in.
    pub(super) fn zone_of(&self, time: &Expression) -> Zone {
        let inherited = time.timing.as_ref().and_then(|timing| timing.buckets.as_ref()?.clock.zone());
        self.zone.as_ref().or(inherited).cloned().unwrap_or(Zone::UTC)
    }

    /// In a zone of its own, a bucket is told on that zone's clock, so that one day is the same key in every zone.
    pub(super) fn bucket(
        &self,
        name: &str,
        width: Width,
        time: Expression,
        zone: Option<Expression>,
    ) -> Result<Expression> {
        if !is_time(time.ty) {
            return Err(Error::settings(format_args!(
                "{name} needs a timestamp, timestamptz or date, not {}",
                time.ty
            )));
        }
        let clock = time.timing.as_ref().and_then(|timing| timing.clock.clone());
        let Some(zone) = zone else {
            let moved = clock.as_ref().and_then(Clock::zone).zip(self.zone.as_ref());
            return match (time.ty, moved.filter(|(from, to)| from != to && time.as_column().is_some())) {
                (Type::Timestamptz, _) => floor(width, self.zone_of(&time), time),
                (Type::Timestamp, Some((from, to))) => floor(
                    width,
                    Zone::UTC,
                    to_wall(to_instant(time, Some(from.clone()), None)?, Some(to.clone()), None)?,
                ),
                (_, Some((_, to))) => {
                    // A date stays as it is, but one that stands for a day in some zone is no day in another.
                    let days = Buckets { width, clock: Clock::Fixed(to.clone()) };
                    time.timing.clone().map(|timing| timing.in_buckets(days)).transpose()?;
                    floor(width, Zone::UTC, time)
                }
                _ => floor(width, Zone::UTC, time),
            };
        };
        let instant = match (time.ty, clock) {
            (Type::Timestamptz, _) => time,
            (Type::Date, _) | (_, Some(Clock::Local)) => {
                return Err(Error::settings("a date or a local time is no instant, and cannot be moved to a zone"));
            }
            (_, clock) => {
                to_instant(time, Some(clock.as_ref().and_then(Clock::zone).cloned().unwrap_or(Zone::UTC)), None)?
            }
        };
        let start = floor(width, Zone::UTC, self.at_time_zone(instant, zone)?)?;
        if width.is_whole_days() { self.cast_time(start, Type::Date) } else { Ok(start) }
    }

    pub(super) fn date_trunc(&self, grain: Grain, time: Expression, zone: Option<Expression>) -> Result<Expression> {
        if time.ty == Type::Timestamp && zone.is_none() {
            return floor(grain.into(), Zone::UTC, time);
        }
        let time = self.expect(time, Type::Timestamptz, "what `date_trunc` takes")?;
        let Some(zone) = zone else { return floor(grain.into(), self.zone_of(&time), time) };
        if let Some(zone) = constant_zone(&zone)? {
            return floor(grain.into(), zone, time);
        }
        let buckets = Buckets { width: grain.into(), clock: Clock::Local };
        let timing = time.timing.clone().map(|timing| timing.in_buckets(buckets)).transpose()?;
        let arguments = [time, self.expect(zone, Type::Text, "a zone")?];
        Ok(Expression { timing, ..apply(Type::Timestamptz, Operation::BucketIn(grain.into()), arguments)? })
    }

    pub(super) fn at_time_zone(&self, time: Expression, zone: Expression) -> Result<Expression> {
        let fixed = constant_zone(&zone)?;
        let own = fixed.is_none().then(|| self.expect(zone, Type::Text, "a zone")).transpose()?;
        match time.ty {
            Type::Timestamp => to_instant(time, fixed, own),
            _ => to_wall(self.expect(time, Type::Timestamptz, "what is moved to a zone")?, fixed, own),
        }
    }

    pub(super) fn cast_time(&self, time: Expression, to: Type) -> Result<Expression> {
        let zone = Some(self.zone_of(&time));
        match (time.ty, to) {
            (from, _) if from == to => Ok(time),
            (Type::Timestamptz, _) => self.cast_time(to_wall(time, zone, None)?, to),
            (_, Type::Timestamptz) => to_instant(self.cast_time(time, Type::Timestamp)?, zone, None),
            _ => {
                let in_days = |timing: Timing| {
                    let own =
                        timing.buckets.as_ref().map(|buckets| buckets.width).filter(|width| width.is_whole_days());
                    let days = Buckets { width: own.unwrap_or(Grain::Day.into()), clock: wall_clock(&timing) };
                    if to == Type::Date { timing.in_buckets(days) } else { Ok(timing) }
                };
                let timing = time.timing.clone().map(in_days).transpose()?;
                Ok(Expression { timing, ..apply(to, Operation::Cast, [time])? })
            }
        }
    }

    pub(super) fn time_arithmetic(&self, operator: Arithmetic, mut operands: [Expression; 2]) -> Result<Expression> {
        if operator == Arithmetic::Add && !is_time(operands[0].ty) {
            operands.reverse();
        }
        let [left, right] = &operands;
        let is_difference =
            operator == Arithmetic::Subtract && operands.iter().all(|it| is_time(it.ty) || is_untyped(it));
        if is_difference {
            let ty = common_type(&operands)?;
            let [end, start] = operands.map(|operand| self.cast(operand, ty));
            return apply(
                if ty == Type::Date { Type::Int32 } else { Type::Interval },
                Operation::Elapsed,
                [end?, start?],
            );
        }
        if left.ty == Type::Date && matches!(right.ty, Type::Int16 | Type::Int32) {
            return apply(Type::Date, Operation::Arithmetic(operator), operands);
        }
        if !is_time(left.ty) || !(right.ty == Type::Interval || is_untyped(right) && left.ty != Type::Date) {
            return Err(unsupported(format_args!("this arithmetic on {} and {}", left.ty, right.ty)));
        }
        let (ty, zone) = match left.ty {
            Type::Timestamptz => (Type::Timestamptz, self.zone_of(left)),
            _ => (Type::Timestamp, Zone::UTC),
        };
        let [time, interval] = operands;
        let mut interval = self.cast(interval, Type::Interval)?;
        if operator == Arithmetic::Subtract {
            interval = apply(Type::Interval, Operation::Negate, [interval])?;
        }
        apply(ty, Operation::AddInterval(zone), [self.cast(time, ty)?, interval])
    }

    pub(super) fn extract(&self, written: &DateTimeField, time: Expression) -> Result<Expression> {
        let refusal = || unsupported(format_args!("`extract` of this field from {}", time.ty));
        let field = match written {
            DateTimeField::Epoch => Field::Epoch,
            DateTimeField::Year => Field::Year,
            DateTimeField::Quarter => Field::Quarter,
            DateTimeField::Month => Field::Month,
            DateTimeField::Week(None) => Field::Week,
            DateTimeField::Day => Field::Day,
            DateTimeField::Doy => Field::DayOfYear,
            DateTimeField::Dow => Field::DayOfWeek,
            DateTimeField::Isodow => Field::IsoDayOfWeek,
            DateTimeField::Hour if time.ty != Type::Date => Field::Hour,
            DateTimeField::Minute if time.ty != Type::Date => Field::Minute,
            DateTimeField::Second if time.ty != Type::Date => Field::Second,
            _ => return Err(refusal()),
        };
        let time = match time.ty {
            Type::Timestamptz | Type::Interval if field == Field::Epoch => time,
            Type::Timestamptz => self.cast_time(time, Type::Timestamp)?,
            Type::Timestamp | Type::Date => time,
            _ => return Err(refusal()),
        };
        let scale = Some(if matches!(field, Field::Epoch | Field::Second) { 6 } else { 0 });
        Ok(Expression { scale, ..apply(Type::Numeric, Operation::Extract(field), [time])? })
    }
}

fn constant_zone(zone: &Expression) -> Result<Option<Zone>> {
    let Node::Untyped(Some(name)) = &zone.node else { return Ok(None) };
    Zone::named(name)?;
    Zone::of_value(name.as_bytes()).map(Some).ok_or_else(|| unsupported(format_args!("the abbreviation '{name}'")))
}

fn wall_clock(timing: &Timing) -> Clock {
    timing.clock.clone().unwrap_or(Clock::Fixed(Zone::UTC))
}

/// `zone` is UTC unless the time is a `timestamptz`.
fn floor(mut width: Width, zone: Zone, time: Expression) -> Result<Expression> {
    if time.ty == Type::Date && !width.is_whole_days() {
        if !width.divides(Grain::Day.into()) {
            return Err(Error::settings(format_args!("a date cannot be put in {width}")));
        }
        width = Grain::Day.into();
    }
    let in_buckets = |timing: Timing| {
        let clock = if time.ty == Type::Timestamptz { Clock::Fixed(zone.clone()) } else { wall_clock(&timing) };
        timing.in_buckets(Buckets { width, clock })
    };
    let timing = time.timing.clone().map(in_buckets).transpose()?;
    Ok(Expression { timing, ..apply(time.ty, Operation::Bucket(Bucket { width, zone }), [time])? })
}

/// To a `fixed` zone, or else each row's `own`.
fn to_wall(instant: Expression, fixed: Option<Zone>, own: Option<Expression>) -> Result<Expression> {
    let clock = Some(fixed.clone().map_or(Clock::Local, Clock::Fixed));
    let timing = instant.timing.clone().map(|timing| Timing { clock, ..timing });
    let arguments: Vec<Expression> = [instant].into_iter().chain(own).collect();
    Ok(Expression { timing, ..apply(Type::Timestamp, Operation::ToWall(fixed), arguments)? })
}

fn to_instant(wall: Expression, fixed: Option<Zone>, own: Option<Expression>) -> Result<Expression> {
    // Read on another clock than its own, it is another time.
    let timing = wall.timing.clone().filter(|timing| fixed.is_some() && wall_clock(timing).zone() == fixed.as_ref());
    let timing = timing.map(|timing| Timing { clock: None, ..timing });
    let arguments: Vec<Expression> = [wall].into_iter().chain(own).collect();
    Ok(Expression { timing, ..apply(Type::Timestamptz, Operation::FromWall(fixed), arguments)? })
}
