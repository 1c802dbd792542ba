//! Throwaway PostgreSQL servers.

use std::{
    fs::{self, Permissions},
    os::unix::{fs::PermissionsExt, process::CommandExt},
    path::PathBuf,
    process::{self, Command, Stdio},
    sync::atomic::{AtomicU32, Ordering},
};

use millrace_embedded::{Binaries, Cluster, EmbeddedError, KeepalivePipe, Shutdown};

use super::{Db, free_port};

const SETTINGS: &[(&str, &str)] = &[
    ("listen_addresses", "127.0.0.1"),
    ("unix_socket_directories", ""),
    ("fsync", "off"),
    ("full_page_writes", "off"),
    ("jit", "off"),
    ("max_connections", "300"),
    ("max_prepared_transactions", "50"),
    ("wal_level", "logical"),
    ("max_replication_slots", "50"),
    ("max_wal_senders", "50"),
];

/// Removes the folder `$1` once standard input has ended and the server, whose keepalive ends with it, has stopped.
const JANITOR: &str = r#"
read -r _
tries=0
while [ -e "$1/data/postmaster.pid" ] && [ $((tries += 1)) -le 60 ]; do sleep 1; done
rm -rf "$1"
"#;

/// A server on a loopback port. It and its files go when it is dropped or the test process ends, however that ends.
pub struct Server {
    cluster: Cluster,
    keepalive: KeepalivePipe,
    janitor: process::Child,
    port: u16,
    settings: Vec<(String, String)>,
}

impl Server {
    /// Starts a server of the test's own, with settings that add to or replace the usual ones.
    pub fn start(settings: &[(&str, &str)]) -> Self {
        Self::created(settings).launched()
    }

    /// Starts a server that takes only TLS connections, with a certificate for `localhost` and `127.0.0.1` that
    /// [`Server::root_certificate`] has signed. Needs `openssl`.
    pub fn start_with_tls(settings: &[(&str, &str)]) -> Self {
        let server = Self::created(&[&[("ssl", "on")], settings].concat());
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2";
        let root = "-subj /CN=root -keyout root.key -out root.crt";
        let leaf = "-subj /CN=localhost -keyout server.key -out server.crt -CA root.crt -CAkey root.key \
                    -addext subjectAltName=DNS:localhost,IP:127.0.0.1 -addext basicConstraints=CA:FALSE";
        for certificate in [root, leaf] {
            let arguments = request.split_whitespace().chain(certificate.split_whitespace());
            run(Command::new("openssl").args(arguments).current_dir(server.data_dir()));
        }
        let key = server.data_dir().join("server.key");
        fs::set_permissions(&key, Permissions::from_mode(0o600)).unwrap();
        expect(server.cluster.give(&key));
        server.write_hba("hostssl all all 127.0.0.1/32 trust");
        server.launched()
    }

    /// Starts a hot standby that streams from this server. [`Db::on`] gives a database's copy there.
    pub fn standby(&self, settings: &[(&str, &str)]) -> Self {
        let standby = Self::empty(settings);
        let mut backup = Command::new(expect(Binaries::installed(None)).program("pg_basebackup"));
        backup.args(["--write-recovery-conf", "--checkpoint=fast", "--no-sync", "--dbname", &self.admin().url()]);
        run(backup.arg("--pgdata").arg(standby.data_dir()));
        standby.launched()
    }

    /// A new, empty database.
    pub fn db(&self) -> Db {
        static COUNT: AtomicU32 = AtomicU32::new(0);
        let name = format!("test_{}", COUNT.fetch_add(1, Ordering::Relaxed));
        self.admin().execute(&format!("CREATE DATABASE {name}"));
        Db { name, ..self.admin() }
    }

    /// The database `postgres`.
    pub fn admin(&self) -> Db {
        Db { port: self.port, name: "postgres".into(), needs_tls: self.settings.iter().any(|(name, _)| name == "ssl") }
    }

    pub fn port(&self) -> u16 {
        self.port
    }

    pub fn data_dir(&self) -> PathBuf {
        self.cluster.data_dir()
    }

    /// The file for `sslrootcert`, after [`Server::start_with_tls`].
    pub fn root_certificate(&self) -> PathBuf {
        self.data_dir().join("root.crt")
    }

    pub fn log(&self) -> String {
        String::from_utf8_lossy(&fs::read(self.cluster.log_path()).unwrap()).into_owned()
    }

    /// Replaces `pg_hba.conf` and restarts, so that it is in force on return.
    pub fn set_hba(&self, rules: &str) {
        self.write_hba(rules);
        self.restart();
    }

    /// Shuts down cleanly, ending every session.
    pub fn stop(&self) {
        expect(self.cluster.stop(Shutdown::Fast));
    }

    /// Stops as in a crash.
    pub fn stop_immediately(&self) {
        expect(self.cluster.stop(Shutdown::Immediate));
    }

    /// Stops the server if it runs, and starts it on the same port.
    pub fn restart(&self) {
        self.stop();
        expect(self.try_start());
    }

    /// Makes a standby a primary.
    pub fn promote(&self) {
        assert_eq!(self.admin().value("SELECT pg_promote()"), "t");
    }

    fn empty(settings: &[(&str, &str)]) -> Self {
        let binaries = expect(Binaries::installed(None));
        let dir = tempfile::Builder::new().prefix("millrace-test-").tempdir().unwrap().keep();
        let mut janitor = Command::new("/bin/sh");
        janitor.args(["-c", JANITOR, "janitor"]).arg(&dir).process_group(0);
        let janitor = janitor.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let cluster = expect(Cluster::open(&dir, binaries));
        let settings = SETTINGS.iter().chain(settings).map(|&(name, value)| (name.into(), value.into())).collect();
        Self { keepalive: expect(cluster.keepalive()), cluster, janitor, port: 0, settings }
    }

    fn created(settings: &[(&str, &str)]) -> Self {
        let server = Self::empty(settings);
        expect(server.cluster.create(&["--no-sync"]));
        server.write_hba("host all all 127.0.0.1/32 trust\nhost replication all 127.0.0.1/32 trust");
        server
    }

    fn launched(mut self) -> Self {
        loop {
            self.port = free_port();
            match self.try_start() {
                Err(error) if error.to_string().contains("Address already in use") => {}
                started => break expect(started.map(|()| self)),
            }
        }
    }

    fn try_start(&self) -> Result<(), EmbeddedError> {
        let port = self.port.to_string();
        let settings = self.settings.iter().map(|(name, value)| (name.as_str(), value.as_str()));
        self.cluster.start(settings.chain([("port", port.as_str())]), &self.keepalive)
    }

    fn write_hba(&self, rules: &str) {
        fs::write(self.data_dir().join("pg_hba.conf"), format!("{rules}\n")).unwrap();
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        let _ = self.cluster.stop(Shutdown::Immediate);
        let _ = self.janitor.wait();
    }
}

#[track_caller]
fn expect<T>(result: Result<T, EmbeddedError>) -> T {
    result.unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn run(command: &mut Command) {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    assert!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
}
