//! A document whose values remember where they were written.

use indexmap::IndexMap;
use millrace_model::{Place, Problem};
use serde_json::Value as Json;

#[derive(Clone)]
pub(crate) struct Node {
    pub value: Value,
    pub origin: Origin,
    /// The text before its variables were expanded, if it had any.
    pub written: Option<String>,
}

#[derive(Clone)]
pub(crate) enum Value {
    /// Text, a number, a boolean, or null.
    Scalar(Json),
    List(Vec<Node>),
    Table(Table),
}

pub(crate) type Table = IndexMap<String, Node>;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Origin {
    pub layer: Layer,
    /// Counted from 1; 0 for what has no lines.
    pub line: usize,
}

/// Which of a project's two documents something is in.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Layer {
    /// The one that was asked for.
    #[default]
    Own,
    /// The preset that it extends.
    Extended,
}

/// A problem whose line is known.
pub(crate) type Finding = (Origin, Problem);

impl Node {
    pub fn new(value: Value, origin: Origin) -> Self {
        Self { value, origin, written: None }
    }

    pub fn from_json(json: &Json) -> Self {
        let value = match json {
            Json::Array(items) => Value::List(items.iter().map(Self::from_json).collect()),
            Json::Object(entries) => {
                Value::Table(entries.iter().map(|(k, v)| (k.clone(), Self::from_json(v))).collect())
            }
            scalar => Value::Scalar(scalar.clone()),
        };
        Self::new(value, Origin::default())
    }

    pub fn to_json(&self) -> Json {
        match &self.value {
            Value::Scalar(scalar) => scalar.clone(),
            Value::List(items) => items.iter().map(Self::to_json).collect(),
            Value::Table(entries) => entries.iter().map(|(key, node)| (key.clone(), node.to_json())).collect(),
        }
    }

    pub fn as_str(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar(scalar) => scalar.as_str(),
            _ => None,
        }
    }

    pub fn child(&self, part: &str) -> Option<&Self> {
        match &self.value {
            Value::Scalar(_) => None,
            Value::List(items) => items.get(part.parse::<usize>().ok()?),
            Value::Table(entries) => entries.get(part),
        }
    }

    /// Takes an entry out of a table.
    pub fn remove(&mut self, key: &str) -> Option<Self> {
        match &mut self.value {
            Value::Table(entries) => entries.shift_remove(key),
            _ => None,
        }
    }

    /// The value at `place` or else its nearest ancestor, and how many of the place's parts lead to it.
    pub fn nearest(&self, place: &Place) -> (&Self, usize) {
        let mut node = self;
        for (depth, part) in place.0.iter().enumerate() {
            match node.child(part) {
                Some(child) => node = child,
                None => return (node, depth),
            }
        }
        (node, place.0.len())
    }

    /// About how many bytes it takes to write.
    pub fn weight(&self) -> usize {
        8 + match &self.value {
            Value::Scalar(scalar) => scalar.as_str().map_or(0, str::len),
            Value::List(items) => items.iter().map(Self::weight).sum(),
            Value::Table(entries) => entries.iter().map(|(key, node)| key.len() + node.weight()).sum(),
        }
    }

    /// What it is, for a message. Never the value, which may be a secret.
    pub fn kind(&self) -> &'static str {
        match &self.value {
            Value::Scalar(Json::String(_)) => "text",
            Value::Scalar(Json::Bool(_)) => "a boolean",
            Value::Scalar(Json::Number(number)) if number.is_f64() => "a decimal number",
            Value::Scalar(Json::Number(_)) => "a number",
            Value::Scalar(_) => "null",
            Value::List(_) => "a list",
            Value::Table(_) => "a table",
        }
    }
}
