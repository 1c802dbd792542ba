//! Write Millrace plugins in Rust.
//!
//! Implement one of [`Filter`], [`Map`], [`Transform`], [`Aggregator`] and [`Ordered`], and name it in [`export!`].
//! The crate is a `cdylib` for `wasm32-unknown-unknown` or `wasm32-wasip2`. It also compiles natively, where
//! [`Step`] runs it in unit tests.
//!
//! ```
//! use millrace_plugin::{Batch, Column, Filter, Input, Result, Setup, Step, types::Text};
//!
//! #[derive(serde::Serialize, serde::Deserialize)]
//! struct Settings {
//!     prefix: String,
//! }
//!
//! struct SkipPrefix {
//!     path: Input<Text>,
//!     prefix: String,
//! }
//!
//! impl Filter for SkipPrefix {
//!     fn open(setup: &mut Setup) -> Result<Self> {
//!         let Settings { prefix } = setup.settings()?;
//!         Ok(Self { path: setup.read("path")?, prefix })
//!     }
//!
//!     fn keep(&mut self, batch: &Batch) -> Result<Vec<bool>> {
//!         Ok(batch.get(self.path).map(|path| !path.is_some_and(|path| path.starts_with(&self.prefix))))
//!     }
//! }
//!
//! millrace_plugin::export!(filter: SkipPrefix);
//!
//! let input = [("path", Column::of::<Text>(["/health", "/cart"]))];
//! let setup = Setup::for_columns(&input).with_settings(&Settings { prefix: "/health".into() });
//! let mut step = Step::filter::<SkipPrefix>(setup)?;
//! assert_eq!(step.run(&input)?[0].mask(), [false, true]);
//! # Ok::<(), millrace_plugin::Error>(())
//! ```

#![warn(missing_docs)]

#[cfg(feature = "arrow")]
mod arrow;
mod batch;
mod column;
#[cfg(target_family = "wasm")]
#[doc(hidden)]
pub mod component;
mod equality;
mod error;
mod kinds;
mod log;
mod ordered;
mod plan;
mod reader;
mod setup;
mod step;
pub mod types;
mod values;

pub use batch::{Batch, Input, Lookup, Output, Rows};
pub use column::Column;
pub use error::{Error, Result, closest};
pub use kinds::{Aggregator, Filter, Map, Ordered, Transform};
#[doc(hidden)]
pub use log::write_line;
pub use plan::{Field, Grain, Kind, Merge, Plan, TimeBucket};
pub use reader::Reader;
pub use setup::Setup;
pub use step::{Piece, Step};
pub use types::{ColumnType, IntoValue, Type};
pub use values::{BitString, Decimal, IntervalValue, Items};

/// Makes a type the plugin of this crate: `export!(filter: MyFilter)`.
///
/// The kinds are `filter`, `map`, `transform`, `aggregator` and `ordered`.
#[macro_export]
macro_rules! export {
    ($kind:ident: $plugin:ty) => {
        const _: () = {
            const OPEN: fn($crate::Setup) -> $crate::Result<$crate::Step> = $crate::Step::$kind::<$plugin>;
            $crate::export_component!(OPEN);
        };
    };
}

#[cfg(target_family = "wasm")]
#[doc(hidden)]
#[macro_export]
macro_rules! export_component {
    ($open:ident) => {
        struct MillraceComponent;

        impl $crate::component::Entry for MillraceComponent {
            const OPEN: fn($crate::Setup) -> $crate::Result<$crate::Step> = $open;
        }

        $crate::component::bindings::export_bindings!(MillraceComponent with_types_in $crate::component::bindings);
    };
}

#[cfg(not(target_family = "wasm"))]
#[doc(hidden)]
#[macro_export]
macro_rules! export_component {
    ($open:ident) => {
        let _ = $open;
    };
}
