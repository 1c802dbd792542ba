//! The exports of the component. Buffers move between the bindings and [`Column`] without a copy.

use std::cell::RefCell;

use bindings::{exports::millrace::plugin::step::Guest, millrace::plugin::types as wit};

use crate::{Batch, Column, Error, Field, Kind, Lookup, Piece, Plan, Result, Setup, Step, Type};

#[allow(missing_docs)]
pub mod bindings {
    wit_bindgen::generate!({
        path: "../wit",
        world: "plugin",
        pub_export_macro: true,
        export_macro_name: "export_bindings",
    });
}

/// How [`export!`](crate::export) names the plugin.
pub trait Entry {
    const OPEN: fn(Setup) -> Result<Step>;
}

/// The step of this instance, with the types of the columns that `push` and `merge` are given.
struct Opened {
    step: Step,
    read: Vec<Type>,
    merged: Vec<Type>,
}

thread_local! {
    static OPENED: RefCell<Option<Opened>> = const { RefCell::new(None) };
}

fn with<T>(call: impl FnOnce(&mut Opened) -> Result<T>) -> Result<T, wit::Failure> {
    OPENED
        .with_borrow_mut(|opened| call(opened.as_mut().ok_or_else(|| Error::other("the step is not open"))?))
        .map_err(failure)
}

impl<E: Entry> Guest for E {
    fn open(request: wit::Request) -> Result<wit::Plan, wit::Failure> {
        #[cfg(target_os = "unknown")]
        std::panic::set_hook(Box::new(|panic| crate::log!("{panic}")));
        open(request, E::OPEN).map_err(failure)
    }

    fn push(input: wit::Batch) -> Result<(), wit::Failure> {
        with(|opened| opened.step.push(&Batch::new(input.rows as usize, lift(input, &opened.read))))
    }

    fn next() -> Result<Option<wit::Output>, wit::Failure> {
        with(|Opened { step, .. }| {
            Ok(step.next_piece()?.map(|piece| match piece {
                Piece::Mask(mask) => wit::Output::Mask(mask.into_iter().map(u8::from).collect()),
                Piece::Rows(rows) => {
                    let data = lower(rows.rows(), rows.columns);
                    match step.plan().kind {
                        Kind::Transform => wit::Output::Derived(wit::Derived { data, origins: rows.origins }),
                        _ => wit::Output::Rows(data),
                    }
                }
            }))
        })
    }

    fn flush() -> Result<(), wit::Failure> {
        with(|opened| {
            opened.step.flush();
            Ok(())
        })
    }

    fn merge(stored: wit::Batch, fresh: wit::Batch) -> Result<wit::Batch, wit::Failure> {
        with(|Opened { step, merged, .. }| {
            Ok(lower(stored.rows as usize, step.merge(lift(stored, merged), lift(fresh, merged))?))
        })
    }
}

fn open(request: wit::Request, open: fn(Setup) -> Result<Step>) -> Result<wit::Plan> {
    // A later host may offer types that this version does not know; the plugin can do without those columns.
    let known = |field: wit::Field| Some(Field { ty: field.type_name.parse().ok()?, name: field.name });
    let input: Vec<Field> = request.input.into_iter().filter_map(known).collect();
    let lookups = request.lookups.into_iter().map(lookup).collect::<Result<_>>()?;
    let (settings, extensions) = (request.settings, request.extensions);
    let step = open(Setup { settings, lookups, extensions, ..Setup::new(input.clone()) })?;
    let plan = step.plan().clone();
    let read = plan.reads.iter().filter_map(|name| input.iter().find(|field| field.name == *name));
    let merged = plan.merged_by_plugin().into_iter().map(|index| plan.output[index].ty).collect();
    let starts = (plan.kind == Kind::Ordered).then_some(Type::Bool);
    OPENED.set(Some(Opened { step, read: read.map(|field| field.ty).chain(starts).collect(), merged }));
    Ok(lower_plan(plan))
}

fn lookup(lookup: wit::Lookup) -> Result<Lookup> {
    let types = lookup.fields.iter().map(|field| field.type_name.parse()).collect::<Result<Vec<_>>>()?;
    let rows = lookup.data.rows as usize;
    let columns = lookup.fields.into_iter().map(|field| field.name).zip(lift(lookup.data, &types)).collect();
    Ok(Lookup { name: lookup.name, rows, columns })
}

fn lift(batch: wit::Batch, types: &[Type]) -> Vec<Column> {
    fn one(ty: Type, flat: &mut std::vec::IntoIter<wit::Column>) -> Column {
        let wit::Column { length, validity, offsets, values, keys } = flat.next().expect("one column a field");
        let items = if let Type::Array(item) = ty { Some(Box::new(one(*item, flat))) } else { None };
        Column { ty, length: length as usize, validity, offsets, values, keys, items }
    }
    let mut flat = batch.columns.into_iter();
    types.iter().map(|&ty| one(ty, &mut flat)).collect()
}

fn lower(rows: usize, columns: Vec<Column>) -> wit::Batch {
    let mut flat = Vec::new();
    for column in columns {
        let mut next = Some(column);
        while let Some(Column { length, validity, offsets, values, keys, items, .. }) = next {
            flat.push(wit::Column { length: length as u32, validity, offsets, values, keys });
            next = items.map(|items| *items);
        }
    }
    wit::Batch { rows: rows as u32, columns: flat }
}

fn lower_plan(plan: Plan) -> wit::Plan {
    wit::Plan {
        kind: match plan.kind {
            Kind::Filter => wit::Kind::Filter,
            Kind::Map => wit::Kind::Map,
            Kind::Transform => wit::Kind::Transform,
            Kind::Aggregator | Kind::Ordered => wit::Kind::Aggregator,
        },
        reads: plan.reads,
        output: plan.output.into_iter().map(|f| wit::Field { name: f.name, type_name: f.ty.to_string() }).collect(),
        drops: plan.drops,
        key: plan.key,
        merge: plan.merge.into_iter().map(|(name, rule)| (name, rule.name().into())).collect(),
        time: plan.time.map(|time| wit::TimeBucket {
            column: time.column,
            grain: time.grain.name().into(),
            zone: time.zone,
            source: time.source,
        }),
        state_format: plan.state_format,
        older_state_formats: plan.older_state_formats,
        behaviour: plan.behaviour,
        extensions: plan.extensions,
    }
}

fn failure(error: Error) -> wit::Failure {
    match error {
        Error::Settings(message) => wit::Failure::Settings(message),
        Error::Row { row, message } => wit::Failure::Row(wit::BadRow { row: row as u32, message }),
        Error::Other(message) => wit::Failure::Other(message),
    }
}
