//! Getting out of a wrong file, or a wrong way of reading it.

use std::{ffi::OsStr, fs, os::unix::ffi::OsStrExt};

use millrace_connectors::files::{self, ReadOptions};
use millrace_model::{Field, Type};

use super::{ALL, Inbox, deliver};

#[test]
fn a_file_whose_row_is_refused_can_be_mended_and_counts_once() {
    let inbox = Inbox::new(ALL, "");
    inbox.db.execute("CREATE TABLE t (id int, n int CHECK (n >= 0))");
    inbox.put("a.csv", "id,n\n1,5\n2,-1\n");
    inbox.project.millrace(&["run"]).failure(1).says("`a.csv` (`_position` 1 to 2)").says("--reset --allow-loss");

    let mended = "id,n\n1,5\n2,1\n";
    inbox
        .put("a.csv", mended)
        .project
        .millrace(&["run"])
        .failure(1)
        .says("goes to `imperror/`: the rows of an earlier");
    inbox.put("a.csv", mended).project.millrace(&["run", "--reset"]).failure(1).says("is missing or has changed");
    inbox.project.millrace(&["run", "--reset", "--allow-loss"]).success();
    inbox.put("b.csv", "id,n\n3,3\n").run();
    assert_eq!(inbox.rows(), ["1|5", "2|1", "3|3"]);
    inbox.project.millrace(&["verify"]).success();
}

#[test]
fn a_corrected_file_is_refused_until_a_reset_has_dropped_the_first() {
    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", "id,n\n1,10\n2,20\n").put("b.csv", "id,n\n9,90\n").run();
    for corrected in ["id,n\n1,10\n", "id,n\n1,11\n2,21\n", "id,n\n1,10\n2,20\n3,30\n"] {
        inbox.put("a.csv", corrected).run().says("if this one corrects it, remove `inbox/done/a.csv`");
    }
    let corrected = "id,n\n1,10\n2,25\n3,30\n";
    fs::remove_file(inbox.project.path("inbox/done/a.csv")).unwrap();
    inbox.project.env("MILLRACE_FAULTS", "rebuild.before_commit=kill@1");
    inbox.project.millrace(&["run", "--reset", "--allow-loss"]).failure(137);
    inbox.project.unset("MILLRACE_FAULTS");
    inbox.put("a.csv", corrected).run().says("another file of that name has been loaded");
    assert_eq!(inbox.rows(), ["1|10", "2|20", "9|90"]);

    inbox.project.millrace(&["run", "--reset", "--allow-loss"]).success();
    inbox.put("a.csv", corrected).run();
    assert_eq!(inbox.rows(), ["1|10", "2|25", "3|30", "9|90"]);
    inbox.project.millrace(&["verify"]).success();
}

#[test]
fn a_reset_keeps_nothing_of_how_an_earlier_one_read_the_files() {
    let files = |order| format!("{{ path = 'inbox/*.csv', columns.d = 'date', date_order = '{order}' }}");
    let inbox = Inbox::new(&files("day_first"), "");
    inbox.put("a.csv", "d\n01/02/2024\n").put("b.csv", "d\n31/01/2024\n").run();
    inbox.define(&files("month_first"), "");
    inbox.project.millrace(&["run", "--reset"]).failure(1).says("b.csv");
    inbox.define(&files("day_first"), "");
    inbox.project.millrace(&["run", "--reset"]).success();
    assert_eq!(inbox.rows(), ["2024-01-31", "2024-02-01"]);
}

#[test]
fn first_files_that_differ_do_not_turn_every_file_away() {
    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", "Order ID,n\n1,1\n").put("b.csv", "orderId,n\n2,2.5\n").run();
    assert_eq!(inbox.rows(), ["1|1", "2|2.5"]);

    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", "id,n\n1,1\n").put("notes.csv", "who,what\nme,this\n").run();
    assert_eq!(inbox.rows(), ["1|1"]);
    assert!(inbox.files().contains(&"imperror/notes.csv".to_owned()));
}

#[test]
fn an_interval_waits_for_a_bad_part_to_be_mended() {
    let inbox =
        Inbox::new("{ path = 'inbox/{collector}_{interval}_*.csv', collectors = ['a', 'b'], columns.n = 'int32' }", "");
    inbox.put("a_20270131_x.csv", "n\n1\n").put("a_20270131_y.csv", "n\ntwo\n").put("b_20270131_x.csv", "n\n3\n").run();
    inbox.run();
    assert_eq!(inbox.db.value("SELECT state FROM millrace.intervals"), "open");
    inbox.put("a_20270131_y.csv", "n\n2\n").run();
    assert_eq!(inbox.rows(), ["1", "2", "3"]);
}

#[test]
fn no_format_loses_digits_to_an_inferred_type() {
    let inbox = Inbox::new("'inbox/*'", "");
    // Only Parquet's own floats make a column of floats.
    let floats = ReadOptions { fields: vec![Field::new("x", Type::Float64)], ..ReadOptions::default() };
    inbox.project.write("first.csv", "zip,x\n10115,1.5\n");
    let first = files::read(inbox.project.path("first.csv"), &floats).unwrap().into_batch().unwrap();
    files::write(inbox.project.path("first.parquet"), &first).unwrap();
    inbox.put("a.parquet", fs::read(inbox.project.path("first.parquet")).unwrap()).run();
    inbox.put("e.csv", "zip,x\n1,\"1,234,567,890,123,456.7\"\n");
    inbox.project.write("codes.csv", "zip,x\n01067,1.5\n");
    let codes = files::read(inbox.project.path("codes.csv"), &Default::default()).unwrap();
    files::write(inbox.project.path("codes.parquet"), &codes.into_batch().unwrap()).unwrap();
    inbox.put("b.parquet", fs::read(inbox.project.path("codes.parquet")).unwrap());
    inbox.put("c.csv", "zip,x\n1,12345678901234567891\n").put("d.jsonl", r#"{"zip": 1, "x": 9007199254740993}"#).run();
    assert_eq!(inbox.rows(), ["10115|1.5"]);
    for (name, loss) in [("b.parquet", "its spelling"), ("c.csv", "digits"), ("d.jsonl", "digits"), ("e.csv", "digits")]
    {
        assert!(inbox.project.read(format!("inbox/imperror/{name}.error")).contains(&format!("would lose {loss}")));
    }
}

#[test]
fn cleaning_spares_a_later_file_at_the_same_path() {
    let inbox = Inbox::new("{ path = 'inbox/*.csv', keep_done = '1h', reuse_names = true }", "");
    inbox.put("a.csv", "id\n1\n").run();
    fs::remove_file(inbox.project.path("inbox/done/a.csv")).unwrap();
    inbox.db.execute(
        "UPDATE millrace.files SET recorded_at = '2020-01-01'; UPDATE millrace.loads SET closed_at = '2020-01-01'",
    );
    inbox.put("a.csv", "id\n2\n").run();
    assert_eq!(inbox.files(), ["done/a.csv"]);
}

#[test]
fn a_reset_of_a_part_starts_the_pipelines_that_come_after() {
    let follower = "source.tenant = 'who'
        [pipelines.f]\nafter = ['p']\nsource = { table = 't', mode = 'full' }\noutputs.u.table = 'u'";
    let inbox = Inbox::new(ALL, follower);
    inbox.db.execute("CREATE TABLE t (who text, n bigint)");
    inbox.put("a.csv", "who,n\na,1\nb,2\n").run();
    inbox.define(ALL, &format!("source.where = 'n > 1'\n{follower}"));
    inbox.project.millrace(&["run", "p", "--reset", "--tenant", "a"]).success();
    inbox.run();
    assert_eq!(inbox.db.rows("TABLE u"), ["b|2"]);
}

#[test]
fn what_cannot_work_is_refused_in_plain_words() {
    let inbox = Inbox::new(ALL, "outputs.copy.files = { folder = './inbox', format = 'csv' }");
    inbox.project.millrace(&["check"]).failure(2).says("this is the pipeline's inbox");
    inbox.define(ALL, "");
    inbox.db.execute("CREATE TABLE t (id int)");
    inbox.project.millrace(&["run", "--reset"]).failure(1).says("has had no file with rows");
}

#[test]
fn a_file_whose_name_cannot_be_opened_is_named_and_loads_once_renamed() {
    let inbox = Inbox::new(ALL, "");
    for (n, name) in [&b" a.csv"[..], b"caf\xe9.csv"].into_iter().enumerate() {
        let odd = inbox.project.path("inbox").join(OsStr::from_bytes(name));
        deliver(&odd, format!("n\n{n}\n"));
        inbox.project.millrace(&["run"]).failure(1).says("or is not UTF-8; rename it");
        fs::rename(&odd, odd.with_file_name(format!("{n}.csv"))).unwrap();
        inbox.run();
    }
    assert_eq!(inbox.rows(), ["0", "1"]);
}
