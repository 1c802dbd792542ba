//! Turns Drill4J's variables into those that the preset reads.

use millrace_model::Variables;
use url::{Url, form_urlencoded};

/// Each part of a connection, with Drill4J's default.
const PARTS: [(&str, &str); 6] = [
    ("HOST", "localhost"),
    ("PORT", "5432"),
    ("NAME", "postgres"),
    ("USER_NAME", "postgres"),
    ("PASSWORD", "postgres"),
    ("SSL", "false"),
];

/// Whether Drill4J's own API keys open its routes.
pub(crate) const KEYS: &str = "MILLRACE_DRILL4J_KEYS";

/// Whether Millrace may create the metrics tables although the raw data is a backend's.
pub(crate) const CREATE_TABLES: &str = "MILLRACE_DRILL4J_CREATE_TABLES";

/// One of the backend's scheduled jobs.
pub(crate) struct Job {
    /// The variable that has its cron expression.
    pub theirs: &'static str,
    /// The variable that overrides that for Millrace.
    pub ours: &'static str,
    pub default: &'static str,
}

pub(crate) const ETL: Job =
    Job { theirs: "DRILL_SCHEDULER_ETL_JOB_CRON", ours: "MILLRACE_DRILL4J_CRON", default: "0 * * * * ?" };

pub(crate) const RETENTION: Job = Job {
    theirs: "DRILL_SCHEDULER_DATA_RETENTION_JOB_CRON",
    ours: "MILLRACE_DRILL4J_RETENTION_CRON",
    default: "0 0 1 * * ?",
};

impl Job {
    pub fn backends_cron<'a>(&self, variables: &'a Variables) -> &'a str {
        variables.get(self.theirs).unwrap_or(self.default)
    }
}

/// Unset is false.
pub(crate) fn flag(variables: &Variables, name: &str) -> Result<bool, String> {
    variables.get(name).map_or(Ok(false), |value| boolean(name, value))
}

fn boolean(name: &str, value: &str) -> Result<bool, String> {
    value.trim().to_lowercase().parse().map_err(|_| format!("{name} must be true or false, not `{value}`"))
}

/// Sets each `MILLRACE_DRILL4J_*` variable that is not set already. Fails if a Drill4J variable makes no sense;
/// the preset can still be loaded then.
pub fn add_variables(variables: &mut Variables) -> Result<(), String> {
    let given = variables.clone();
    let mut default = |name: &str, value: Option<&str>| {
        if let Some(value) = value.filter(|_| given.get(name).is_none()) {
            variables.set(name, value);
        }
    };
    default("DRILL_METRICS_DB_MAX_POOL_SIZE", given.get("DRILL_DB_MAX_POOL_SIZE"));
    for job in [ETL, RETENTION] {
        default(job.ours, Some(job.backends_cron(&given)));
    }
    // With none of them set, the database is found as for any other project.
    if ["DB", "METRICS_DB"]
        .iter()
        .any(|prefix| PARTS.iter().any(|(part, _)| given.get(&format!("DRILL_{prefix}_{part}")).is_some()))
    {
        default("MILLRACE_DRILL4J_RAW_URL", Some(&url(&given, &["DB"])?));
        default("MILLRACE_DRILL4J_METRICS_URL", Some(&url(&given, &["METRICS_DB", "DB"])?));
    }
    flag(&given, KEYS)?;
    flag(&given, CREATE_TABLES)?;
    Ok(())
}

/// Takes each part from the first of the prefixes that has it.
fn url(variables: &Variables, prefixes: &[&str]) -> Result<String, String> {
    let [host, port, name, user, password, ssl] = PARTS.map(|(part, default)| {
        let names = prefixes.iter().map(|prefix| format!("DRILL_{prefix}_{part}"));
        names.into_iter().find_map(|name| Some((variables.get(&name)?, name))).unwrap_or((default, String::new()))
    });
    port.0.trim().parse::<u16>().map_err(|_| format!("{} must be a port number, not `{}`", port.1, port.0))?;
    let tls = boolean(&ssl.1, ssl.0)?;
    let parts = [
        ("host", host.0.trim()),
        ("port", port.0.trim()),
        ("dbname", name.0),
        ("user", user.0),
        ("password", password.0),
    ];
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(parts)
        .extend_pairs(tls.then_some(("sslmode", "require")))
        .finish();
    let mut url = Url::parse("postgres://").expect("a valid URL");
    // To libpq a `+` is no space.
    url.set_query(Some(&query.replace('+', "%20")));
    Ok(url.into())
}

#[cfg(test)]
mod tests {
    use millrace_project::Input;

    use super::*;
    use crate::PRESET;

    #[test]
    fn each_tuning_variable_reaches_its_setting() {
        let given = [
            ("ETL_EXTRACTION_LIMIT", 11),
            ("ETL_BATCH_SIZE", 12),
            ("ETL_FETCH_SIZE", 13),
            ("ETL_BUFFER_SIZE", 14),
            ("ETL_TRANSFORMATION_BUFFER_SIZE", 15),
            ("ETL_LOGGING_FREQUENCY", 16),
            ("DB_MAX_POOL_SIZE", 17),
        ];
        let tuning = |extra: &[(&str, u32)]| {
            let pairs = given.iter().chain(extra).map(|(name, value)| (format!("DRILL_{name}"), value.to_string()));
            let mut variables: Variables = pairs.collect();
            add_variables(&mut variables).unwrap();
            let t = millrace_project::load(Input::Preset(PRESET.name.into()), &[PRESET], &variables)
                .unwrap()
                .project
                .tuning;
            let sizes = (t.commit_rows, t.load_rows, t.batch_rows, t.read_ahead_rows, t.aggregate_rows);
            (sizes, t.progress_interval.0.as_secs(), t.source_connections, t.store_connections)
        };
        assert_eq!(tuning(&[]), ((11, 12, 13, 14, Some(15)), 16, 17, 17));
        assert_eq!(tuning(&[("METRICS_DB_MAX_POOL_SIZE", 18)]).3, 18);
    }
}
