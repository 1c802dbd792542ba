//! A throwaway SFTP server: OpenSSH on loopback, which lets in this user with one key.

use std::{
    env, fs,
    os::unix::fs::PermissionsExt,
    path::Path,
    process::{Command, Stdio},
};

use tempfile::TempDir;

use super::{Child, Project, free_port, need_program};

/// It serves this machine's files. Dropping it stops it from taking connections.
pub struct Sftp {
    server: Child,
    dir: TempDir,
    port: u16,
}

impl Sftp {
    /// Gives `None` if the test is to be skipped.
    pub fn start() -> Option<Self> {
        let (sshd, ssh, keygen) = (need_program("sshd")?, need_program("ssh")?, need_program("ssh-keygen")?);
        let (dir, port) = (tempfile::Builder::new().prefix("millrace-sftp-").tempdir().unwrap(), free_port());
        let at = dir.path().display();
        for key in ["host", "user"] {
            let made =
                Command::new(&keygen).args(["-q", "-t", "ed25519", "-N", "", "-f", &format!("{at}/{key}")]).status();
            assert!(made.unwrap().success());
        }
        let write = |name: &str, text: String| fs::write(dir.path().join(name), text).unwrap();
        write(
            "sshd_config",
            format!(
                "ListenAddress 127.0.0.1:{port}\nHostKey {at}/host\nAuthorizedKeysFile {at}/user.pub\nPidFile none\n\
                 StrictModes no\nUsePAM yes\nPasswordAuthentication no\nKbdInteractiveAuthentication no\n\
                 DisableForwarding yes\nSubsystem sftp internal-sftp\nForceCommand internal-sftp\n"
            ),
        );
        write(
            "known_hosts",
            format!("[127.0.0.1]:{port} {}", fs::read_to_string(dir.path().join("host.pub")).unwrap()),
        );
        // The client has no variable for its settings, and the user's own are not the tests' to read or change.
        write("ssh_config", format!("UserKnownHostsFile {at}/known_hosts\nIdentityAgent none\n"));
        write("ssh", format!("#!/bin/sh\nexec '{}' -F '{at}/ssh_config' \"$@\"\n", ssh.display()));
        fs::set_permissions(dir.path().join("ssh"), fs::Permissions::from_mode(0o755)).unwrap();

        let mut command = Command::new(sshd);
        command.args(["-D", "-e", "-f", &format!("{at}/sshd_config")]).stdin(Stdio::null());
        let mut server = Child::spawn(command);
        server.wait_for_log("Server listening");
        Some(Self { server, dir, port })
    }

    /// Has a project's commands know the server's key.
    pub fn introduce(&self, project: &Project) {
        project.env("PATH", format!("{}:{}", self.dir.path().display(), env::var("PATH").unwrap()));
    }

    /// Makes the server a stranger to them again.
    pub fn forget_host(&self) {
        fs::write(self.dir.path().join("known_hosts"), "").unwrap();
    }

    pub fn url(&self, folder: &Path) -> String {
        format!("sftp://127.0.0.1:{}{}?key={}/user", self.port, folder.display(), self.dir.path().display())
    }

    /// How many connections have signed in and not yet ended.
    pub fn connections(&self) -> usize {
        let log = self.server.stderr();
        let ended = ["Disconnected from user", "Connection closed by", "Read error from remote"];
        log.matches("Accepted publickey").count().saturating_sub(ended.iter().map(|end| log.matches(end).count()).sum())
    }
}
