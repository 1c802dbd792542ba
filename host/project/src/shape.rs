//! What a definition may hold, read from the JSON Schema of its types.

use std::sync::LazyLock;

use indexmap::IndexMap;
use millrace_model::{NumericForm, Size, Span, Zone, definition::Project};
use serde_json::Value as Json;

pub(crate) static SCHEMA: LazyLock<Schema> = LazyLock::new(|| Schema::read(schemars::schema_for!(Project).as_value()));

/// The named types. The first is `Project`.
pub(crate) struct Schema(pub IndexMap<String, Named>);

pub(crate) struct Named {
    pub shape: Shape,
    #[cfg_attr(not(test), expect(dead_code, reason = "for the reference"))]
    pub about: String,
}

pub(crate) enum Shape {
    Any,
    Boolean,
    Number {
        whole: bool,
        least: Option<f64>,
        most: Option<f64>,
    },
    Text,
    /// Text whose variables are read when it is used.
    Template,
    Unit(&'static Unit),
    /// One of some words, each with its meaning.
    Choice(IndexMap<String, String>),
    List(Box<Shape>),
    /// A table whose keys the user chooses.
    Map(Box<Shape>),
    /// A table whose keys are fixed.
    Record(IndexMap<String, Key>),
    Either(Vec<Shape>),
    Named(String),
}

pub(crate) struct Key {
    pub shape: Shape,
    pub required: bool,
    pub about: String,
    #[cfg_attr(not(test), expect(dead_code, reason = "for the reference"))]
    pub default: Option<Json>,
}

/// Text with a syntax of its own, which a JSON Schema does not capture.
pub(crate) struct Unit {
    name: &'static str,
    pub noun: &'static str,
    pub example: &'static str,
    pub check: fn(&str) -> Result<(), String>,
}

static UNITS: [Unit; 4] = [
    Unit {
        name: "NumericForm",
        noun: "a decimal type",
        example: "decimal(38, 4)",
        check: |text| text.parse::<NumericForm>().map(drop),
    },
    Unit { name: "Span", noun: "a length of time", example: "30s", check: |text| text.parse::<Span>().map(drop) },
    Unit { name: "Size", noun: "a size", example: "64MiB", check: |text| text.parse::<Size>().map(drop) },
    Unit { name: "Zone", noun: "a time zone", example: "Europe/Berlin", check: |text| text.parse::<Zone>().map(drop) },
];

impl Schema {
    fn read(root: &Json) -> Self {
        let definitions = root["$defs"].as_object().into_iter().flatten().map(|(name, schema)| (name.as_str(), schema));
        let types = [("Project", root)].into_iter().chain(definitions).map(|(name, schema)| {
            let shape = match UNITS.iter().find(|unit| unit.name == name) {
                Some(unit) => Shape::Unit(unit),
                None if name == "Template" => Shape::Template,
                None => Shape::read(schema),
            };
            (name.to_owned(), Named { shape, about: about(schema) })
        });
        Self(types.collect())
    }

    pub fn shape(&self, name: &str) -> &Shape {
        &self.0[name].shape
    }
}

impl Shape {
    /// What it does not understand becomes [`Shape::Any`], and is left to serde.
    fn read(schema: &Json) -> Self {
        if let Some(name) = schema["$ref"].as_str().and_then(|path| path.strip_prefix("#/$defs/")) {
            return Self::Named(name.to_owned());
        }
        if let Some(alternatives) = schema["anyOf"].as_array().or(schema["oneOf"].as_array()) {
            return if schema["properties"].is_object() { Self::Any } else { Self::read_alternatives(alternatives) };
        }
        let words: Vec<&str> = one_or_many(schema.get("const").unwrap_or(&schema["enum"])).collect();
        if !words.is_empty() {
            let meaning = if words.len() == 1 { about(schema) } else { String::new() };
            return Self::Choice(words.into_iter().map(|word| (word.to_owned(), meaning.clone())).collect());
        }
        let types: Vec<&str> = one_or_many(&schema["type"]).filter(|name| *name != "null").collect();
        match types[..] {
            ["boolean"] => Self::Boolean,
            ["string"] => Self::Text,
            [name @ ("integer" | "number")] => {
                let widest = (schema["format"] == "uint32").then_some(f64::from(u32::MAX));
                let least = schema["minimum"].as_f64();
                let most = schema["maximum"].as_f64().or(widest);
                Self::Number { whole: name == "integer", least, most }
            }
            ["array"] => Self::List(Box::new(Self::read(&schema["items"]))),
            ["object"] => match (schema["properties"].as_object(), &schema["additionalProperties"]) {
                (Some(properties), Json::Null | Json::Bool(false)) => {
                    let key = |name: &str, property: &Json| Key {
                        shape: Self::read(property),
                        required: one_or_many(&schema["required"]).any(|required| required == name),
                        about: about(property),
                        default: property.get("default").cloned(),
                    };
                    Self::Record(properties.iter().map(|(name, it)| (name.clone(), key(name, it))).collect())
                }
                (Some(_), _) => Self::Map(Box::new(Self::Any)),
                (None, values) => Self::Map(Box::new(Self::read(values))),
            },
            _ => Self::Any,
        }
    }

    fn read_alternatives(alternatives: &[Json]) -> Self {
        let mut words = IndexMap::new();
        let mut shapes = Vec::new();
        for shape in alternatives.iter().filter(|schema| schema["type"] != "null").map(Self::read) {
            match shape {
                Self::Choice(more) => words.extend(more),
                other => shapes.push(other),
            }
        }
        if !words.is_empty() {
            shapes.insert(0, Self::Choice(words));
        }
        if shapes.len() == 1 { shapes.remove(0) } else { Self::Either(shapes) }
    }

    /// The forms that a value may take, with no [`Shape::Named`] or [`Shape::Either`] among them.
    pub fn forms(&self) -> Vec<&Self> {
        match self {
            Self::Named(name) => SCHEMA.shape(name).forms(),
            Self::Either(shapes) => shapes.iter().flat_map(Self::forms).collect(),
            plain => vec![plain],
        }
    }

    /// Completes "must be".
    pub fn noun(&self) -> String {
        match self {
            Self::Any => "anything".into(),
            Self::Boolean => "true or false".into(),
            Self::Number { whole: true, .. } => "a whole number".into(),
            Self::Number { .. } => "a number".into(),
            Self::Text | Self::Template | Self::Choice(_) => "text".into(),
            Self::Unit(unit) => unit.noun.into(),
            Self::List(_) => "a list".into(),
            Self::Map(_) | Self::Record(_) => "a table".into(),
            Self::Either(_) | Self::Named(_) => {
                self.forms().into_iter().map(Self::noun).collect::<Vec<_>>().join(" or ")
            }
        }
    }

    /// How a value is written in TOML.
    pub fn example(&self) -> String {
        match self {
            Self::Boolean => "true".into(),
            Self::Number { least, .. } => least.unwrap_or(1.0).max(1.0).to_string(),
            Self::Any | Self::Text | Self::Template => "\"…\"".into(),
            Self::Unit(unit) => format!("\"{}\"", unit.example),
            Self::Choice(words) => words.keys().take(1).map(|word| format!("\"{word}\"")).collect(),
            Self::List(item) => format!("[{}]", item.example()),
            Self::Map(value) => format!("{{ NAME = {} }}", value.example()),
            Self::Record(keys) => {
                let required = keys.iter().filter(|(_, key)| key.required).map(|(name, _)| format!("{name} = …"));
                let entries = required.collect::<Vec<_>>().join(", ");
                format!("{{ {} }}", if entries.is_empty() { "…" } else { &entries })
            }
            Self::Either(_) | Self::Named(_) => self.forms().into_iter().take(1).map(Self::example).collect(),
        }
    }

    /// A value that fits, to stand in for a wrong one while the rest is checked.
    pub fn stand_in(&self) -> Json {
        match self {
            Self::Any | Self::Text | Self::Template => "?".into(),
            Self::Boolean => false.into(),
            Self::Number { least, .. } => (least.unwrap_or(0.0).ceil() as i64).into(),
            Self::Unit(unit) => unit.example.into(),
            Self::Choice(words) => words.keys().next().cloned().into(),
            Self::List(item) => Json::Array(vec![item.stand_in()]),
            Self::Map(_) => Json::Object(Default::default()),
            Self::Record(keys) => {
                keys.iter().filter(|(_, key)| key.required).map(|(name, key)| (name, key.shape.stand_in())).collect()
            }
            Self::Either(_) | Self::Named(_) => self.forms().first().map_or(Json::Null, |form| form.stand_in()),
        }
    }
}

fn one_or_many(json: &Json) -> impl Iterator<Item = &str> {
    json.as_array().map_or(std::slice::from_ref(json), Vec::as_slice).iter().filter_map(Json::as_str)
}

fn about(schema: &Json) -> String {
    schema["description"].as_str().unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ")
}
