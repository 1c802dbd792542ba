//! Python.

use anyhow::{Result, bail};

use crate::project::Project;

pub(super) fn build(_: &Project) -> Result<Vec<u8>> {
    bail!("this build of Millrace cannot compile Python")
}
