//! Turns the settings into keys and aggregates, or explains why they do not suit the input.

use std::borrow::Cow;

use millrace_plugin::{Batch, Column, Error, Grain, Input, Merge, Output, Result, Setup, TimeBucket, Type};

use crate::{
    Rollup,
    aggregate::{Aggregate, Kernel},
    bucket::{Bucket, Zone},
    expression::{self, Call, Function, Key, Term},
    groups::Groups,
    order::is_ordered,
    settings::Settings,
};

/// A [`Term`], ready to be computed once for each batch.
pub struct Operand {
    term: Term,
    input: Input,
    ty: Type,
    bucket: Option<Bucket>,
}

impl Operand {
    pub fn evaluate<'a>(&self, batch: &'a Batch) -> Cow<'a, Column> {
        let column = batch.column(self.input);
        self.bucket.as_ref().map_or(Cow::Borrowed(column), |bucket| Cow::Owned(bucket.apply(column)))
    }
}

pub fn plan(setup: &mut Setup) -> Result<Rollup> {
    let Settings { by, columns, zone } = setup.settings()?;
    if by.is_empty() && columns.is_empty() {
        return Err(Error::settings("give `with.by`, `with.columns` or both"));
    }
    let zone = Zone::named(zone.as_deref().unwrap_or("UTC")).map_err(|error| error.within("with.zone"))?;
    let partial = setup.extension("input.partial") == Some("true");
    let mut planner =
        Planner { setup, zone, partial, operands: Vec::new(), types: Vec::new(), unnest: None, timed: false };

    let mut problems = Vec::new();
    let mut keys = Vec::new();
    for (index, text) in by.iter().enumerate() {
        match planner.key(text) {
            Ok(key) => keys.push(key),
            Err(error) => problems.push(format!("with.by[{index}] = {text:?}: {error}")),
        }
    }
    let mut aggregates = Vec::new();
    for (name, text) in &columns {
        match planner.aggregate(name, text) {
            Ok(aggregate) => aggregates.push(aggregate),
            Err(error) => problems.push(format!("with.columns.{name} = {text:?}: {error}")),
        }
    }
    if !problems.is_empty() {
        return Err(Error::settings(problems.join("\n")));
    }
    let groups = Groups::new(&planner.types, planner.unnest);
    Ok(Rollup { operands: planner.operands, keys, groups, aggregates, written: 0 })
}

struct Planner<'a> {
    setup: &'a mut Setup,
    zone: Zone,
    /// Whether the input is another aggregator's partial result, whose rows may be split in any way.
    partial: bool,
    operands: Vec<Operand>,
    /// Of the keys so far.
    types: Vec<Type>,
    unnest: Option<usize>,
    timed: bool,
}

impl Planner<'_> {
    fn key(&mut self, text: &str) -> Result<(usize, Output)> {
        let Key { term, unnest, name } = match self.setup.type_of(text) {
            Ok(_) => Key { term: Term::column(text), unnest: false, name: text.into() },
            Err(_) => expression::key(text)?,
        };
        let operand = self.operand(&term)?;
        if self.upstream_rule(&term.column).is_some() {
            return Err(split(&term.column, "is not part of its key", "group by its key columns only"));
        }
        let ty = match (unnest, self.operands[operand].ty) {
            (false, ty) => ty,
            (true, Type::Array(_)) if self.unnest.is_some() => return Err(Error::settings("only one key can unnest")),
            (true, Type::Array(item)) => {
                self.unnest = Some(self.types.len());
                *item
            }
            (true, ty) => return Err(Error::settings(format_args!("`{}` is {ty}, not an array", term.column))),
        };
        if let (Some(grain), false) = (term.grain, self.timed) {
            let grain = if ty == Type::Date { grain.max(Grain::Day) } else { grain };
            let zone = self.zone.name().into();
            self.setup.time_bucket(TimeBucket { column: name.clone(), grain, zone, source: term.column });
            self.timed = true;
        }
        self.types.push(ty);
        Ok((operand, self.setup.key_any(&name, ty)))
    }

    fn aggregate(&mut self, name: &str, text: &str) -> Result<Aggregate> {
        let (kernel, terms) = match expression::call(text)? {
            Call::CountRows if self.partial => {
                return Err(Error::settings(
                    "the input is another aggregator's partial result, so counting its rows would depend on how \
                     they were split; count there, and sum that column here",
                ));
            }
            Call::CountRows => (Kernel::Count, Vec::new()),
            Call::Of(function, term) => self.of(function, term, 0.0)?,
            Call::Quantile(term, rank) => self.of(Function::Quantile, term, rank)?,
            Call::Ranked(function, term, by) => self.ranked(function, term, by)?,
        };
        let operands = terms.iter().map(|term| self.operand(term)).collect::<Result<_>>()?;
        Ok(Aggregate::declare(self.setup, name, kernel, operands))
    }

    fn of(&mut self, function: Function, term: Term, rank: f64) -> Result<(Kernel, Vec<Term>)> {
        let ty = self.setup.type_of(&term.column)?;
        if let Some(continued) = self.continued(function, &term, rank) {
            return Ok(continued);
        }
        let number = ty.is_integer() || matches!(ty, Type::Float32 | Type::Float64 | Type::Numeric);
        let item = if let Type::Array(item) = ty { *item } else { ty };
        let (kernel, suits) = match function {
            Function::Count => (Kernel::Count, true),
            // A sum of partial sums keeps their type, so that it is what one rollup would have given.
            Function::Sum => (Kernel::Sum { ty, widen: !self.partial }, number || ty == Type::Interval),
            Function::Avg => (Kernel::Avg(ty), number || ty == Type::Interval),
            Function::Min | Function::Max => (Kernel::Extreme { ty, max: function == Function::Max }, is_ordered(ty)),
            Function::BitOr => (Kernel::BitOr(ty), ty.is_integer() || matches!(ty, Type::Bool | Type::Bits)),
            Function::Union => (Kernel::Union(item), is_ordered(item)),
            Function::First | Function::Last => (Kernel::Arrival { ty, last: function == Function::Last }, true),
            Function::Distinct => (Kernel::Distinct { sketches: false }, true),
            Function::Quantile => (Kernel::Quantile { rank, sketches: false }, number),
        };
        if !suits {
            return Err(Error::settings(format_args!(
                "{} cannot take `{}`, which is {ty}",
                function.name(),
                term.column
            )));
        }
        if self.partial {
            self.check_split(function, &term.column)?;
        }
        Ok((kernel, vec![term]))
    }

    fn ranked(&mut self, function: Function, term: Term, by: Term) -> Result<(Kernel, Vec<Term>)> {
        let (ty, rank) = (self.setup.type_of(&term.column)?, self.setup.type_of(&by.column)?);
        if !is_ordered(rank) {
            return Err(Error::settings(format_args!("`{}` is {rank}, which has no order", by.column)));
        }
        if let Some(column) = [&term.column, &by.column].into_iter().find(|c| self.upstream_rule(c).is_some()) {
            let name = function.name();
            let help = format!("use key columns, or take {name}(x by t) there and {name}(x) of that column here");
            return Err(split(column, "is not part of its key", &help));
        }
        Ok((Kernel::Ranked { ty, by: rank, last: function == Function::Last }, vec![term, by]))
    }

    /// The aggregate that goes on from an upstream rollup's column of the same function, through its companions.
    fn continued(&self, function: Function, term: &Term, rank: f64) -> Option<(Kernel, Vec<Term>)> {
        let merged = |suffix: &str| {
            let name = format!("{}{suffix}", term.column);
            self.setup.type_of(&name).ok().filter(|_| self.upstream_rule(&name) == Some(Merge::Plugin))
        };
        let ty = merged("").filter(|_| term.grain.is_none())?;
        let kernel = match (function, ty) {
            (Function::Avg, Type::Numeric | Type::Float64 | Type::Interval) => Kernel::Avg(ty),
            (Function::Distinct, Type::Int64) => Kernel::Distinct { sketches: true },
            (Function::Quantile, Type::Float64) => Kernel::Quantile { rank, sketches: true },
            (Function::First, _) => Kernel::Ranked { ty, by: merged("_first_by")?, last: false },
            (Function::Last, _) => Kernel::Ranked { ty, by: merged("_last_by")?, last: true },
            _ => return None,
        };
        let outputs = kernel.outputs();
        let state = outputs[kernel.state_start()..].iter();
        let terms =
            state.map(|&(suffix, ty)| (merged(suffix)? == ty).then(|| Term::column(term.column.clone() + suffix)));
        Some((kernel, terms.collect::<Option<_>>()?))
    }

    /// Refuses a function whose result would depend on how the upstream aggregator split its rows.
    fn check_split(&self, function: Function, column: &str) -> Result<()> {
        use Function::*;
        let name = function.name();
        match (function, self.upstream_rule(column)) {
            (Min | Max | BitOr | Union | Distinct, None) => Ok(()),
            (Sum | Min | Max | BitOr | Union, Some(rule)) if rule.name() == name => Ok(()),
            (Count, _) => Err(split(column, "repeats with each split", "count there, and sum that column here")),
            (First | Last, _) => {
                let help = format!("take {name}(x by t) there and {name}(x) of that column here, or use min or max");
                Err(split(column, "arrives in no fixed order", &help))
            }
            (_, rule) => {
                let what = if rule.is_some() { format!("was not made by {name}") } else { "is part of its key".into() };
                Err(split(column, &what, &format!("take {name} there too, and {name} of that column here")))
            }
        }
    }

    /// How the upstream aggregator merges a column, unless it is a key column or the input is plain rows.
    fn upstream_rule(&self, column: &str) -> Option<Merge> {
        let rule = self.setup.extension(&format!("input.merge.{column}")).filter(|_| self.partial)?;
        Some(Merge::named(rule).unwrap_or(Merge::Plugin))
    }

    fn operand(&mut self, term: &Term) -> Result<usize> {
        if let Some(index) = self.operands.iter().position(|operand| operand.term == *term) {
            return Ok(index);
        }
        let (input, ty) = self.setup.read_any(&term.column)?;
        let bucket = term.grain.map(|grain| Bucket::new(grain, ty, &self.zone)).transpose();
        let bucket = bucket.map_err(|error| error.within(format_args!("`{}`", term.column)))?;
        self.operands.push(Operand { term: term.clone(), input, ty, bucket });
        Ok(self.operands.len() - 1)
    }
}

fn split(column: &str, what: &str, help: &str) -> Error {
    Error::settings(format_args!(
        "the input is another aggregator's partial result and `{column}` {what}, so this would depend on how rows \
         were split; {help}"
    ))
}
