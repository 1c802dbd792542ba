//! PgBouncer between Millrace and its database.

use std::{
    net::TcpStream,
    process::Command,
    sync::atomic::{AtomicBool, Ordering},
    thread,
};

use crate::support::{Child, Db, Project, Session, Sums, free_port, need_program, wait_for};

const POOL_SIZE: usize = 4;

struct PgBouncer {
    port: u16,
    _process: Child,
    _folder: Project,
}

impl PgBouncer {
    fn start(db: &Db, settings: &str) -> Option<Self> {
        let mut command = Command::new(need_program("pgbouncer")?);
        let port = free_port();
        let upstream = format!("host=127.0.0.1 port={} dbname={}", db.port(), db.name());
        let folder = Project::empty();
        folder.write("users.txt", "\"postgres\" \"\"\n").write(
            "pgbouncer.ini",
            format!(
                "[databases]\nby_session = {upstream} pool_mode=session\n\
                 by_transaction = {upstream} pool_mode=transaction pool_size={POOL_SIZE}\n\
                 [pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n\
                 auth_type = trust\nauth_file = users.txt\nignore_startup_parameters = extra_float_digits\n{settings}\n"
            ),
        );
        command.arg("pgbouncer.ini").current_dir(folder.dir());
        if nix::unistd::geteuid().is_root() {
            // It will not run as root.
            command.args(["--user", "nobody"]);
            std::fs::set_permissions(folder.dir(), std::os::unix::fs::PermissionsExt::from_mode(0o755)).unwrap();
        }
        let mut process = Child::spawn(command);
        wait_for("PgBouncer", || TcpStream::connect(("127.0.0.1", port)).is_ok() || !process.is_running());
        Some(Self { port, _process: process, _folder: folder })
    }

    fn url(&self, pool: &str) -> String {
        format!("postgres://postgres@127.0.0.1:{}/{pool}", self.port)
    }

    /// One client for each backend of the shared pool, which it holds in a transaction.
    fn hold_every_backend(&self) -> [Session; POOL_SIZE] {
        std::array::from_fn(|_| {
            let client = Session::connect(&self.url("by_transaction"));
            client.execute("begin");
            client
        })
    }
}

#[test]
fn session_mode_works_and_transaction_mode_is_named() {
    let sums = Sums::new(Db::new(), "id", &[]);
    let Some(pooler) = PgBouncer::start(&sums.db, "") else { return };
    let run = |pool: &str| sums.add(100).project.env("DATABASE_URL", pooler.url(pool)).millrace(&["run"]);
    run("by_transaction").failure(1).says("behind a pooler in transaction mode");
    assert_eq!(sums.db.value("select to_regnamespace('millrace')"), "NULL");
    run("by_session").success();
    run("by_session").success();
    sums.assert_exact();
}

#[test]
fn a_busy_or_rotating_pool_is_refused_and_left_as_it_was() {
    for (settings, busy_clients) in [("", 2 * POOL_SIZE), ("server_round_robin = 1", 0)] {
        let sums = Sums::new(Db::new(), "id", &[r#"{}.source.database = "${POOL}""#]);
        let Some(pooler) = PgBouncer::start(&sums.db, settings) else { return };
        let url = pooler.url("by_transaction");
        sums.project.env("POOL", &url);
        pooler.hold_every_backend().iter().for_each(|client| client.execute("commit"));

        let is_over = AtomicBool::new(false);
        let checks = thread::scope(|scope| {
            for _ in 0..busy_clients {
                scope.spawn(|| {
                    let client = Session::connect(&url);
                    while !is_over.load(Ordering::Relaxed) {
                        client.execute("select pg_sleep(0.005)");
                    }
                });
            }
            let checks = [(); 8].map(|()| sums.project.millrace(&["check"]));
            is_over.store(true, Ordering::Relaxed);
            checks
        });
        for check in checks {
            check.failure(1).says("behind a pooler in transaction mode");
        }
        for client in pooler.hold_every_backend() {
            // PgBouncer itself sets the last four for each client.
            let left = "select name from pg_settings where source = 'session'
                          and name not in ('application_name', 'client_encoding', 'DateStyle', 'TimeZone')
                        union all select locktype from pg_locks where (locktype, pid) = ('advisory', pg_backend_pid())
                        union all select name from pg_prepared_statements";
            assert_eq!(client.rows(left), [""; 0]);
        }
    }
}
