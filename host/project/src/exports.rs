//! The rules for an output with `files` or `kafka` that need neither a database nor a plugin.

use millrace_model::{
    Place, Problem, Size,
    definition::{FileFormat, Output},
};

/// Kafka's limit.
const LONGEST_TOPIC: usize = 249;
/// Leaves room for a value beside a message's headers.
const SMALLEST_MESSAGE_LIMIT: Size = Size::kib(2);

pub(crate) fn validate_export(output: &Output, place: &Place) -> Vec<Problem> {
    let mut problems = Vec::new();
    let mut fail = |place: Place, message: &str, help: &str| problems.push(place.problem(message).help(help));
    let targets = [output.table.is_some(), output.files.is_some(), output.kafka.is_some()];
    if targets.into_iter().filter(|given| *given).count() > 1 {
        let help = "keep one, and feed further outputs from this one with `from`";
        fail(place.clone(), "an output has only one of `table`, `files` and `kafka`", help);
    } else if output.files.is_some() || output.kafka.is_some() {
        let keys = [
            ("blank_is_null", !output.blank_is_null.is_empty()),
            ("retain_by", output.retain_by.is_some()),
            ("gone", output.gone.is_some()),
        ];
        for (key, _) in keys.into_iter().filter(|(_, given)| *given) {
            let message = format!("`{key}` needs rows that can be changed, which files and messages cannot");
            fail(place.at(key), &message, "remove it, or write a table");
        }
        if output.distribute_by.is_some() {
            fail(place.at("distribute_by"), "only a table can be distributed", "remove it, or write a table");
        }
    }
    if let Some(files) = &output.files {
        if files.folder.0.trim().is_empty() {
            fail(place.at("files").at("folder"), "`folder` is empty", "write a path, or `s3://bucket/folder`");
        }
        if files.gzip && files.format == FileFormat::Parquet {
            fail(place.at("files").at("gzip"), "Parquet is compressed already", "remove `gzip`");
        }
        if !files.numeric.is_empty() && files.format != FileFormat::Parquet {
            fail(place.at("files").at("numeric"), "only Parquet has decimals", "remove `numeric`");
        }
    }
    if let Some(kafka) = &output.kafka {
        let allowed = |c: char| c.is_ascii_alphanumeric() || matches!(c, '.' | '_' | '-');
        if !(1..=LONGEST_TOPIC).contains(&kafka.topic.len()) || !kafka.topic.chars().all(allowed) {
            let help = format!("use 1 to {LONGEST_TOPIC} ASCII letters, digits, `.`, `_` and `-`");
            fail(place.at("kafka").at("topic"), &format!("`{}` is not a topic's name", kafka.topic), &help);
        }
        if kafka.max_message_size < SMALLEST_MESSAGE_LIMIT {
            let help = format!("give at least {SMALLEST_MESSAGE_LIMIT}");
            fail(place.at("kafka").at("max_message_size"), "no message would fit with its headers", &help);
        }
    }
    problems
}
