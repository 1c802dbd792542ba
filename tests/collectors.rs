//! Files from collectors as a source.

mod columns;
mod example;
mod inference;
mod mending;
mod parquet;
mod remote;
mod reset;
mod serving;

use std::{
    fs::{self, File},
    io::Write,
    path::Path,
    time::{Duration, SystemTime},
};

use crate::support::{Db, Outcome, Project};

/// A project whose pipeline `p` reads files into table `t`.
struct Inbox {
    db: Db,
    project: Project,
}

impl Inbox {
    /// `files` is the value of that key, and `more` has further keys of the pipeline.
    fn new(files: &str, more: &str) -> Self {
        let db = Db::new();
        let inbox = Self { project: Project::new(&db, ""), db };
        fs::create_dir(inbox.project.path("inbox")).unwrap();
        inbox.define(files, more);
        inbox
    }

    fn define(&self, files: &str, more: &str) {
        let head = "version = 1\nname = 'files'\n[pipelines.p]\noutputs.t.table = 't'";
        self.project.write("millrace.toml", format!("{head}\nsource.files = {files}\n{more}"));
    }

    /// Delivers a file that has long been whole.
    fn put(&self, name: &str, content: impl AsRef<[u8]>) -> &Self {
        deliver(&self.project.path("inbox").join(name), content);
        self
    }

    #[track_caller]
    fn run(&self) -> Outcome {
        self.project.millrace(&["run"]).success()
    }

    #[track_caller]
    fn rows(&self) -> Vec<String> {
        self.db.rows("SELECT * FROM t ORDER BY t")
    }

    fn files(&self) -> Vec<String> {
        tree(&self.project.path("inbox"))
    }

    fn landed_rows(&self) -> String {
        self.db.value("SELECT count(*) FROM millrace.inbox_1")
    }
}

/// Renames a file into place, with a time of an hour ago.
fn deliver(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    let hidden = path.with_file_name(".arriving");
    fs::write(&hidden, content).unwrap();
    age(&hidden, 3600);
    fs::rename(hidden, path).unwrap();
}

fn age(path: &Path, seconds: u64) {
    File::open(path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(seconds)).unwrap();
}

/// The files under a folder, sorted.
fn tree(folder: &Path) -> Vec<String> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = entry.file_name().into_string().unwrap();
        match entry.path().is_dir() {
            true => found.extend(tree(&entry.path()).iter().map(|inner| format!("{name}/{inner}"))),
            false => found.push(name),
        }
    }
    found.sort();
    found
}

const ALL: &str = "'inbox/*.csv'";

#[test]
fn a_file_whose_writer_pauses_within_a_line_is_read_whole() {
    let inbox = Inbox::new(ALL, "");
    let path = inbox.project.path("inbox/a.csv");
    let mut file = File::create(&path).unwrap();
    file.write_all(b"id,n\n1,12").unwrap();
    // The pause is longer than `settle`.
    age(&path, 6);
    inbox.run().says("`inbox/a.csv` is left for a later run: its last line has no line break");
    file.write_all(b"34\n").unwrap();
    age(&path, 4);
    inbox.run();
    assert_eq!((inbox.rows(), inbox.files()), (vec!["1|1234".into()], vec!["done/a.csv".into()]));

    inbox.put("b.csv", "id,n\n2,5").run();
    assert_eq!(inbox.rows(), ["1|1234", "2|5"]);
}

#[test]
fn each_file_is_loaded_once_whatever_its_time() {
    let inbox = Inbox::new(ALL, "");
    inbox.put("b.csv", "id\n2\n").run();
    inbox.put("a.csv", "id\n1\n");
    age(&inbox.project.path("inbox/a.csv"), 86_400 * 365);
    inbox.run();
    inbox.put("b.csv", "id\n2\n").run().says("`inbox/b.csv` goes to `skipped/`: it has been loaded already");
    assert_eq!(inbox.rows(), ["1", "2"]);

    // A name may be used again for other rows, but not for the same ones and more.
    inbox.define("{ path = 'inbox/*.csv', reuse_names = true }", "");
    inbox.put("b.csv", "id\n3\n").run();
    inbox.put("b.csv", "id\n3\n4\n").run().says("it has grown since its first 1 row(s) were loaded");
    assert_eq!(inbox.rows(), ["1", "2", "3"]);
    let kept = ["done/4/b.csv", "done/a.csv", "done/b.csv", "imperror/b.csv", "imperror/b.csv.error", "skipped/b.csv"];
    assert_eq!(inbox.files(), kept);
    assert_eq!(inbox.landed_rows(), "0");
    inbox.project.millrace(&["verify"]).success();
}

#[test]
fn a_marker_says_that_a_file_is_whole() {
    let inbox = Inbox::new("{ path = 'inbox/*', marker = '.ok' }", "");
    inbox.put("a.csv", "id\n1\n").put("b.csv", "id\n2\n").put("b.csv.ok", "").put("c.csv.part", "id\n3\n");
    inbox.run().says("`inbox/a.csv` is left for a later run: its marker is not there");
    assert_eq!((inbox.rows(), inbox.files().join(" ")), (vec!["2".into()], "a.csv c.csv.part done/b.csv".into()));
}

#[test]
fn many_files_load_alike_however_they_are_downloaded() {
    for settings in ["downloads = 1", "downloads = 3, overlap = false", "downloads = 8"] {
        let last = "outputs.t.key = ['k']\noutputs.t.merge = { one = 'sum' }";
        let inbox = Inbox::new(&format!("{{ path = 'inbox/*.csv', {settings} }}"), last);
        for number in 10..20 {
            inbox.put(&format!("{number}.csv"), format!("k,one,last\na,1,{number}\n"));
        }
        inbox.run();
        assert_eq!(inbox.rows(), ["a|10|19"], "{settings}");
    }
}

#[test]
fn a_file_stays_until_every_output_and_tenant_has_its_rows() {
    let inbox = Inbox::new("'inbox/{interval}.csv'", "source.tenant = 'who'");
    inbox.db.execute("CREATE TABLE t (who text, n int CONSTRAINT small CHECK (n < 10))");
    inbox.put("2027-01-31.csv", "who,n\na,1\nb,11\n");
    inbox.project.millrace(&["run", "--tenant", "a"]).success();
    inbox.project.millrace(&["run"]).failure(1).says("small");
    assert_eq!((inbox.rows(), inbox.files()), (vec!["a|1".into()], vec!["2027-01-31.csv".into()]));
    inbox.project.millrace(&["status"]).says("interval 2027-01-31 00:00:00 UTC waits for the outputs to commit");

    inbox.db.execute("ALTER TABLE t DROP CONSTRAINT small");
    inbox.run();
    assert_eq!(inbox.rows(), ["a|1", "b|11"]);
    assert_eq!(inbox.db.rows("SELECT state, rows FROM millrace.intervals"), ["closed|2"]);
    assert_eq!(inbox.files(), ["done/2027-01-31.csv"]);
}

#[test]
fn rows_that_wait_or_are_set_aside_outlast_their_file() {
    let more = "on_error = 'set_aside'\nsource.where = 'id > 0'\nsource.computed = { file = '_file' }
                source.joins = [{ table = 'parents', on = { parent = 'id' }, columns = ['name'] }]";
    let inbox = Inbox::new(ALL, more);
    inbox.db.execute(
        "CREATE TABLE parents (id bigint PRIMARY KEY, name text); INSERT INTO parents VALUES (1, 'one'), (3, 'three');
         CREATE TABLE t (id bigint, parent bigint, file text, name varchar(3))",
    );
    inbox.put("a.csv", "id,parent\n0,1\n1,1\n2,2\n3,3\n").run();
    assert_eq!((inbox.rows(), inbox.landed_rows()), (vec!["1|1|a.csv|one".into()], "2".into()));
    inbox.put("b.csv", "id,parent\n-1,1\n").run();
    inbox.project.millrace(&["verify"]).success();

    inbox.db.execute("INSERT INTO parents VALUES (2, 'two'); ALTER TABLE t ALTER name TYPE text");
    inbox.project.millrace(&["set-aside", "p", "--replay"]).success();
    inbox.run();
    assert_eq!(inbox.rows(), ["1|1|a.csv|one", "2|2|a.csv|two", "3|3|a.csv|three"]);
    assert_eq!(inbox.landed_rows(), "0");
}

#[test]
fn mistakes_in_the_definition_are_named() {
    let inbox = Inbox::new(ALL, "");
    for (files, more, message) in [
        (ALL, "source.cursor = 'id'", "a source of `files` takes no `cursor`"),
        (ALL, "source.shards = ['${DATABASE_URL}']", "a source of `files` takes no `shards`"),
        ("{ path = 'inbox/*.csv', columns = { id = 'integer' } }", "", "`integer` is not a type"),
        ("{ path = 'inbox/*.csv', columns = { ' ' = 'text' } }", "", "this is not a column's name"),
        ("{ path = 'inbox/*.csv', collectors = ['a'] }", "", "`path` needs `{collector}`"),
        ("'inbox/{day}.csv'", "", "a pattern has no `{day}`"),
        ("'inbox/*/a.csv'", "", "only a file's name can be a pattern"),
        ("'ftp://127.0.0.1/*.csv'", "", "`ftp` is not a kind of storage"),
    ] {
        inbox.define(files, more);
        inbox.project.millrace(&["check"]).failure(2).says(message).says("millrace.toml:");
    }
    inbox.define("'elsewhere/*.csv'", "outputs.t.key = ['id']");
    let checked = inbox.project.millrace(&["check"]).success().says("there is no folder `elsewhere/`");
    checked.says("can be checked only once a file with rows has come").says("loads each file exactly once");
    assert!(!inbox.project.path("elsewhere").exists());
}

#[test]
fn paths_start_from_the_project_file_and_removal_leaves_no_table() {
    let inbox = Inbox::new(ALL, "");
    inbox.put("a.csv", "id\n1\n");
    let mut command = inbox.project.command(&["run", "-f", "../millrace.toml"]);
    command.current_dir(inbox.project.path("inbox"));
    crate::support::Child::spawn(command).wait().success();
    assert_eq!(inbox.rows(), ["1"]);

    inbox.project.write("millrace.toml", "version = 1\nname = 'files'").millrace(&["apply", "--prune"]).success();
    assert_eq!(inbox.db.value("SELECT to_regclass('millrace.inbox_1'), count(*) FROM millrace.files"), "NULL|0");
}
