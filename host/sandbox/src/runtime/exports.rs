//! The functions of the `step` interface.

use wasmtime::{
    Result, Store,
    component::{ComponentExportIndex, ComponentNamedList, InstancePre, Lift, Lower, TypedFunc, types::ComponentItem},
    error::Context,
    format_err,
};

use super::instance::State;
use crate::boundary::records::{Batch, BatchRef, Failure, Output, Plan, Request};

/// Wasmtime also finds any later 1.x under this name.
const INTERFACE: &str = "millrace:plugin/step@1.0.0";

pub type Answer<T> = (Result<T, Failure>,);

/// The functions of one instance. The arguments of a call need to live only as long as it does.
#[derive(Clone, Copy)]
pub struct Exports<'a> {
    pub open: TypedFunc<(Request<'a>,), Answer<Plan>>,
    pub push: TypedFunc<(BatchRef<'a>,), Answer<()>>,
    pub next: TypedFunc<(), Answer<Option<Output>>>,
    pub flush: TypedFunc<(), Answer<()>>,
    pub merge: TypedFunc<(BatchRef<'a>, BatchRef<'a>), Answer<Batch>>,
}

/// Where a component has the functions, shown to be of the right types.
pub struct ExportIndices {
    open: ComponentExportIndex,
    push: ComponentExportIndex,
    next: ComponentExportIndex,
    flush: ComponentExportIndex,
    merge: ComponentExportIndex,
}

impl ExportIndices {
    pub fn find(pre: &InstancePre<State>) -> Result<Self> {
        Ok(Self {
            open: find::<(Request,), Answer<Plan>>(pre, "open")?,
            push: find::<(BatchRef,), Answer<()>>(pre, "push")?,
            next: find::<(), Answer<Option<Output>>>(pre, "next")?,
            flush: find::<(), Answer<()>>(pre, "flush")?,
            merge: find::<(BatchRef, BatchRef), Answer<Batch>>(pre, "merge")?,
        })
    }

    /// Runs the guest's start functions.
    pub async fn instantiate(&self, pre: &InstancePre<State>, store: &mut Store<State>) -> Result<Exports<'static>> {
        let instance = pre.instantiate_async(&mut *store).await?;
        Ok(Exports {
            open: instance.get_typed_func(&mut *store, self.open)?,
            push: instance.get_typed_func(&mut *store, self.push)?,
            next: instance.get_typed_func(&mut *store, self.next)?,
            flush: instance.get_typed_func(&mut *store, self.flush)?,
            merge: instance.get_typed_func(&mut *store, self.merge)?,
        })
    }
}

fn find<Params, Results>(pre: &InstancePre<State>, name: &str) -> Result<ComponentExportIndex>
where
    Params: ComponentNamedList + Lower,
    Results: ComponentNamedList + Lift,
{
    let component = pre.component();
    let step =
        component.get_export_index(None, INTERFACE).ok_or_else(|| format_err!("it does not export `{INTERFACE}`"))?;
    let Some((ComponentItem::ComponentFunc(function), index)) = component.get_export(Some(&step), name) else {
        return Err(format_err!("its `{INTERFACE}` has no function `{name}`"));
    };
    function
        .typecheck::<Params, Results>(&pre.instance_type())
        .with_context(|| format!("its `{name}` differs from that of `{INTERFACE}`"))?;
    Ok(index)
}
