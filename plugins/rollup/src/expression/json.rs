//! Parts of JSON documents. Each keeps the text that it has there, which for `jsonb` is PostgreSQL's own.

use std::fmt;

use serde::{
    Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use super::{Fault, Value};

const NO_JSON: Fault = Fault::Invalid("the value is not JSON");

/// The member with a name, or the item at an index. A negative one counts from the end.
pub fn field(document: &str, key: &Value, jsonb: bool) -> Result<Option<String>, Fault> {
    let document = document.trim_ascii();
    let found = match (document.bytes().next(), key) {
        (Some(b'{'), Value::Bytes(_)) => member(document, key.text())?,
        (Some(b'['), Value::Integer(index)) => {
            let items = items(document)?;
            let index = if *index < 0 { index + items.len() as i64 } else { *index };
            usize::try_from(index).ok().and_then(|index| items.get(index)).map(|item| item.get())
        }
        (Some(b'{'), _) => None,
        (_, Value::Integer(0 | -1)) if jsonb => Some(document),
        _ => None,
    };
    Ok(found.map(str::to_owned))
}

/// A string without its quotes, a null as SQL's, and anything else as it is.
pub fn text(value: Value<'_>) -> Result<Value<'_>, Fault> {
    match value.bytes() {
        b"null" => Ok(Value::Null),
        [b'"', ..] => serde_json::from_str::<String>(value.text()).map(Value::from).or(Err(NO_JSON)),
        _ => Ok(value),
    }
}

/// Whether it is the name of a member, an item, or the document itself.
pub fn has_key(document: &str, key: &Value) -> Result<bool, Fault> {
    let is_key = |json: &str| serde_json::from_str::<String>(json).is_ok_and(|text| text == key.text());
    Ok(match document.trim_ascii().bytes().next() {
        Some(b'{') => member(document, key.text())?.is_some(),
        Some(b'[') => items(document)?.iter().any(|item| is_key(item.get())),
        _ => is_key(document),
    })
}

fn items(array: &str) -> Result<Vec<&RawValue>, Fault> {
    serde_json::from_str(array).or(Err(NO_JSON))
}

/// The last with that name.
fn member<'a>(object: &'a str, name: &str) -> Result<Option<&'a str>, Fault> {
    serde_json::Deserializer::from_str(object).deserialize_map(Member(name)).or(Err(NO_JSON))
}

struct Member<'a>(&'a str);

impl<'de> Visitor<'de> for Member<'_> {
    type Value = Option<&'de str>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
        let mut found = None;
        while let Some((quoted, value)) = map.next_entry::<&RawValue, &RawValue>()? {
            let is_it = match quoted.get() {
                escaped if escaped.contains('\\') => {
                    serde_json::from_str::<String>(escaped).is_ok_and(|it| it == self.0)
                }
                plain => plain[1..plain.len() - 1] == *self.0,
            };
            if is_it {
                found = Some(value.get());
            }
        }
        Ok(found)
    }
}
