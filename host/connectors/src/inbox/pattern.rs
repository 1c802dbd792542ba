//! Which names are a source's files, and what they say of their collector and interval.

use std::collections::HashSet;

use chrono::{
    NaiveDate, NaiveDateTime,
    format::{Parsed, StrftimeItems, parse},
};

/// What programs add to the name of a file that they are still writing.
const UNFINISHED: [&str; 6] = [".tmp", ".part", ".partial", ".filepart", ".crdownload", "~"];
const LONGEST_PATTERN: usize = 255;
/// Longer than any way of writing a time.
const LONGEST_INTERVAL: usize = 40;

/// Such as `calls_{collector}_{interval}.csv`. It matches in any case, and with `.gz` added.
#[derive(Clone, Debug)]
pub struct Pattern {
    parts: Vec<Part>,
    /// What `{collector}` stands for; if none, anything.
    collectors: Vec<String>,
}

#[derive(Clone, Debug, PartialEq)]
enum Part {
    Text(String),
    Any,
    Collector,
    /// With its `strftime` format, if one is given.
    Interval(Option<String>),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Matched {
    pub collector: Option<String>,
    /// When the interval begins, by the collector's wall clock.
    pub interval: Option<NaiveDateTime>,
}

/// Parts a path into its folder, which keeps a URL's options, and its pattern.
pub fn split(path: &str) -> (String, &str) {
    let (path, options) = path.split_at(path.find('?').filter(|_| path.contains("://")).unwrap_or(path.len()));
    // The slashes of `://` and of a secret key do not end a folder.
    let start = path
        .find("://")
        .map_or(0, |scheme| millrace_model::url::account_in(path).map_or(scheme + 3, |account| account.end + 1));
    let end = path[start..].rfind('/').map_or(if start > 0 { path.len() } else { 0 }, |slash| start + slash + 1);
    (format!("{}{options}", &path[..end]), &path[end..])
}

impl Pattern {
    pub fn new(text: &str, collectors: &[String]) -> Result<Self, String> {
        if text.is_empty() || text.len() > LONGEST_PATTERN {
            return Err(format!("a path ends in a pattern of 1 to {LONGEST_PATTERN} bytes, such as `*.csv`"));
        }
        let mut parts = Vec::new();
        let mut rest = text;
        while !rest.is_empty() {
            let length = match rest.find(['*', '{']) {
                Some(0) if rest.starts_with('*') => 1,
                Some(0) => rest.find('}').ok_or("a `{` in the pattern is never closed")? + 1,
                special => special.unwrap_or(rest.len()),
            };
            let part;
            (part, rest) = rest.split_at(length);
            parts.push(Part::new(part)?);
        }
        let count = |kind: fn(&Part) -> bool| parts.iter().filter(|part| kind(part)).count();
        if count(|part| *part == Part::Collector) > 1 || count(|part| matches!(part, Part::Interval(_))) > 1 {
            return Err("a pattern has `{collector}` and `{interval}` at most once each".to_owned());
        }
        Ok(Self { parts, collectors: collectors.to_vec() })
    }

    pub fn has_collector(&self) -> bool {
        self.parts.contains(&Part::Collector)
    }

    pub fn has_interval(&self) -> bool {
        self.parts.iter().any(|part| matches!(part, Part::Interval(_)))
    }

    /// Hidden files, the locks of spreadsheets and unfinished uploads never match.
    pub fn matches(&self, name: &str) -> Option<Matched> {
        let lower = name.to_ascii_lowercase();
        if name.starts_with('.') || name.starts_with("~$") || UNFINISHED.iter().any(|end| lower.ends_with(end)) {
            return None;
        }
        let unzipped = lower.strip_suffix(".gz").map(|stem| &name[..stem.len()]);
        unzipped.into_iter().chain([name]).find_map(|name| self.rest(0, name, &mut HashSet::new()))
    }

    /// `failed` has the places that were tried, so that the time stays polynomial.
    fn rest(&self, index: usize, text: &str, failed: &mut HashSet<(usize, usize)>) -> Option<Matched> {
        let Some(part) = self.parts.get(index) else { return text.is_empty().then(Matched::default) };
        if !failed.insert((index, text.len())) {
            return None;
        }
        let mut after = |length: usize| self.rest(index + 1, &text[length..], failed);
        let begins = |start: &str| text.get(..start.len()).is_some_and(|found| found.eq_ignore_ascii_case(start));
        let mut lengths = (0..=text.len()).filter(|&length| text.is_char_boundary(length));
        let of = |collector: &str, rest| Matched { collector: Some(collector.to_owned()), ..rest };
        match part {
            Part::Text(start) => begins(start).then(|| after(start.len()))?,
            Part::Any => lengths.find_map(after),
            Part::Collector if self.collectors.is_empty() => {
                lengths.skip(1).find_map(|length| Some(of(&text[..length], after(length)?)))
            }
            Part::Collector => {
                // `north` must not take the files of `north2`.
                let mut names: Vec<_> = self.collectors.iter().filter(|name| begins(name)).collect();
                names.sort_by_key(|name| std::cmp::Reverse(name.len()));
                names.into_iter().find_map(|name| Some(of(name, after(name.len())?)))
            }
            Part::Interval(format) => lengths.filter(|&length| length <= LONGEST_INTERVAL).rev().find_map(|length| {
                let text = &text[..length];
                let start = format.as_ref().map_or_else(|| digits_as_time(text), |format| as_time(text, format))?;
                Some(Matched { interval: Some(start), ..after(length)? })
            }),
        }
    }
}

impl Part {
    fn new(text: &str) -> Result<Self, String> {
        let format = text.strip_prefix("{interval:").and_then(|rest| rest.strip_suffix('}'));
        Ok(match (text, format) {
            ("*", _) => Self::Any,
            ("{collector}", _) => Self::Collector,
            ("{interval}", _) => Self::Interval(None),
            (_, Some(format)) => {
                let time = chrono::DateTime::UNIX_EPOCH.naive_utc();
                let mut written = String::new();
                if time.format(format).write_to(&mut written).is_err() || as_time(&written, format).is_none() {
                    return Err(format!("`{format}` is not the format of a time, such as `%Y%m%d_%H%M`"));
                }
                Self::Interval(Some(format.to_owned()))
            }
            _ if text.starts_with('{') => {
                return Err(format!("a pattern has no `{text}`; it has `*`, `{{collector}}` and `{{interval}}`"));
            }
            _ => Self::Text(text.to_owned()),
        })
    }
}

/// Year, month and day, then any of hour, minute and second, with or without marks between them.
fn digits_as_time(text: &str) -> Option<NaiveDateTime> {
    let text = text.strip_suffix('Z').unwrap_or(text);
    let is_digit = |c: char| c.is_ascii_digit();
    if !text.starts_with(is_digit)
        || !text.ends_with(is_digit)
        || text.contains(|c| !is_digit(c) && !"-_T:. ".contains(c))
    {
        return None;
    }
    let digits: String = text.chars().filter(|&c| is_digit(c)).collect();
    let whole_fields = text.split(|c| !is_digit(c)).all(|run| !run.is_empty() && run.len().is_multiple_of(2));
    if !whole_fields || !(8..=14).contains(&digits.len()) {
        return None;
    }
    let field = |at: usize| digits.get(at..at + 2).and_then(|field| field.parse().ok()).unwrap_or(0);
    NaiveDate::from_ymd_opt(digits[..4].parse().ok()?, field(4), field(6))?.and_hms_opt(field(8), field(10), field(12))
}

/// What the format leaves out is the start of the month, day or hour.
fn as_time(text: &str, format: &str) -> Option<NaiveDateTime> {
    let mut parsed = Parsed::new();
    parse(&mut parsed, text, StrftimeItems::new(format)).ok()?;
    if parsed.timestamp().is_none() {
        // A field that is set refuses another value.
        parsed.set_minute(0).ok();
        if parsed.month().is_some() {
            parsed.set_day(1).ok();
        }
        if parsed.hour_mod_12().is_none() {
            parsed.set_hour(0).ok()?;
        }
    }
    parsed.to_naive_datetime_with_offset(0).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn matched(pattern: &str, collectors: &[&str], name: &str) -> Option<String> {
        let collectors: Vec<_> = collectors.iter().map(|name| name.to_string()).collect();
        let Matched { collector, interval } = Pattern::new(pattern, &collectors).unwrap().matches(name)?;
        Some(format!("{}|{}", collector.unwrap_or_default(), interval.map(|time| time.to_string()).unwrap_or_default()))
    }

    #[test]
    fn names_give_their_collector_and_interval() {
        for (pattern, name, expected) in [
            ("*.csv", "Été.CSV.gz", "|"),
            ("{collector}_{interval}.csv", "a_b_2027-01-31T10-15Z.csv", "a_b|2027-01-31 10:15:00"),
            ("{collector}{interval}_*.csv", "x20270131_01.csv", "x|2027-01-31 00:00:00"),
            ("{interval:%d.%m.%Y %H}h.tsv", "31.01.2027 09h.tsv", "|2027-01-31 09:00:00"),
            ("m{interval:%Y-%m}.csv", "m2027-02.csv", "|2027-02-01 00:00:00"),
            ("{interval:%s}.jsonl", "86461.jsonl", "|1970-01-02 00:01:01"),
        ] {
            assert_eq!(matched(pattern, &[], name).as_deref(), Some(expected), "{name}");
        }
        assert_eq!(matched("{collector}*.csv", &["n", "n2"], "N2-a.csv").as_deref(), Some("n2|"));
        assert_eq!(matched("{collector}_*.csv", &["n"], "s_a.csv"), None);
        for name in ["2027-02-30.csv", "2027-1-111.csv", "202701311.csv", "2027013125.csv"] {
            assert_eq!(matched("{interval}.csv", &[], name), None, "{name}");
        }
        for name in [".a.csv", "a.csv.tmp", "a.csv.filepart", "~$a.csv"] {
            assert_eq!(matched("*", &[], name), None, "{name}");
        }
        assert_eq!(matched(&("*a".repeat(40) + "b"), &[], &"a".repeat(200)), None);
    }

    #[test]
    fn wrong_patterns_are_refused() {
        for wrong in ["", "{day}.csv", "{interval.csv", "{interval}{interval}", "{interval:%Q}", "{interval:%H}"] {
            assert!(Pattern::new(wrong, &[]).is_err(), "{wrong}");
        }
    }

    #[test]
    fn a_path_is_parted_at_its_last_slash() {
        assert_eq!(split("*.csv"), (String::new(), "*.csv"));
        assert_eq!(split("/a/b/*.csv"), ("/a/b/".to_owned(), "*.csv"));
        assert_eq!(
            split("s3://k:a/b@c/d/*.csv?endpoint=http://e/"),
            ("s3://k:a/b@c/d/?endpoint=http://e/".to_owned(), "*.csv")
        );
        assert_eq!(split("s3://k:a/b@c"), ("s3://k:a/b@c".to_owned(), ""));
    }
}
