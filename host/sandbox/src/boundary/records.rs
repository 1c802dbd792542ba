//! The records of `wit/plugin.wit`, which documents them.
//!
//! They are written out, not generated, so that a batch can borrow its buffers on the way in and be copied once.
//! Compiling a plugin checks its types against these.

#[cfg(feature = "runtime")]
use wasmtime::component::{ComponentType, Lift, Lower};

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lift, Lower), component(record))]
pub struct Field {
    pub name: String,
    #[cfg_attr(feature = "runtime", component(name = "type-name"))]
    pub type_name: String,
}

#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lift), component(record))]
pub struct Column {
    pub length: u32,
    pub validity: Vec<u8>,
    pub offsets: Vec<u32>,
    pub values: Vec<u8>,
    pub keys: Option<Vec<u32>>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lower), component(record))]
pub struct ColumnRef<'a> {
    pub length: u32,
    pub validity: &'a [u8],
    pub offsets: &'a [u32],
    pub values: &'a [u8],
    pub keys: Option<&'a [u32]>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lift), component(record))]
pub struct Batch {
    pub rows: u32,
    pub columns: Vec<Column>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lower), component(record))]
pub struct BatchRef<'a> {
    pub rows: u32,
    pub columns: Vec<ColumnRef<'a>>,
}

#[cfg_attr(feature = "runtime", derive(ComponentType, Lower), component(record))]
pub struct Lookup<'a> {
    pub name: &'a str,
    pub fields: Vec<Field>,
    pub data: BatchRef<'a>,
}

#[cfg_attr(feature = "runtime", derive(ComponentType, Lower), component(record))]
pub struct Request<'a> {
    pub settings: Vec<u8>,
    pub input: Vec<Field>,
    pub lookups: Vec<Lookup<'a>>,
    pub extensions: &'a [(String, String)],
}

#[derive(Clone, Copy, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lift), component(enum))]
#[repr(u8)]
pub enum Kind {
    #[cfg_attr(feature = "runtime", component(name = "filter"))]
    Filter,
    #[cfg_attr(feature = "runtime", component(name = "map"))]
    Map,
    #[cfg_attr(feature = "runtime", component(name = "transform"))]
    Transform,
    #[cfg_attr(feature = "runtime", component(name = "aggregator"))]
    Aggregator,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lift), component(record))]
pub struct TimeBucket {
    pub column: String,
    pub grain: String,
    pub zone: String,
    pub source: String,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lift), component(record))]
pub struct Plan {
    pub kind: Kind,
    pub reads: Vec<String>,
    pub output: Vec<Field>,
    pub drops: Vec<String>,
    pub key: Vec<String>,
    pub merge: Vec<(String, String)>,
    pub time: Option<TimeBucket>,
    #[cfg_attr(feature = "runtime", component(name = "state-format"))]
    pub state_format: String,
    #[cfg_attr(feature = "runtime", component(name = "older-state-formats"))]
    pub older_state_formats: Vec<String>,
    pub behaviour: String,
    pub extensions: Vec<(String, String)>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lift), component(record))]
pub struct Derived {
    pub data: Batch,
    pub origins: Vec<u32>,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lift), component(variant))]
pub enum Output {
    #[cfg_attr(feature = "runtime", component(name = "mask"))]
    Mask(Vec<u8>),
    #[cfg_attr(feature = "runtime", component(name = "rows"))]
    Rows(Batch),
    #[cfg_attr(feature = "runtime", component(name = "derived"))]
    Derived(Derived),
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lift), component(record))]
pub struct BadRow {
    pub row: u32,
    pub message: String,
}

#[derive(Clone, Debug)]
#[cfg_attr(feature = "runtime", derive(ComponentType, Lift), component(variant))]
pub enum Failure {
    #[cfg_attr(feature = "runtime", component(name = "settings"))]
    Settings(String),
    #[cfg_attr(feature = "runtime", component(name = "row"))]
    Row(BadRow),
    #[cfg_attr(feature = "runtime", component(name = "other"))]
    Other(String),
}

impl From<&millrace_model::Field> for Field {
    fn from(field: &millrace_model::Field) -> Self {
        Self { name: field.name.clone(), type_name: field.ty.to_string() }
    }
}
