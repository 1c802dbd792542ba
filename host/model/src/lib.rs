//! The types, batches and definitions that all parts of Millrace share. Nothing here does I/O.

mod batch;
pub mod bytes;
mod column;
pub mod definition;
mod plan;
mod problem;
mod region;
mod secrets;
pub mod text;
mod time;
mod types;
mod units;
pub mod url;
mod variables;

pub use batch::Batch;
pub use column::Column;
pub use plan::{
    Grain, Grouping, LookupTable, MergeRule, Properties, Reach, STARTS_GROUP, StepKind, StepPlan, TimeBucket,
};
pub use problem::{Place, Problem, closest_name};
pub use region::{Region, Tenant, TimeRange, Times};
pub use secrets::Secret;
pub use time::Time;
pub use types::{Field, Fields, MAX_SCALE, MAX_WHOLE_DIGITS, Type};
pub use units::{NumericForm, Size, Span, Zone};
pub use variables::{Template, VariableError, Variables};
