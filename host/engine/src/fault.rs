//! Named points at which tests make a run fail. A release build has none.
//!
//! `MILLRACE_FAULTS=sink.before_commit=lose@2,source.batch=kill@5` acts at the second and fifth passing of those
//! points. `lose` is a lost connection, `kill` ends the process at once, and `hang` waits for ever.

use crate::error::Result;

#[cfg(not(debug_assertions))]
pub(crate) async fn point(_name: &str) -> Result<()> {
    Ok(())
}

#[cfg(debug_assertions)]
pub(crate) async fn point(name: &'static str) -> Result<()> {
    use std::{collections::BTreeMap, sync::Mutex};

    static PASSINGS: Mutex<BTreeMap<&str, u32>> = Mutex::new(BTreeMap::new());
    let Ok(faults) = std::env::var("MILLRACE_FAULTS") else { return Ok(()) };
    let passing = *PASSINGS.lock().expect("never poisoned").entry(name).and_modify(|count| *count += 1).or_insert(1);
    let planned = |action: &str| faults.split(',').any(|fault| fault == format!("{name}={action}@{passing}"));
    if planned("kill") {
        std::process::exit(137);
    }
    if planned("hang") {
        tracing::info!("hanging at {name}");
        std::future::pending::<()>().await;
    }
    if planned("lose") {
        return Err(millrace_postgres::Error::lost_connection().into());
    }
    Ok(())
}
