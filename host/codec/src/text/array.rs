//! PostgreSQL's array literals, such as `{1,NULL,"a b"}`.

use millrace_model::Type;

use super::to_text;
use crate::value::Value;

/// What PostgreSQL skips around an item.
const SPACES: [char; 6] = [' ', '\t', '\n', '\r', '\x0b', '\x0c'];

pub(super) fn format(ty: &Type, items: &[Value<'_>]) -> String {
    let item = |value: &Value<'_>| {
        let text = to_text(ty, value);
        let special = text.contains(['{', '}', ',', '"', '\\']) || text.contains(SPACES);
        let reads_as_null = text.eq_ignore_ascii_case("null") && !matches!(value, Value::Null);
        if special || reads_as_null || text.is_empty() {
            format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\""))
        } else {
            text
        }
    };
    format!("{{{}}}", items.iter().map(item).collect::<Vec<_>>().join(","))
}

/// The text of each item, or `None` if `literal` is not an array of one dimension.
pub(super) fn split(literal: &str) -> Option<Vec<Option<String>>> {
    let mut rest = literal.strip_prefix('{')?.strip_suffix('}')?.trim_start_matches(SPACES);
    let mut items = Vec::new();
    if rest.is_empty() {
        return Some(items);
    }
    loop {
        if let Some(quoted) = rest.strip_prefix('"') {
            let mut item = String::new();
            let mut chars = quoted.chars();
            loop {
                match chars.next()? {
                    '"' => break,
                    '\\' => item.push(chars.next()?),
                    c => item.push(c),
                }
            }
            items.push(Some(item));
            rest = chars.as_str().trim_start_matches(SPACES);
        } else {
            let (item, after) = rest.split_at(rest.find(',').unwrap_or(rest.len()));
            let item = item.trim_end_matches(SPACES);
            if item.is_empty() || item.contains(['{', '}', '"', '\\']) {
                return None;
            }
            items.push((!item.eq_ignore_ascii_case("null")).then(|| item.to_owned()));
            rest = after;
        }
        if rest.is_empty() {
            return Some(items);
        }
        rest = rest.strip_prefix(',')?.trim_start_matches(SPACES);
    }
}
