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

/// Sets each `MILLRACE_DRILL4J_*` variable that is not set already. Fails if a Drill4J variable makes no sense.
pub fn add_variables(variables: &mut Variables) -> Result<(), String> {
    let given = variables.clone();
    let mut default = |name: &str, value: Option<&str>| {
        if let Some(value) = value.filter(|_| given.get(name).is_none()) {
            variables.set(name, value);
        }
    };
    // With none of them set, the database is found as for any other project.
    if ["DB", "METRICS_DB"]
        .iter()
        .any(|prefix| PARTS.iter().any(|(part, _)| given.get(&format!("DRILL_{prefix}_{part}")).is_some()))
    {
        default("MILLRACE_DRILL4J_RAW_URL", Some(&url(&given, &["DB"])?));
        default("MILLRACE_DRILL4J_METRICS_URL", Some(&url(&given, &["METRICS_DB", "DB"])?));
    }
    default("DRILL_METRICS_DB_MAX_POOL_SIZE", given.get("DRILL_DB_MAX_POOL_SIZE"));
    default("MILLRACE_DRILL4J_CRON", given.get("DRILL_SCHEDULER_ETL_JOB_CRON").or(Some("0 * * * * ?")));
    Ok(())
}

/// Takes each part from the first of the prefixes that has it.
fn url(variables: &Variables, prefixes: &[&str]) -> Result<String, String> {
    let [host, port, name, user, password, ssl] = PARTS.map(|(part, default)| {
        let names = prefixes.iter().map(|prefix| format!("DRILL_{prefix}_{part}"));
        names.into_iter().find_map(|name| Some((variables.get(&name)?, name))).unwrap_or((default, String::new()))
    });
    port.0.trim().parse::<u16>().map_err(|_| format!("{} must be a port number, not `{}`", port.1, port.0))?;
    let tls = ssl
        .0
        .trim()
        .to_lowercase()
        .parse::<bool>()
        .map_err(|_| format!("{} must be true or false, not `{}`", ssl.1, ssl.0))?;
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
    url.set_query(Some(&query));
    Ok(url.into())
}
