//! Matches a file's column names to the declared ones.

use std::collections::HashMap;

use itertools::Itertools;
use millrace_codec::text::quote;
use millrace_model::{Field, closest_name};
use sha2::{Digest, Sha256};

use super::ReadOptions;

/// PostgreSQL's limit.
const MAX_NAME_BYTES: usize = 63;

/// The declared columns, found by their exact name or else in any case and spacing.
pub(super) struct Declared {
    exact: HashMap<String, Field>,
    /// `None` where two declared names are alike.
    loose: HashMap<String, Option<Field>>,
}

impl Declared {
    pub fn new(fields: &[Field]) -> Self {
        let mut loose = HashMap::new();
        for field in fields {
            loose.entry(letters(&field.name)).and_modify(|alike| *alike = None).or_insert_with(|| Some(field.clone()));
        }
        loose.remove("");
        Self { exact: fields.iter().map(|field| (field.name.clone(), field.clone())).collect(), loose }
    }

    /// Also finds a name that had to be [`shortened`], or to have `_` added because it is reserved.
    pub fn find(&self, name: &str) -> Option<&Field> {
        let loosely = |name: &str| self.loose.get(&letters(name))?.as_ref();
        let changed = || loosely(&shortened(name)).or_else(|| self.exact.get(&format!("{name}_")));
        self.exact.get(name).or_else(|| loosely(name)).or_else(changed)
    }
}

/// A name without what people vary in it.
pub fn letters(name: &str) -> String {
    name.chars().filter(|c| !c.is_whitespace() && !matches!(c, '_' | '-')).flat_map(char::to_lowercase).collect()
}

/// The name of an undeclared column of a table that people edit: `Order ID` is `order_id`.
pub(super) fn tidy(name: &str) -> String {
    name.split_whitespace().join("_").to_lowercase()
}

/// A name that a table's column can have. One that is too long ends in a hash, since such names often begin alike.
pub fn shortened(name: &str) -> String {
    if name.len() <= MAX_NAME_BYTES {
        return name.to_owned();
    }
    let hash = hex::encode(&Sha256::digest(letters(name))[..4]);
    let start = tidy(name);
    format!("{}_{hash}", &start[..start.floor_char_boundary(MAX_NAME_BYTES - 1 - hash.len())])
}

/// Checks that no name repeats, and that no declared column is missing.
pub(super) fn check<'a>(names: impl Iterator<Item = &'a str>, options: &ReadOptions) -> Result<(), String> {
    let names: Vec<&str> = names.collect();
    if let Some(name) = names.iter().duplicates().next() {
        return Err(format!("two columns are named {}", quote(name)));
    }
    match options
        .fields
        .iter()
        .find(|field| !names.contains(&field.name.as_str()) && !options.optional.contains(&field.name))
    {
        Some(missing) if !options.allow_missing => {
            let hint = match closest_name(&missing.name, names.iter().copied()) {
                Some(closest) => format!("the closest name is {}", quote(closest)),
                None => format!("the columns start with {}", names.iter().take(8).map(|name| quote(name)).join(", ")),
            };
            Err(format!("there is no column {}; {hint}", quote(&missing.name)))
        }
        _ => Ok(()),
    }
}

/// The indexes of `fields` in the order of the result: the declared one if all are declared.
pub(super) fn order(fields: &[Field], options: &ReadOptions) -> Vec<usize> {
    let place = |field: &Field| options.fields.iter().position(|declared| declared.name == field.name);
    let mut order: Vec<usize> = (0..fields.len()).collect();
    if let Some(places) = fields.iter().map(place).collect::<Option<Vec<_>>>() {
        order.sort_by_key(|&index| places[index]);
    }
    order
}
