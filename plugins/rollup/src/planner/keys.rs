//! The entries of `by`.

use millrace_plugin::{Error, Grain, Result, TimeBucket, Type};
use sqlparser::ast::Expr;

use super::Planner;
use crate::{
    calendar::Zone,
    expression::Expression,
    sql::{self, Call},
    timing::{Buckets, Clock},
};

pub struct Key {
    pub name: String,
    pub ty: Type,
    pub operand: usize,
    pub unnests: bool,
    expression: Expression,
}

impl Planner<'_> {
    pub fn key(&mut self, text: &str, earlier: &[Key]) -> Result<Key> {
        let (syntax, alias) = match self.setup.type_of(text) {
            Ok(_) => (Expr::Identifier(sqlparser::ast::Ident::with_quote('"', text)), None),
            Err(_) => sql::parse_aliased(text, &self.input_names())?,
        };
        let call = if let Expr::Function(function) = &syntax { Call::of(function)? } else { Call::default() };
        let unnests = call.name == "unnest" && call.arguments.len() == 1 && call.is_plain();
        let expression = self.bind(if unnests { call.arguments[0] } else { &syntax })?;
        self.check_keys_only(&expression, "group by its key columns only")?;
        expression.source_type.check_grouping()?;

        let column = self.name_of(&expression);
        let is_bucket = call.name == "bucket" || Grain::named(&call.name).is_some();
        let name = alias.or(if is_bucket { Some(call.name) } else { column.clone() });
        let name = name.ok_or_else(|| Error::settings("an expression needs a name; end it with `as NAME`"))?;
        let ty = match (unnests, expression.ty) {
            (false, ty) => ty,
            (true, Type::Array(_)) if earlier.iter().any(|key| key.unnests) => {
                return Err(Error::settings("only one key can unnest"));
            }
            (true, Type::Array(item)) => *item,
            (true, ty) => {
                return Err(Error::settings(format_args!("`{}` is {ty}, not an array", column.unwrap_or(name))));
            }
        };

        expression.source_type.declare(self.setup, &name);
        expression.timing.iter().for_each(|timing| timing.declare(self.setup, &name));
        if unnests || column.as_ref() != Some(&name) {
            self.setup.set_property(&name, "derived", "true");
            let bucketed = key_buckets(&expression).filter(|(_, buckets)| buckets.clock != Clock::Local);
            if let Some(source) = column.as_deref().or(bucketed.map(|(source, _)| source)) {
                self.setup.set_property(&name, "source", source);
            }
        }
        let operand = self.operands.add(expression.clone(), None, &format!("key `{name}`"));
        Ok(Key { name, ty, operand, unnests, expression })
    }

    /// The output's time is the first bucket in one zone, or else the first in each row's own.
    pub fn declare_time(&mut self, keys: &[Key]) {
        let timed = keys.iter().filter_map(|key| Some((key, key_buckets(&key.expression)?)));
        if let Some((key, (source, buckets))) = timed.min_by_key(|(_, (_, buckets))| buckets.clock == Clock::Local) {
            self.setup.time_bucket(TimeBucket {
                column: key.name.clone(),
                grain: buckets.width.grain(),
                zone: buckets.clock.zone().map_or("UTC", Zone::name).into(),
                source: source.into(),
            });
        }
    }
}

/// The input column that a key puts in buckets, if its values are their starts.
fn key_buckets(key: &Expression) -> Option<(&str, &Buckets)> {
    let timing = key.timing.as_ref().filter(|_| key.as_column().is_none())?;
    let buckets = timing.buckets.as_ref()?;
    let is_start = match key.ty {
        Type::Timestamptz => buckets.clock != Clock::Local,
        _ => buckets.clock == timing.clock.clone().unwrap_or(Clock::Fixed(Zone::UTC)),
    };
    is_start.then_some((&timing.source, buckets))
}
