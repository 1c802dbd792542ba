//! Whatever needs old rows reads `done/` again.

use std::fs;

use super::{ALL, Inbox};

#[test]
fn a_reset_reads_done_again_and_takes_in_what_is_new() {
    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", "id\n1\n1\n2\n").put("b.csv", "id\n3\n").run();
    inbox.db.execute("DELETE FROM t WHERE id = 3");
    inbox.project.millrace(&["verify"]).failure(1);

    inbox.define("{ path = 'inbox/*.csv', distinct = true }", "source.where = 'id <> 2'");
    inbox.run();
    inbox.project.millrace(&["status"]).says("how files are read changed");
    inbox.put("c.csv", "id\n4\n");
    for point in ["inbox.reloaded", "rebuild.caught_up", "inbox.loaded"] {
        inbox.project.env("MILLRACE_FAULTS", format!("{point}=kill@1")).millrace(&["run", "--reset"]).failure(137);
    }
    inbox.project.unset("MILLRACE_FAULTS").millrace(&["run", "--reset"]).success();
    assert_eq!((inbox.rows(), inbox.landed_rows()), (vec!["1".into(), "3".into(), "4".into()], "0".into()));
    assert_eq!(inbox.files(), ["done/a.csv", "done/b.csv", "done/c.csv"]);
    inbox.put("d.csv", "id\n5\n").run();
    assert_eq!(inbox.rows(), ["1", "3", "4", "5"]);
}

#[test]
fn a_new_output_gets_the_files_that_were_loaded_before_it() {
    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", "id\n1\n").run();
    inbox.define(ALL, "outputs.u.table = 'u'");
    inbox.put("b.csv", "id\n2\n").run();
    inbox.define(ALL, "");
    inbox.put("c.csv", "id\n3\n").run();
    inbox.define(ALL, "outputs.u.table = 'u'");
    inbox.run();
    assert_eq!(inbox.rows(), ["1", "2", "3"]);
    assert_eq!(inbox.db.rows("TABLE u ORDER BY 1"), inbox.rows());
}

#[test]
fn a_file_that_has_left_done_by_hand_stops_a_reset() {
    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", "id\n1\n").put("b.csv", "id\n2\n").run();
    inbox.project.write("inbox/done/b.csv", "id\n9\n");
    let refused = inbox.project.millrace(&["run", "--reset"]).failure(1);
    refused.says("`inbox/done/b.csv` was loaded, and is missing or has changed").says("--allow-loss");
    inbox.project.write("inbox/done/b.csv", "id\n2\n").millrace(&["verify"]).success();

    fs::remove_file(inbox.project.path("inbox/done/b.csv")).unwrap();
    inbox.project.millrace(&["run", "--reset", "--allow-loss"]).success();
    inbox.project.millrace(&["run", "--reset"]).success();
    inbox.put("c.csv", "id\n3\n").run();
    assert_eq!(inbox.rows(), ["1", "3"]);
}

#[test]
fn only_done_is_cleaned_and_a_reset_then_keeps_to_what_is_left() {
    let inbox = Inbox::new("{ path = 'inbox/*.csv', keep_done = '1d' }", "source.time = 'at'\noutputs.t.time = 'at'");
    let old = "at,n\n2027-01-01T10:00:00Z,1\n";
    inbox.put("old.csv", old).run();
    inbox.put("old.csv", old).put("bad.csv", "at,n\nx,1\n").run();
    inbox.db.execute(
        "UPDATE millrace.files SET recorded_at = now() - interval '2d'; UPDATE millrace.loads SET closed_at = now() - interval '2d'",
    );
    inbox.put("new.csv", "at,n\n2027-01-02T10:00:00Z,2\n");
    inbox.project.env("MILLRACE_FAULTS", "inbox.cleaned=kill@1").millrace(&["run"]).failure(137);
    inbox.project.unset("MILLRACE_FAULTS");
    inbox.run();
    assert_eq!(inbox.files(), ["done/new.csv", "imperror/bad.csv", "imperror/bad.csv.error", "skipped/old.csv"]);

    inbox
        .project
        .millrace(&["run", "--reset"])
        .failure(1)
        .says("a reset would lose history")
        .says("--from 2027-01-01T10");
    inbox.project.millrace(&["verify"]).success();
    inbox.db.execute("UPDATE t SET n = n * 10");
    inbox.project.millrace(&["run", "--reset", "--from", "2027-01-02T00:00:00Z"]).success();
    inbox.put("old.csv", old).run().says("loaded already");
    assert_eq!(inbox.db.rows("SELECT n FROM t ORDER BY at"), ["10", "2"]);
    inbox.project.millrace(&["run", "--reset", "--allow-loss"]).success();
    assert_eq!(inbox.db.rows("SELECT n FROM t"), ["2"]);
}
