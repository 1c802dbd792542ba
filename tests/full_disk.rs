//! A disk that fills up gives a clear error, and loses nothing.

use std::{
    fs,
    path::{Path, PathBuf},
    process::Command,
};

use tempfile::TempDir;

use crate::support::{Db, Project, Server, Sums, need, plugins};

/// A small file system of its own.
struct Disk(TempDir);

impl Disk {
    fn mount(megabytes: u32) -> Option<Self> {
        let dir = tempfile::Builder::new().prefix("millrace-disk-").tempdir().unwrap();
        let options = format!("size={megabytes}m,mode=700");
        let mounted = Command::new("mount").args(["-t", "tmpfs", "-o", &options, "tmpfs"]).arg(dir.path()).output();
        let mounted = mounted.is_ok_and(|output| output.status.success());
        need(mounted.then_some(()).ok_or("mounting a small disk needs root")).map(|()| Self(dir))
    }

    fn path(&self) -> &Path {
        self.0.path()
    }

    fn ballast(&self) -> PathBuf {
        self.path().join("ballast")
    }

    fn fill(&self) {
        assert_eq!(fs::write(self.ballast(), vec![1; 32 << 20]).unwrap_err().kind(), std::io::ErrorKind::StorageFull);
    }

    fn free(&self) {
        fs::remove_file(self.ballast()).unwrap();
    }
}

impl Drop for Disk {
    fn drop(&mut self) {
        Command::new("umount").arg("--lazy").arg(self.path()).status().ok();
    }
}

#[test]
fn under_the_database_a_run_and_a_reset_fail_and_the_next_run_is_exact() {
    use std::os::unix::fs::{MetadataExt, chown};
    let Some(disk) = Disk::mount(24) else { return };
    let server = Server::start(&[]);
    chown(disk.path(), Some(fs::metadata(server.data_dir()).unwrap().uid()), None).unwrap();
    server.admin().execute(&format!("create tablespace small location '{}'", disk.path().display()));
    let db = server.db();
    server.admin().execute(&format!("alter database {} set tablespace small", db.name()));
    let sums = Sums::new(db, "id", &[r#"{}.outputs.copies = { table = "metrics.copies", columns = ["id", "n"] }"#]);
    sums.add(100).project.millrace(&["run"]).success();
    sums.add(20_000);
    let copies = "select count(*), count(distinct id) from metrics.copies";

    disk.fill();
    for command in [&["run"][..], &["run", "--reset"]] {
        sums.project.millrace(command).failure(1).says("No space left on device");
        assert_eq!(sums.db.rows(copies), ["100|100"]);
    }
    disk.free();
    sums.project.millrace(&["run"]).success();
    sums.assert_exact();
    assert_eq!(sums.db.rows(copies), ["20100|20100"]);
}

#[test]
fn under_the_plugin_cache_the_run_warns_and_succeeds() {
    let Some(disk) = Disk::mount(1) else { return };
    let sums = Sums::new(Db::new(), "id", &[r#"plugins.all = "all.wasm""#, r#"{}.steps = [{ plugin = "all" }]"#]);
    sums.project.write("all.wasm", plugins::filter("n", "gt_s", 0)).env("MILLRACE_CACHE_DIR", disk.path());
    disk.fill();
    sums.add(100).project.millrace(&["run"]).success().says("cannot be kept in").says("No space left on device");
    sums.assert_exact();
    disk.free();
    sums.add(100).project.millrace(&["run"]).success().never_says("cannot be");
    sums.assert_exact();
    assert_eq!(fs::read_dir(disk.path().join("plugins")).unwrap().count(), 1);
}

#[test]
fn under_the_spill_folder_the_run_fails_and_the_next_is_exact() {
    let Some(disk) = Disk::mount(1) else { return };
    let db = Db::new();
    db.execute("create table events as select id, md5(id::text) as word from generate_series(1, 60000) id");
    let project = Project::new(
        &db,
        r#"
        version = 1
        name = "spill"
        tuning = { sort_memory = "1 MiB", batch_rows = 5000 }
        pipelines.words.source = { table = "events", cursor = "id" }
        pipelines.words.outputs.words = { table = "words", key = ["word"] }
        "#,
    );
    disk.fill();
    project
        .env("TMPDIR", disk.path())
        .millrace(&["run"])
        .failure(1)
        .says("no space is left")
        .says(disk.path().to_str().unwrap());
    project.unset("TMPDIR").millrace(&["run"]).success();
    assert_eq!(db.value("select count(*) from words"), "60000");
}
