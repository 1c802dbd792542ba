//! What a plugin is given, and what it declares, while it opens.

use serde::{Serialize, de::DeserializeOwned};

use crate::{
    Column, ColumnType, Error, Field, Input, Lookup, Merge, Output, Plan, Result, TimeBucket, Type, closest,
    ordered::Grouping,
};

/// A step's settings, input columns and lookups. It also records what the plugin reads and writes.
#[derive(Clone, Debug)]
pub struct Setup {
    pub(crate) settings: Vec<u8>,
    pub(crate) input: Vec<Field>,
    pub(crate) lookups: Vec<Lookup>,
    pub(crate) extensions: Vec<(String, String)>,
    pub(crate) plan: Plan,
    pub(crate) grouping: Grouping,
}

/// What the step is given.
impl Setup {
    /// The step's `with` table. An error names the setting at fault.
    pub fn settings<T: DeserializeOwned>(&self) -> Result<T> {
        // Going through a tree gives better messages, and far less code for each `T`, than reading MessagePack.
        let tree: serde_json::Value = rmp_serde::from_slice(&self.settings)?;
        serde_path_to_error::deserialize(&tree).map_err(|error| {
            let dot = if error.path().iter().next().is_some() { format!(".{}", error.path()) } else { String::new() };
            Error::settings(format_args!("with{dot}: {}", error.inner()))
        })
    }

    /// The columns that the step may read.
    pub fn input(&self) -> &[Field] {
        &self.input
    }

    /// The type of an input column, or an explanation that it is missing.
    pub fn type_of(&self, name: &str) -> Result<Type> {
        self.input.iter().find(|field| field.name == name).map(|field| field.ty).ok_or_else(|| {
            let known: Vec<&str> = self.input.iter().map(|field| field.name.as_str()).collect();
            Error::settings(format_args!("the input has no column `{name}`; {}", closest(name, &known)))
        })
    }

    /// One of the step's lookups, or an explanation that it is missing.
    pub fn lookup(&self, name: &str) -> Result<&Lookup> {
        self.lookups.iter().find(|lookup| lookup.name == name).ok_or_else(|| {
            let known: Vec<&str> = self.lookups.iter().map(|lookup| lookup.name.as_str()).collect();
            Error::settings(format_args!("the step has no lookup `{name}`; {}", closest(name, &known)))
        })
    }

    /// One of the request's `extensions`.
    pub fn extension(&self, name: &str) -> Option<&str> {
        self.extensions.iter().find(|(known, _)| known == name).map(|(_, value)| value.as_str())
    }

    /// What the host or an earlier step says of an input column: the extension `input.PROPERTY.COLUMN`.
    pub fn property(&self, column: &str, property: &str) -> Option<&str> {
        self.extension(&format!("input.{property}.{column}"))
    }
}

/// What the step declares.
impl Setup {
    /// Asks for an input column, which must be of type `T`.
    pub fn read<T: ColumnType>(&mut self, name: &str) -> Result<Input<T>> {
        match self.read_any(name)? {
            (input, ty) if ty == T::TYPE => Ok(Input::new(input.0)),
            (_, ty) => Err(Error::settings(format_args!("column `{name}` is {ty}, but the plugin needs {}", T::TYPE))),
        }
    }

    /// Asks for an input column of any type.
    pub fn read_any(&mut self, name: &str) -> Result<(Input, Type)> {
        let ty = self.type_of(name)?;
        let reads = &mut self.plan.reads;
        let index = reads.iter().position(|read| read == name).unwrap_or_else(|| {
            reads.push(name.into());
            reads.len() - 1
        });
        Ok((Input::new(index), ty))
    }

    /// Declares an output column. That of a map or a transform replaces an input column of the same name.
    pub fn write<T: ColumnType>(&mut self, name: &str) -> Output<T> {
        Output::new(self.write_any(name, T::TYPE).0)
    }

    /// The same as [`write`](Self::write), for a type known at run time.
    pub fn write_any(&mut self, name: &str, ty: Type) -> Output {
        self.plan.output.push(Field { name: name.into(), ty });
        Output::new(self.plan.output.len() - 1)
    }

    /// Has a map or a transform remove an input column.
    pub fn remove(&mut self, name: &str) -> Result<()> {
        self.type_of(name)?;
        self.plan.drops.push(name.into());
        Ok(())
    }

    /// Declares a column of an aggregator or an ordered step that is part of what identifies a row.
    pub fn key<T: ColumnType>(&mut self, name: &str) -> Output<T> {
        Output::new(self.key_any(name, T::TYPE).0)
    }

    /// The same as [`key`](Self::key), for a type known at run time.
    pub fn key_any(&mut self, name: &str, ty: Type) -> Output {
        self.plan.key.push(name.into());
        self.write_any(name, ty)
    }

    /// Declares a column of an aggregator and how two partial results of it combine.
    pub fn merged<T: ColumnType>(&mut self, name: &str, rule: Merge) -> Output<T> {
        Output::new(self.merged_any(name, T::TYPE, rule).0)
    }

    /// The same as [`merged`](Self::merged), for a type known at run time.
    pub fn merged_any(&mut self, name: &str, ty: Type, rule: Merge) -> Output {
        self.plan.merge.push((name.into(), rule));
        self.write_any(name, ty)
    }

    /// Declares that a key column is a time bucket, which lets users rebuild a range of time.
    pub fn time_bucket(&mut self, bucket: TimeBucket) {
        self.plan.time = Some(bucket);
    }

    /// Tells the host and later steps something of an output column: the extension `output.PROPERTY.COLUMN`.
    pub fn set_property(&mut self, column: &str, property: &str, value: &str) {
        self.plan.extensions.push((format!("output.{property}.{column}"), value.into()));
    }

    /// Names the format of the columns with [`Merge::Plugin`], and the older formats that `merge` can still read.
    pub fn state_format(&mut self, current: &str, older: &[&str]) {
        self.plan.state_format = current.into();
        self.plan.older_state_formats = older.iter().map(|&format| format.into()).collect();
    }

    /// Names what the plugin does. Change it whenever the same input would give other results; without it, every
    /// new build makes the metrics stale.
    pub fn behaviour(&mut self, version: &str) {
        self.plan.behaviour = version.into();
    }
}

/// Making one for a native test.
impl Setup {
    /// With the given input, and no settings or lookups.
    pub fn new(input: Vec<Field>) -> Self {
        const EMPTY_MAP: u8 = 0x80;
        Self {
            settings: vec![EMPTY_MAP],
            input,
            lookups: Vec::new(),
            extensions: vec![("host.ordered".into(), "1".into())],
            plan: Plan::default(),
            grouping: Grouping::default(),
        }
    }

    /// With the names and types of the given columns as its input.
    pub fn for_columns(columns: &[(&str, Column)]) -> Self {
        Self::new(columns.iter().map(|(name, column)| Field { name: (*name).into(), ty: column.ty() }).collect())
    }

    /// With the given settings. Panics if they cannot be serialized.
    #[must_use]
    pub fn with_settings(self, settings: &impl Serialize) -> Self {
        Self { settings: rmp_serde::to_vec_named(settings).expect("the settings can be serialized"), ..self }
    }

    /// With one more lookup.
    #[must_use]
    pub fn with_lookup(mut self, name: &str, columns: &[(&str, Column)]) -> Self {
        let rows = columns.first().map_or(0, |(_, column)| column.rows());
        let columns = columns.iter().map(|(name, column)| ((*name).into(), column.clone())).collect();
        self.lookups.push(Lookup { name: name.into(), rows, columns });
        self
    }

    /// With one more extension.
    #[must_use]
    pub fn with_extension(mut self, name: &str, value: &str) -> Self {
        self.extensions.push((name.into(), value.into()));
        self
    }
}
