//! Where the types come from, and what becomes of files that do not fit them.

use std::process::Command;

use millrace_connectors::files::{self, ReadOptions};

use super::{ALL, Inbox};

const TYPES: &str = "SELECT string_agg(format_type(atttypid, NULL), ',' ORDER BY attnum) FROM pg_attribute
                     WHERE attrelid = 't'::regclass AND attnum > 0";

#[test]
fn quotes_tell_an_empty_string_from_null() {
    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", "id,note\n1,\"\"\n2,\n").run();
    assert_eq!(inbox.rows(), ["1|", "2|NULL"]);
}

#[test]
fn every_format_and_way_of_saving_gives_the_same_rows() {
    let inbox = Inbox::new("'inbox/*'", "");
    let clean = "id,zip,day,amount\n1,01234,2027-01-31,1234.5\n";
    inbox.put("a.csv", clean).put("b.csv", clean).run();
    assert!(
        Command::new("gzip").arg(inbox.put("c.csv", clean).project.path("inbox/c.csv")).status().unwrap().success()
    );
    let batch =
        files::read(inbox.project.path("inbox/done/a.csv"), &ReadOptions::default()).unwrap().into_batch().unwrap();
    files::write(inbox.project.path("d.parquet"), &batch).unwrap();
    inbox
        .put("d.parquet", std::fs::read(inbox.project.path("d.parquet")).unwrap())
        .put("e.tsv", "amount\tid\tzip\tday\n1234.5\t1\t01234\t2027/01/31\n");
    inbox.put("f.jsonl", r#"{"id": 1, "zip": "01234", "day": "2027-01-31", "amount": 1234.5}"#);
    inbox.put("G.CSV", "\u{feff}Report\r\n\r\nID;Zip;Day;Amount;Extra\r\n1;01234;31.01.2027;1.234,5;x\r\n;;;;\r\n");
    inbox.put("h.csv", "id,zip,day,amount\n").run().says("columns that are not loaded: `extra`");
    assert_eq!(inbox.rows(), ["1|01234|2027-01-31|1234.5"; 7]);
    assert_eq!(inbox.db.value(TYPES), "bigint,text,date,numeric");
}

#[test]
fn inferred_types_are_kept_until_others_are_declared() {
    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", "code,n,day\n1,1,\n").put("b.csv", "code,n,day\n2,1.5,2027-01-31\n").put("c.csv", "");
    inbox.project.millrace(&["check"]).success().says("`code` int64, `n` numeric, `day` date");
    inbox.run();
    let coded = "code,n,day\n007,1,\n";
    inbox.put("d.csv", coded).put("e.csv", "code,day\n3,\n").run().says("there is no column `n`");
    let note =
        "line 2, column `code`: `007` would lose its spelling as a number; declare the column's type in `columns`\n";
    assert_eq!(inbox.project.read("inbox/imperror/d.csv.error"), note);
    inbox.project.millrace(&["status"]).says("2 file(s) loaded, 3 refused").says("`d.csv` went to `imperror/`: line 2");

    inbox.define("{ path = 'inbox/*.csv', columns = { code = 'text', new = 'bool' }, optional = ['new'] }", "");
    inbox.put("d.csv", coded).run();
    assert_eq!(inbox.rows(), ["007|1|NULL|NULL", "1|1|NULL|NULL", "2|1.5|2027-01-31|NULL"]);
    inbox.project.millrace(&["status"]).never_says("`d.csv`");
}

#[test]
fn a_table_that_is_adopted_gives_its_types_and_gets_the_first_files() {
    let inbox = Inbox::new(ALL, "outputs.t.adopt = true");
    inbox.db.execute("CREATE TABLE t (zip text, price numeric, day date); INSERT INTO t VALUES ('0', 0, NULL)");
    inbox.put("a.csv", "Zip,Price,Day\n12345,1.10,20270131\n").run();
    assert_eq!(inbox.rows(), ["0|0|NULL", "12345|1.10|2027-01-31"]);
}

#[test]
fn a_stray_first_file_fixes_no_columns() {
    let inbox = Inbox::new(ALL, "outputs.t.key = ['id']");
    inbox.put("a.csv", "id\n").run().says("files with no rows are left until one with rows");
    inbox.put("a.csv", "id,price,count\n,$,-\n1,2,3\n").run().says("line 2: the row looks like the columns' units");
    inbox.put("a.csv", "other\n1\n").project.millrace(&["run"]).failure(2).says("`id`");
    inbox.put("a.csv", "id\n1\n").run();
    assert_eq!(inbox.rows(), ["1"]);
}

#[test]
fn a_bad_file_lands_no_row_and_holds_back_no_other() {
    let inbox = Inbox::new("{ path = 'inbox/*', max_size = '200KiB', max_line = '1KiB' }", "");
    inbox.put("good.csv", "n,s\n1,a\n").run();
    inbox.put("deep.csv", format!("n,s\n{}x,a\n", "2,a\n".repeat(20_000)));
    inbox.put("large.csv", format!("n,s\n{}", "2,a\n".repeat(60_000)));
    inbox.put("bomb.csv", format!("n,s\n{}", "2,a\n".repeat(60_000)));
    assert!(Command::new("gzip").arg(inbox.project.path("inbox/bomb.csv")).status().unwrap().success());
    inbox.put("long.csv", format!("n,s\n2,{}\n", "a".repeat(2000))).put("nul.jsonl", r#"{"n": 2, "s": "\u0000"}"#);
    inbox.put("other.jsonl", r#"{"x": 1}"#).put("sheet.xlsx", "PK").put("z.csv", "n,s\n3,b\n").run();
    assert_eq!(inbox.rows(), ["1|a", "3|b"]);
    for (name, cause) in [
        ("deep.csv", "line 20002, column `n`"),
        ("large.csv", "the file is larger than the limit of 200 KiB"),
        ("bomb.csv.gz", "the decompressed file is larger"),
        ("long.csv", "line 2"),
        ("nul.jsonl", "column `s`"),
        ("other.jsonl", "no row has any of the columns"),
        ("sheet.xlsx", "the name does not end in"),
    ] {
        let note = inbox.project.read(format!("inbox/imperror/{name}.error"));
        assert!(note.contains(cause), "{name}: {note}");
    }
}
