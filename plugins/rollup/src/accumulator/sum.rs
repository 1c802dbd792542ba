//! `count`, `sum` and `avg`.

use std::ops::Range;

use exact::Exact;
use millrace_plugin::{
    Column, Error, IntervalValue, Result, Type,
    types::{Float64, Int64, Interval, Numeric},
};

use super::Accumulator;
use crate::{groups::Hits, order::float};

#[derive(Default)]
pub struct Count(Vec<i64>);

impl Accumulator for Count {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.0.resize(hits.group_count, 0);
        match inputs {
            [column] => hits.present(column).for_each(|hit| self.0[hit.group] += 1),
            _ => hits.groups.iter().for_each(|&group| self.0[group as usize] += 1),
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        self.0[groups].iter().for_each(|&count| out[0].push::<Int64>(count));
        Ok(())
    }
}

/// A total and a count for each group. With a second input, that counts the values behind each one of the first.
/// With three outputs, it writes an average and its companions.
#[derive(Default)]
pub struct Sum<T> {
    totals: Vec<T>,
    counts: Vec<i64>,
}

impl<T: Total> Accumulator for Sum<T> {
    fn add(&mut self, inputs: &[&Column], hits: &Hits) -> Result<()> {
        self.totals.resize(hits.group_count, T::default());
        self.counts.resize(hits.group_count, 0);
        let column = inputs[0];
        let weight = i64::from(inputs.len() == 1);
        for hit in hits.present(column) {
            self.totals[hit.group].add(column, hit.entry).map_err(|message| Error::row(hit.row, message))?;
            self.counts[hit.group] += weight;
        }
        let Some(counts) = inputs.get(1) else { return Ok(()) };
        for hit in hits.all(counts) {
            let count = if counts.is_null(hit.entry) { 0 } else { counts.integer(hit.entry) };
            let fits = count >= 0 && (count == 0) == column.is_null(column.entry(hit.row));
            let total = self.counts[hit.group].checked_add(count).filter(|_| fits);
            self.counts[hit.group] =
                total.ok_or_else(|| Error::other("its `_sum` and `_count` do not belong together"))?;
        }
        Ok(())
    }

    fn write(&mut self, groups: Range<usize>, out: &mut [Column]) -> Result<()> {
        for (total, &count) in self.totals[groups.clone()].iter().zip(&self.counts[groups]) {
            let (mean, sum) = match &mut *out {
                [mean, sum, counts] => {
                    counts.push::<Int64>(count);
                    (Some(mean), sum)
                }
                only => (None, &mut only[0]),
            };
            if count == 0 {
                mean.into_iter().chain([sum]).for_each(Column::push_null);
                continue;
            }
            total.write(sum).ok_or_else(|| Error::other(format_args!("the sum does not fit {}", sum.ty())))?;
            if let Some(mean) = mean {
                total.write_mean(count, mean);
            }
        }
        Ok(())
    }
}

/// A running total, wide enough that the order of the values cannot make it overflow.
pub trait Total: Clone + Default {
    fn add(&mut self, column: &Column, entry: usize) -> Result<(), &'static str>;

    /// Gives `None` if the total does not fit the column.
    fn write(&self, out: &mut Column) -> Option<()>;

    fn write_mean(&self, count: i64, out: &mut Column);
}

impl Total for i128 {
    #[inline(always)]
    fn add(&mut self, column: &Column, entry: usize) -> Result<(), &'static str> {
        *self += Self::from(column.integer(entry));
        Ok(())
    }

    fn write(&self, out: &mut Column) -> Option<()> {
        match out.ty() {
            Type::Numeric => out.push::<Numeric>(self.to_string()),
            _ => out.push::<Int64>(i64::try_from(*self).ok()?),
        }
        Some(())
    }

    fn write_mean(&self, count: i64, out: &mut Column) {
        Exact::Small(*self, 0).write_mean(count, out);
    }
}

impl Total for f64 {
    #[inline(always)]
    fn add(&mut self, column: &Column, entry: usize) -> Result<(), &'static str> {
        *self += column.raw(entry).map_or(0.0, float);
        Ok(())
    }

    fn write(&self, out: &mut Column) -> Option<()> {
        out.push::<Float64>(*self);
        Some(())
    }

    fn write_mean(&self, count: i64, out: &mut Column) {
        out.push::<Float64>(self / count as f64);
    }
}

impl Total for Exact {
    fn add(&mut self, column: &Column, entry: usize) -> Result<(), &'static str> {
        Self::parse(column.raw(entry).unwrap_or_default()).map(|value| Self::add(self, &value))
    }

    fn write(&self, out: &mut Column) -> Option<()> {
        out.push::<Numeric>(self.to_string());
        Some(())
    }

    fn write_mean(&self, count: i64, out: &mut Column) {
        out.push::<Numeric>(self.divide(&count.into()).map(|mean| mean.to_string()));
    }
}

#[derive(Clone, Default)]
pub struct Intervals {
    months: i64,
    days: i64,
    microseconds: i128,
}

impl Total for Intervals {
    fn add(&mut self, column: &Column, entry: usize) -> Result<(), &'static str> {
        let raw = column.raw(entry).and_then(<[u8]>::first_chunk).ok_or("the value is not an interval")?;
        let IntervalValue { months, days, microseconds } = IntervalValue::from_le_bytes(*raw);
        self.months += i64::from(months);
        self.days += i64::from(days);
        self.microseconds += i128::from(microseconds);
        Ok(())
    }

    fn write(&self, out: &mut Column) -> Option<()> {
        let (months, days) = (self.months.try_into().ok()?, self.days.try_into().ok()?);
        out.push::<Interval>(IntervalValue { months, days, microseconds: self.microseconds.try_into().ok()? });
        Some(())
    }

    /// As in PostgreSQL, a part of a month becomes days, and a part of a day becomes time, each to six places.
    fn write_mean(&self, count: i64, out: &mut Column) {
        let six_places = |value: f64| (value * 1e6).round_ties_even() / 1e6;
        let share = |total: f64| total / count as f64;
        let (months, days) = (share(self.months as f64), share(self.days as f64));
        let more_days = six_places(months.fract() * 30.0);
        let seconds = six_places((days.fract() + more_days.fract()) * 86_400.0);
        out.push::<Interval>(IntervalValue {
            months: months as i32,
            days: (days.trunc() + more_days.trunc() + (seconds / 86_400.0).trunc()) as i32,
            microseconds: (share(self.microseconds as f64) + seconds % 86_400.0 * 1e6).round_ties_even() as i64,
        });
    }
}
