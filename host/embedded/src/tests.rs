//! Against the installed PostgreSQL. Run as root, these cover that way of starting it too.

use std::{
    ffi::OsStr,
    io::{BufRead, BufReader, Read},
    net::TcpListener,
    os::unix::{
        ffi::OsStrExt,
        fs::{MetadataExt, PermissionsExt},
        process::CommandExt,
    },
    process::{Child, Command, Stdio},
    time::Instant,
};

use nix::{
    sys::signal::{Signal, kill, killpg},
    unistd::Pid,
};
use sqlx::{Connection, PgConnection, Row};

use super::*;

fn options() -> Options {
    Options { releases_url: None, cache_dir: None, ..Options::default() }
}

async fn start(dir: &Path) -> Embedded {
    Embedded::start(dir, options()).await.unwrap_or_else(|error| panic!("{error}"))
}

/// The first value of the last row.
async fn try_ask(url: &str, sql: &'static str) -> sqlx::Result<String> {
    let rows = sqlx::raw_sql(sql).fetch_all(&mut PgConnection::connect(url).await?).await?;
    Ok(rows.last().map(|row| row.get_unchecked(0)).unwrap_or_default())
}

async fn ask(embedded: &Embedded, sql: &'static str) -> String {
    try_ask(embedded.url(), sql).await.unwrap()
}

fn cluster(dir: &Path) -> Cluster {
    Cluster::open(&dir.join("postgres"), Binaries::installed(None).unwrap()).unwrap()
}

async fn eventually(mut condition: impl AsyncFnMut() -> bool) {
    let started = Instant::now();
    while !condition().await {
        assert!(started.elapsed() < Duration::from_secs(120), "it never happened");
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
}

/// Another process that holds a handle until its standard input ends.
fn other_process(dir: &Path) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["tests::hold_a_handle", "--exact", "--ignored", "--nocapture"]).env("EMBEDDED_TEST_DIR", dir);
    command.stdin(Stdio::piped()).stdout(Stdio::piped()).process_group(0).spawn().unwrap()
}

fn url_of(child: &mut Child) -> String {
    let lines = BufReader::new(child.stdout.as_mut().unwrap()).lines();
    lines.map(Result::unwrap).find_map(|line| Some(line[line.find("postgres://")?..].to_owned())).unwrap()
}

#[tokio::test]
#[ignore = "the other process of the tests that need two"]
async fn hold_a_handle() {
    let Some(dir) = env::var_os("EMBEDDED_TEST_DIR") else { return };
    let _survives_ctrl_c = tokio::signal::unix::signal(tokio::signal::unix::SignalKind::interrupt()).unwrap();
    let embedded = start(Path::new(&dir)).await;
    println!("{}", embedded.url());
    std::io::stdin().read_to_end(&mut Vec::new()).unwrap();
}

#[tokio::test]
async fn is_private_and_keeps_its_data_under_a_closed_folder() {
    let home = tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o700)).tempdir().unwrap();
    let dir = home.path().join(".millrace");
    let embedded = start(&dir).await;
    let facts = "SELECT concat_ws('|', current_setting('listen_addresses'), current_setting('server_encoding'),
                 datcollate, current_setting('fsync')) FROM pg_database WHERE datname = current_database()";
    assert_eq!(ask(&embedded, facts).await, "|UTF8|C|on");
    ask(&embedded, "CREATE TABLE kept AS SELECT 'é' AS letter").await;
    for closed in [home.path(), &dir.join("postgres")] {
        let metadata = closed.metadata().unwrap();
        assert_eq!((metadata.mode() & 0o777, metadata.uid()), (0o700, nix::unistd::geteuid().as_raw()));
    }
    assert_eq!(fs::read_to_string(dir.join(".gitignore")).unwrap(), "*\n");
    embedded.stop().await;
    assert!(!cluster(&dir).is_running().unwrap());

    // A copy has lost its owner, and a crash of the machine leaves a process id that is now someone else's.
    let copy = home.path().join("copy");
    assert!(Command::new("cp").arg("-R").args([&dir, &copy]).status().unwrap().success());
    let mut bystander = Command::new("cat").stdin(Stdio::piped()).spawn().unwrap();
    fs::write(copy.join("postgres/data/postmaster.pid"), format!("{}\n\n\n\n\n\n\nready\n", bystander.id())).unwrap();
    assert_eq!(ask(&start(&copy).await, "TABLE kept").await, "é");
    assert!(bystander.wait().unwrap().success());

    let wrong = Options { settings: vec![("work_mem".into(), "it's lots".into())], ..options() };
    let error = Embedded::start(&dir, wrong).await.unwrap_err().to_string();
    assert!(error.contains(r#"invalid value for parameter "work_mem": "it's lots""#), "{error}");
}

#[tokio::test]
async fn works_in_deep_and_oddly_named_folders() {
    let temp = tempfile::tempdir().unwrap();
    let odd = temp.path().join(r#"a b+%20&é'"$x#?"#);
    let long = temp.path().join("deep/".repeat(40)).join("a, b\n-c");
    let not_text = temp.path().join(OsStr::from_bytes(if cfg!(target_os = "linux") { b"caf\xe9" } else { b"cafe" }));
    fs::create_dir_all(long.parent().unwrap()).unwrap();
    let mut previous: Option<&Path> = None;
    for dir in [&long, &odd, &not_text] {
        if let Some(previous) = previous.replace(dir) {
            fs::rename(previous, dir).unwrap();
        }
        let embedded = start(dir).await;
        assert_eq!(ask(&embedded, "SELECT 1").await, "1");
        let psql = Binaries::installed(None).unwrap().program("psql");
        assert_eq!(Command::new(psql).args(["-XAtc", "SELECT 2", embedded.url()]).output().unwrap().stdout, b"2\n");
    }
}

#[tokio::test]
async fn is_shared_until_the_last_process_lets_go() {
    let temp = tempfile::tempdir().unwrap();
    let mut other = other_process(temp.path());
    let (first, second) = tokio::join!(start(temp.path()), start(temp.path()));
    let url = url_of(&mut other);
    let since = ask(&first, "SELECT pg_postmaster_start_time()").await;
    drop((first, second));
    assert_eq!(try_ask(&url, "SELECT pg_postmaster_start_time()").await.unwrap(), since);
    assert!(other.wait().unwrap().success());
    assert!(!cluster(temp.path()).is_running().unwrap());
}

#[tokio::test]
async fn ignores_ctrl_c_and_stops_when_its_user_is_killed() {
    let temp = tempfile::tempdir().unwrap();
    let mut other = other_process(temp.path());
    let url = url_of(&mut other);
    let since = try_ask(&url, "CREATE TABLE kept AS SELECT 7; SELECT pg_postmaster_start_time()").await.unwrap();
    killpg(Pid::from_raw(other.id() as i32), Signal::SIGINT).unwrap();
    assert_eq!(try_ask(&url, "SELECT pg_postmaster_start_time() FROM pg_sleep(0.2)").await.unwrap(), since);
    other.kill().unwrap();
    other.wait().unwrap();
    let cluster = cluster(temp.path());
    eventually(async || !cluster.is_running().unwrap()).await;

    // This time the next start meets the server on its way down.
    let mut other = other_process(temp.path());
    url_of(&mut other);
    other.kill().unwrap();
    other.wait().unwrap();
    assert_eq!(ask(&start(temp.path()).await, "TABLE kept").await, "7");
}

#[tokio::test]
async fn comes_back_when_the_server_is_killed() {
    let temp = tempfile::tempdir().unwrap();
    let embedded = start(temp.path()).await;
    ask(&embedded, "CREATE TABLE kept AS SELECT 7").await;
    let cluster = cluster(temp.path());
    let (killed, _) = cluster.postmaster().unwrap().unwrap();
    kill(killed, Signal::SIGKILL).unwrap();
    eventually(async || cluster.postmaster().unwrap().is_some_and(|(pid, ready)| ready && pid != killed)).await;
    assert_eq!(ask(&embedded, "TABLE kept").await, "7");
}

#[tokio::test]
async fn starts_over_after_a_kill_during_initdb() {
    let temp = tempfile::tempdir().unwrap();
    let mut other = other_process(temp.path());
    eventually(async || temp.path().join("postgres/data.new/PG_VERSION").exists()).await;
    other.kill().unwrap();
    other.wait().unwrap();
    assert_eq!(ask(&start(temp.path()).await, "SELECT 1").await, "1");
    assert!(!temp.path().join("postgres/data.new").exists());
}

#[tokio::test]
async fn names_the_command_that_installs_a_missing_server() {
    let temp = tempfile::tempdir().unwrap();
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let nowhere =
        Options { bin_dir: Some(temp.path().into()), releases_url: Some(format!("http://{closed}")), ..options() };
    let error = Embedded::start(temp.path(), nowhere).await.unwrap_err().to_string();
    assert!(error.contains("15 or later") && error.contains("could not be fetched"), "{error}");
    assert!(error.contains("help: run `") && error.contains(" postgresql"), "{error}");

    fs::create_dir_all(temp.path().join("postgres/data")).unwrap();
    fs::write(temp.path().join("postgres/data/PG_VERSION"), "99\n").unwrap();
    let error = Embedded::start(temp.path(), options()).await.unwrap_err().to_string();
    assert!(error.contains("PostgreSQL 99 server (the version that created it)"), "{error}");
}

#[tokio::test]
async fn uses_programs_that_were_fetched_before() {
    let temp = tempfile::tempdir().unwrap();
    let home = temp.path().join("postgresql/1.2.3");
    fs::create_dir_all(&home).unwrap();
    let postgres = Binaries::installed(None).unwrap().program("postgres");
    std::os::unix::fs::symlink(postgres.parent().unwrap(), home.join("bin")).unwrap();
    let cached = Options { bin_dir: Some(temp.path().into()), cache_dir: Some(temp.path().into()), ..options() };
    assert_eq!(Binaries::obtain(None, &cached, Path::new("")).await.unwrap().program("postgres"), postgres);
}
