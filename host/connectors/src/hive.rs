//! Partition values in the names of folders, as Hive, Spark and DuckDB read them: `day=2027-01-31/plan=free/`.

use percent_encoding::{percent_decode_str, percent_encode_byte};

/// The most bytes that file systems allow in a name.
const MAX_NAME_BYTES: usize = 255;
const NULL: &str = "__HIVE_DEFAULT_PARTITION__";

/// Whether a column's name can stand in a folder's as it is. Not every reader unescapes names.
pub fn is_plain(name: &str) -> bool {
    !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || c == '_')
}

/// The name of the folder for one value of a column. Fails if that would be too long.
pub fn folder_name(column: &str, value: Option<&str>) -> Result<String, String> {
    let Some(value) = value else { return Ok(format!("{column}={NULL}")) };
    // Readers look for their spellings of null before they unescape.
    let looks_null = value == NULL || value.eq_ignore_ascii_case("null");
    let mut name = format!("{column}=");
    for (at, c) in value.char_indices() {
        // Windows, and the storage library's listings, drop white space from the end of a name.
        let trails = c.is_whitespace() && at + c.len_utf8() == value.len();
        if c.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(c) || looks_null && at == 0 || trails {
            name.extend(c.encode_utf8(&mut [0; 4]).bytes().map(percent_encode_byte));
        } else {
            name.push(c);
        }
    }
    if name.len() > MAX_NAME_BYTES {
        return Err(format!("the value would name a folder with more than the limit of {MAX_NAME_BYTES} bytes"));
    }
    Ok(name)
}

/// The column and the value that a folder's name gives, if it is a partition's.
pub fn value_of(folder: &str) -> Option<(&str, Option<String>)> {
    let (column, value) = folder.split_once('=')?;
    Some((column, (value != NULL).then(|| percent_decode_str(value).decode_utf8_lossy().into_owned())))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_value_names_one_folder_and_is_read_back() {
        let cases = [
            (Some("a b/../c=d%41"), "k=a b%2F..%2Fc%3Dd%2541"),
            (Some("Zürich\n10:00"), "k=Zürich%0A10%3A00"),
            (Some(""), "k="),
            (Some(" a  "), "k= a %20"),
            (Some("a\u{a0}"), "k=a%C2%A0"),
            (Some("Null"), "k=%4Eull"),
            (Some(NULL), "k=%5F_HIVE_DEFAULT_PARTITION__"),
            (None, "k=__HIVE_DEFAULT_PARTITION__"),
        ];
        for (value, name) in cases {
            assert_eq!(folder_name("k", value).unwrap(), name);
            assert_eq!(value_of(name), Some(("k", value.map(str::to_owned))));
        }
        assert!(folder_name("k", Some(&"/".repeat(85))).is_err());
    }
}
