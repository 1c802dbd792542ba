//! Who the server runs as.
//!
//! PostgreSQL refuses root, so under root it runs as `nobody`. Its folder lies inside one that only root may enter,
//! which keeps out other processes of `nobody`, and perhaps under others such as `/root`. The server gets through
//! them by keeping one capability. No folder's permissions are loosened, and unlike a user namespace this works
//! in a container with default settings.

use std::{
    fs, io,
    os::unix::{
        fs::{MetadataExt, lchown},
        process::CommandExt,
    },
    path::Path,
    process::Command,
};

use nix::unistd::{Gid, Uid, User, geteuid, setsid};

use crate::EmbeddedError;

#[derive(Clone, Copy, Debug)]
pub(crate) enum Account {
    /// The user who runs Millrace.
    Own,
    /// A stand-in for root.
    Unprivileged(Uid, Gid),
}

impl Account {
    pub(crate) fn choose() -> Result<Self, EmbeddedError> {
        if !geteuid().is_root() {
            return Ok(Self::Own);
        }
        match User::from_name("nobody") {
            Ok(Some(user)) => Ok(Self::Unprivileged(user.uid, user.gid)),
            Ok(None) => Err(EmbeddedError::Root { cause: "there is no user `nobody`".into() }),
            Err(error) => Err(EmbeddedError::Root { cause: error.to_string() }),
        }
    }

    /// Makes a file, or a folder with all that it holds, this account's.
    pub(crate) fn give(self, path: &Path) -> io::Result<()> {
        let Self::Unprivileged(uid, gid) = self else { return Ok(()) };
        let metadata = fs::symlink_metadata(path)?;
        if metadata.uid() == uid.as_raw() {
            return Ok(());
        }
        // A folder changes hands last, so that its owner shows that the work was finished.
        if metadata.is_dir() {
            fs::read_dir(path)?.try_for_each(|entry| self.give(&entry?.path()))?;
        }
        lchown(path, Some(uid.as_raw()), Some(gid.as_raw()))
    }

    /// Has `command` run as this account, in a session of its own that the terminal's signals do not reach.
    #[allow(unsafe_code)]
    pub(crate) fn apply(self, command: &mut Command) {
        let enter = move || {
            setsid()?;
            match self {
                Self::Own => Ok(()),
                Self::Unprivileged(uid, gid) => leave_root(uid, gid),
            }
        };
        // SAFETY: between fork and exec, `enter` makes only system calls: it neither allocates nor locks.
        unsafe { command.pre_exec(enter) };
    }
}

/// Becomes `uid`, keeping across `exec` only the capability to pass through any folder.
#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
fn leave_root(uid: Uid, gid: Gid) -> io::Result<()> {
    use nix::{
        errno::Errno,
        libc::{self, c_int, c_ulong},
        sys::prctl::set_no_new_privs,
        unistd::{setgid, setgroups, setuid},
    };

    // From <linux/capability.h>.
    const CAP_DAC_OVERRIDE: c_ulong = 1;
    const CAP_DAC_READ_SEARCH: c_ulong = 2;
    const CAPABILITY_VERSION_3: u32 = 0x2008_0522;

    let prctl = |option: c_int, first: c_ulong, second: c_ulong| {
        // SAFETY: the options used here take integers only.
        Errno::result(unsafe { libc::prctl(option, first, second, 0 as c_ulong, 0 as c_ulong) })
    };
    // Containers withhold the weaker of the two by default.
    let has_weaker = prctl(libc::PR_CAPBSET_READ, CAP_DAC_READ_SEARCH, 0)? == 1;
    let capability = if has_weaker { CAP_DAC_READ_SEARCH } else { CAP_DAC_OVERRIDE };

    // Capabilities then outlast `setuid`, and count in `access`, with which PostgreSQL looks for its programs.
    prctl(libc::PR_SET_SECUREBITS, libc::SECBIT_NO_SETUID_FIXUP as c_ulong, 0)?;
    setgroups(&[])?;
    setgid(gid)?;
    setuid(uid)?;

    let mut this_process = [CAPABILITY_VERSION_3, 0];
    // Effective, permitted and inheritable, for the low 32 capabilities and then the high.
    let sets: [[u32; 3]; 2] = [[1 << capability; 3], [0; 3]];
    // SAFETY: both arrays have the layout that version 3 of `capset` reads, and outlive the call.
    Errno::result(unsafe { libc::syscall(libc::SYS_capset, this_process.as_mut_ptr(), sets.as_ptr()) })?;
    prctl(libc::PR_CAP_AMBIENT, libc::PR_CAP_AMBIENT_RAISE as c_ulong, capability)?;
    Ok(set_no_new_privs()?)
}

#[cfg(not(target_os = "linux"))]
fn leave_root(_: Uid, _: Gid) -> io::Result<()> {
    Err(nix::errno::Errno::EPERM.into())
}
