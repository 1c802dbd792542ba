//! An export's folder, as its readers see it.

use std::{fs, path::Path};

use serde_json::Value;

/// The rows of the JSON Lines files below a folder, with the values that the names of their folders give.
pub fn read_exported(folder: &Path) -> Vec<Value> {
    let mut rows = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        if let Some((column, value)) = name.split_once('=') {
            for mut row in read_exported(&path) {
                row[column] = (value != "__HIVE_DEFAULT_PARTITION__").then_some(value).into();
                rows.push(row);
            }
        } else if name.ends_with(".jsonl") {
            rows.extend(fs::read_to_string(&path).unwrap().lines().map(|line| line.parse::<Value>().unwrap()));
        }
    }
    rows
}
