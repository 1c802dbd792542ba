use std::{io::Write, sync::Arc};

use arrow::{
    array::{
        ArrayRef, Decimal128Array, DictionaryArray, Int8Array, Int8Builder, MapBuilder, RecordBatch, StringArray,
        StructArray, TimestampMillisecondArray, UInt64Array,
    },
    datatypes::Int8Type,
};
use flate2::{Compression, write::GzEncoder};
use itertools::Itertools;
use millrace_codec::text;
use millrace_model::{Field, Type};

use super::*;

/// Options for `format`, with columns declared as `name:type name:type`.
fn options(format: FileFormat, declared: &str) -> ReadOptions {
    let fields = declared.split_whitespace().map(|field| field.split_once(':').unwrap());
    let fields = fields.map(|(name, ty)| Field::new(name, ty.parse().unwrap())).collect();
    ReadOptions { format: Some(format), fields, batch_rows: 2, ..ReadOptions::default() }
}

/// The fields and the rows, or the error, on one line.
fn shown(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> String {
    match read_from(bytes.as_ref(), options).and_then(Reader::into_batch) {
        Ok(batch) => show(&batch),
        Err(error @ FileError::Content { .. }) => error.to_string(),
        Err(error) => panic!("a file's fault is reported as the storage's: {error}"),
    }
}

fn show(batch: &Batch) -> String {
    let row = |row| batch.pairs().map(|(f, c)| text::cell(&f.ty, c, row).unwrap_or("∅".into())).join("|");
    let fields = batch.fields().iter().map(|field| format!("{}:{}", field.name, field.ty)).join(" ");
    [fields].into_iter().chain((0..batch.rows()).map(row)).join(" / ")
}

fn csv(bytes: impl AsRef<[u8]>, declared: &str) -> String {
    shown(bytes, &options(FileFormat::Csv, declared))
}

fn jsonl(bytes: impl AsRef<[u8]>, declared: &str) -> String {
    shown(bytes, &options(FileFormat::Jsonl, declared))
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

#[track_caller]
fn assert_starts(found: String, start: &str) {
    assert!(found.starts_with(start), "expected: {start}\n   found: {found}");
}

#[test]
fn a_file_as_people_save_it_reads_as_the_clean_one() {
    let clean = "zip_code,day,amount\n01234,2024-01-05,1234.5\n99501,2024-02-17,-7\n";
    let semicolons = clean.replace(',', ";");
    let utf16 = format!("\u{feff}{}", clean.replace(',', "\t")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    let texts = [
        clean.to_owned(),
        clean.trim_end().to_owned(),
        clean.replace('\n', "\r\n"),
        clean.replace('\n', "\r"),
        clean.replace('\n', ",\n"),
        clean.replace('\n', "\n\n,,\n  \n"),
        clean.replace(',', "|"),
        clean.replace(',', ", ").replace("01234", " \"01234\" "),
        clean.replace("zip_code,day", "Zip Code , DAY"),
        format!("\u{feff}{clean}"),
        format!("Sales\n{clean}"),
        format!("Sales,,\nExported by:,Ann,\n{clean}"),
        format!("Sales, spring\n\n{clean}"),
        format!("sep=;\n{semicolons}"),
        semicolons.replace("1234.5", "1.234,5").replace("2024-01-05", "5.1.2024").replace("2024-02-17", "17.2.2024"),
        clean.replace("2024-01-05", "01/05/2024").replace("2024-02-17", "02/17/2024"),
        clean.replace("2024-01-05", "05-Jan-2024").replace("2024-02-17", "\"February 17, 2024\""),
        clean.replace("1234.5", "\"1,234.5\"").replace("-7", "(7)"),
        clean.replace("1234.5", "1\u{202f}234.5").replace("-7", "\u{2212}7"),
    ];
    for file in texts.map(String::into_bytes).into_iter().chain([utf16, gzip(clean)]) {
        for declared in ["", "zip_code:text day:date amount:numeric"] {
            let expected = "zip_code:text day:date amount:numeric / 01234|2024-01-05|1234.5 / 99501|2024-02-17|-7";
            assert_eq!(csv(&file, declared), expected, "{}", String::from_utf8_lossy(&file));
        }
    }
}

#[test]
fn an_empty_string_is_not_a_null() {
    assert_eq!(csv("n,s\n1,\"\"\n2,\n\"\",\"\\N\"\n\\N,\\N", ""), "n:int64 s:text / 1| / 2|∅ / ∅|\\N / ∅|∅");
    let with_na = ReadOptions { nulls: vec!["NA".into()], ..options(FileFormat::Csv, "") };
    assert_eq!(shown("n,s\n1,NA\nNA,\"NA\"\n2,x", &with_na), "n:int64 s:text / 1|∅ / ∅|NA / 2|x");
}

#[test]
fn an_inferred_type_holds_every_value() {
    for (values, expected) in [
        ("1 2 3 4 2.5", "numeric / 1 / 2 / 3 / 4 / 2.5"),
        ("1 2 3 4 x", "text / 1 / 2 / 3 / 4 / x"),
        ("7 007", "text / 7 / 007"),
        ("+4930123", "text / +4930123"),
        ("192.168.100.200", "text / 192.168.100.200"),
        ("9007199254740993 0.5", "numeric / 9007199254740993 / 0.5"),
        ("0.12345678901234567890", "numeric / 0.12345678901234567890"),
        ("0.30000000000000004 NaN", "numeric / 0.30000000000000004 / NaN"),
        ("\"1,234\" \"1,234,567\"", "int64 / 1234 / 1234567"),
        ("1.5 \"2,5\"", "text / 1.5 / 2,5"),
        ("TRUE false", "bool / true / false"),
        ("2024-01-05 2024-01-05T10:00", "timestamp / 2024-01-05 00:00:00 / 2024-01-05 10:00:00"),
        ("2024-01-05T10:00:00+0530", "timestamptz / 2024-01-05 04:30:00+00"),
        ("2024-01-05T10:00Z 2024-01-05T10:00", "text / 2024-01-05T10:00Z / 2024-01-05T10:00"),
    ] {
        assert_eq!(csv(format!("v\n{}", values.replace(' ', "\n")), ""), format!("v:{expected}"));
    }
    assert_eq!(csv("v\n1/13/2024 1:05 PM", ""), "v:timestamp / 2024-01-13 13:05:00");
    assert_eq!(csv(",v\n0,a\n1,b", ""), "column_1:int64 v:text / 0|a / 1|b");
}

#[test]
fn an_ambiguous_spelling_is_never_guessed() {
    assert_starts(csv("a,d\n1,01/02/2024", ""), "line 2, column `d`: `01/02/2024` could be 2024-02-01 or 2024-01-02");
    assert_starts(csv("a;n\n1;1.234", ""), "line 2, column `n`: `1.234` could be 1.234 or 1234; set `decimal_mark`");
    assert_starts(csv("a,n\n1,\"1,234\"", "n:numeric"), "line 2, column `n`: `1,234` could be");
    assert_starts(csv("n\n1.000", "n:int32"), "line 2, column `n`: `1.000` could be");
    assert_starts(csv("d\n13/01/2024\n01/13/2024", "d:date"), "line 3, column `d`: `01/13/2024` does not fit");
    assert_starts(csv("d\n01/02/03", "d:date"), "line 2, column `d`: `01/02/03` is not a valid date");
    assert_starts(csv("a,b;c\n1,2;3", ""), "line 1: the separator could be ',' or ';'");

    assert_eq!(csv("a;n\n0,5;1.234", ""), "a:numeric n:int64 / 0.5|1234");
    let told = ReadOptions {
        date_order: Some(DateOrder::DayFirst),
        decimal_mark: Some(DecimalMark::Comma),
        separator: Some(':'),
        ..options(FileFormat::Csv, "")
    };
    assert_eq!(shown("d:n\n01/02/2024:1,234", &told), "d:date n:numeric / 2024-02-01|1.234");
}

#[test]
fn a_fault_is_named_with_its_place() {
    for (file, declared, expected) in [
        ("a,b\r\n\"x\r\ny\",1\r\n\r\nz,NA", "b:int32", "line 5, column `b`: `NA` is not a valid int32"),
        ("a,b\n1,3000000000", "b:int32", "line 2, column `b`: `3000000000` is not a valid int32"),
        ("a,b\n1,2\n3", "", "line 3, column `b`: the row ends after 1 of the header's 2 cells"),
        ("a,b\nx,y,z\nu,v,w", "", "line 2: cell 3 holds `z`, but the header on line 1 names no column there"),
        ("a,b\n1,\"x\n2,y\n", "", "line 2: cell 2: the quote that opens it is never closed"),
        ("a,b\n1,\"x\n2,\"y\"\n", "", "line 2: cell 2: text follows its closing quote"),
        ("a,A\n1,2", "", "line 1: two columns are named `a`"),
        ("a,ammount\n1,2", "amount:int32", "line 1: there is no column `amount`; the closest name is `ammount`"),
        ("label\nx\nname\ny", "name:text", "line 1: there is no column `name`"),
        ("1,2\n3,4", "", "line 1: the first row holds values"),
        ("a,b,n\nx,y,1\nTotal,,1\n", "", "line 3: the last row looks like a total"),
        ("\n\n", "", "the file is empty"),
    ] {
        assert_starts(csv(file, declared), expected);
    }
    assert_starts(csv(b"a,b\n1,caf\xe9", ""), "line 2: cell 2: the text is not UTF-8");
    let packed = gzip(format!("a,b\n{}", "1,2\n".repeat(50)));
    assert_starts(csv(&packed[..packed.len() - 9], ""), "the gzip data is damaged or cut short");
    assert_starts(jsonl("{\"a\":1}\n\n{\"a\":NaN}", ""), "line 3: each line must hold one whole JSON object");
    assert_starts(jsonl("{\"a\":1,\"A\":2}", "a:int32"), "line 1, column `A`: the object has this key twice");
    assert_starts(jsonl("{\"a\":1}\n{\"a\":1.5}", "a:int32"), "line 2, column `a`: `1.5` is not a valid int32");
}

#[test]
fn input_past_a_limit_is_refused() {
    let limits = Limits { max_line_bytes: 100, max_file_bytes: 2000, max_decompressed_bytes: 4000, max_columns: 3 };
    let limited = |format, bytes: &[u8]| shown(bytes, &ReadOptions { limits, ..options(format, "") });
    let long = "x".repeat(200);
    assert_starts(
        limited(FileFormat::Csv, format!("a\n{long}").as_bytes()),
        "line 2: the row is larger than the limit",
    );
    assert_starts(limited(FileFormat::Jsonl, long.as_bytes()), "line 1: the line is larger than the limit of 100 B");
    assert_starts(limited(FileFormat::Csv, b"a,b,c,d\n"), "line 1: the row has more than the limit of 3 columns");
    assert_starts(limited(FileFormat::Jsonl, br#"{"a":1,"b":1,"c":1,"d":1}"#), "line 1, column `d`: the file has more");
    for format in [FileFormat::Csv, FileFormat::Jsonl, FileFormat::Parquet] {
        assert_starts(limited(format, &gzip("\n".repeat(5000))), "the decompressed file is larger than the limit");
    }
    let one_value = parquet([("a", Arc::new(StringArray::from(vec![&long[..50]; 1000])) as ArrayRef)]);
    assert_starts(limited(FileFormat::Parquet, &one_value), "the decompressed file is larger than the limit");
    let endless = read_from(std::io::repeat(b'a'), &ReadOptions { limits, ..options(FileFormat::Csv, "") });
    assert_starts(endless.err().unwrap().to_string(), "the file is larger than the limit");
}

#[test]
fn json_lines_keep_their_kinds_and_digits() {
    let file = r#"{"userId":"7","tags":[],"n":123456789012345678901234567890.5}
        {"at":"2024-01-05T10:00:00Z","tags":["a",null],"doc":{"x":1e400}}
        {"n":1,"doc":[1],"userId":null}"#;
    assert_eq!(
        jsonl(file, ""),
        "userId:text tags:text[] n:numeric at:timestamptz doc:json / 7|{}|123456789012345678901234567890.5|∅|∅ \
         / ∅|{a,NULL}|∅|2024-01-05 10:00:00+00|{\"x\":1e400} / ∅|∅|1|∅|[1]"
    );
    assert_eq!(jsonl("{\"userId\":\"7\"}", "b:date user_id:int16"), "b:date user_id:int16 / ∅|7");
}

#[test]
fn a_declared_column_may_be_allowed_to_be_missing() {
    let lenient = |format| ReadOptions { allow_missing: true, ..options(format, "a:int16 b:date c:int32") };
    assert_eq!(shown("c,a\n1,2", &lenient(FileFormat::Csv)), "a:int16 c:int32 / 2|1");
    assert_eq!(shown("{\"c\":1,\"a\":2}", &lenient(FileFormat::Jsonl)), "a:int16 c:int32 / 2|1");
}

fn parquet<const N: usize>(columns: [(&str, ArrayRef); N]) -> Vec<u8> {
    let batch = RecordBatch::try_from_iter(columns).unwrap();
    let mut writer = ::parquet::arrow::ArrowWriter::try_new(Vec::new(), batch.schema(), None).unwrap();
    writer.write(&batch).unwrap();
    writer.into_inner().unwrap()
}

#[test]
fn parquet_of_other_programs_takes_the_nearest_types() {
    let small: ArrayRef = Arc::new(Int8Array::from(vec![-1]));
    let at: ArrayRef = Arc::new(TimestampMillisecondArray::from(vec![1500]).with_timezone("Europe/Berlin"));
    let file = parquet([
        ("small", small.clone()),
        ("big", Arc::new(UInt64Array::from(vec![u64::MAX]))),
        ("price", Arc::new(Decimal128Array::from(vec![1250]).with_precision_and_scale(9, 2).unwrap())),
        ("at", at.clone()),
        ("Day", Arc::new(DictionaryArray::<Int8Type>::from_iter(["2024-01-05"]))),
        ("doc", Arc::new(StructArray::try_from(vec![("x", small), ("at", at)]).unwrap())),
    ]);
    let expected = "small:int16 big:numeric price:numeric at:timestamptz day:date doc:json \
                    / -1|18446744073709551615|12.50|1970-01-01 00:00:01.5+00|2024-01-05\
                    |{\"x\":-1,\"at\":\"1970-01-01T00:00:01.500Z\"}";
    assert_eq!(shown(&file, &options(FileFormat::Parquet, "day:date")), expected);
    assert_eq!(shown(gzip(&file), &options(FileFormat::Parquet, "day:date")), expected);
    assert_starts(shown(&file, &options(FileFormat::Parquet, "big:int64")), "row 1, column `big`: the numeric value");
    assert_starts(
        shown(&file[..file.len() / 2], &options(FileFormat::Parquet, "")),
        "the file cannot be read as Parquet",
    );
}

#[test]
fn a_parquet_map_is_json_whatever_its_keys() {
    let mut map = MapBuilder::new(None, Int8Builder::new(), Int8Builder::new());
    map.keys().append_value(1);
    map.values().append_value(2);
    map.append(true).unwrap();
    assert_eq!(
        shown(parquet([("m", Arc::new(map.finish()))]), &options(FileFormat::Parquet, "")),
        r#"m:json / {"1":2}"#
    );
}

#[test]
fn awkward_text_comes_back_and_is_no_formula() {
    let folder = tempfile::tempdir().unwrap();
    let values = ["=1+1", "'=1", "'a", "", " ", "\\N", "a;b", "sep=;", "x\r\ny\"", "\u{feff}", "#", "v", "Total"];
    for name in ["v", "=v", "2024", "Two Words", "# a;b", " "] {
        let values: StringArray = values.map(Some).into_iter().chain([None]).collect();
        let rows = arrow::array::Array::len(&values);
        let batch = Batch::from_pairs([(Field::new(name, Type::Text), Column::plain(Arc::new(values)))], rows);
        for file in ["a.csv", "a.TSV.gz", "a.jsonl", "a.parquet"].map(|file| folder.path().join(file)) {
            write(&file, &batch).unwrap();
            let options = ReadOptions { fields: batch.fields().to_vec(), ..ReadOptions::default() };
            let back = read(&file, &options).and_then(Reader::into_batch);
            assert_eq!(back.map(|back| show(&back)).map_err(|error| error.to_string()), Ok(show(&batch)), "{file:?}");
        }
        let written = std::fs::read_to_string(folder.path().join("a.csv")).unwrap();
        assert!(!written.lines().any(|line| line.trim_start_matches('"').starts_with('=')), "{written}");
    }
}

#[test]
fn a_failed_write_leaves_the_old_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a.jsonl");
    std::fs::write(&path, "old").unwrap();
    let documents = Column::plain(Arc::new(StringArray::from(vec!["1", "null"])));
    let error = write(&path, &Batch::from_pairs([(Field::new("doc", Type::Json), documents)], 2)).unwrap_err();
    assert_starts(error.to_string(), "row 2, column `doc`: JSON Lines cannot tell");
    assert_eq!(std::fs::read_to_string(&path).unwrap(), "old");
    assert_eq!(folder.path().read_dir().unwrap().count(), 1);
}

#[test]
fn no_short_text_causes_a_panic_or_uneven_columns() {
    let pieces = ["a", "1", ",", ";", "\"", "\n", "é", "."];
    for file in itertools::repeat_n(pieces, 3).multi_cartesian_product().map(|pieces| pieces.concat()) {
        for file in [format!("a,b\n{file}"), format!("{file}\n1,2")] {
            let found = csv(&file, "");
            assert!(found.contains(':') || found.starts_with("the file is empty"), "{file:?} gave {found:?}");
        }
    }
}
