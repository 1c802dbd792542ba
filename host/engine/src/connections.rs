//! The databases that definitions name, and keeping their passwords out of what is stored.

use std::{collections::HashMap, ops::Range, sync::RwLock};

use millrace_model::{
    Place, Template, Variables,
    definition::{Pipeline, ShardEntry},
    url::account_in,
};
use millrace_postgres::{Database, Role};
use tokio::sync::Mutex;

use crate::{Engine, Error, Result, fingerprint};

pub(crate) struct Connections {
    /// Reads the metrics database.
    own: Database,
    by_url: Mutex<HashMap<String, Database>>,
    variables: RwLock<Variables>,
    size: u32,
}

impl Connections {
    pub fn new(store: &Database, store_url: String, variables: Variables, size: u32) -> Self {
        let own = store.sibling(Role::Source, size);
        Self { by_url: Mutex::new([(store_url, own.clone())].into()), own, variables: RwLock::new(variables), size }
    }
}

impl Engine {
    /// The URL that a template stands for here; empty for the metrics database.
    pub fn expand(&self, template: &Template, place: &Place) -> Result<String> {
        let expanded = self.0.connections.variables.read().expect("never poisoned").expand(&template.0);
        expanded.map_err(|error| Error::Definition(vec![place.problem(error.to_string())]))
    }

    /// Read-only connections to a source's or a lookup's database. Default: the metrics database.
    pub async fn source_database(&self, template: Option<&Template>, place: &Place) -> Result<Database> {
        let connections = &self.0.connections;
        let url = template.map(|template| self.expand(template, place)).transpose()?.unwrap_or_default();
        if url.is_empty() {
            return Ok(connections.own.clone());
        }
        if let Some(known) = connections.by_url.lock().await.get(&url) {
            return Ok(known.clone());
        }
        let database = Database::connect(&url, Role::Source, connections.size).await?;
        Ok(connections.by_url.lock().await.entry(url).or_insert(database).clone())
    }

    /// Replaces each password that is written out in a definition with a variable that only this process has, as
    /// will any other that reads the same file. Gives whether there were any.
    pub fn hide_passwords(&self, pipeline: &mut Pipeline) -> bool {
        let mut variables = self.0.connections.variables.write().expect("never poisoned");
        replace_passwords(pipeline, |name, password| variables.set(name, password))
    }
}

/// Calls `found` with each written-out password, and the name of the variable that takes its place.
pub(crate) fn replace_passwords(pipeline: &mut Pipeline, mut found: impl FnMut(&str, &str)) -> bool {
    let mut any = false;
    for output in pipeline.outputs.values_mut() {
        any |= output.files.as_mut().is_some_and(|files| replace_in_url(&mut files.folder, &mut found));
        let Some(kafka) = &mut output.kafka else { continue };
        if let Some(login) = kafka.sasl.as_mut().filter(|it| !it.password.0.is_empty() && !it.password.0.contains("${"))
        {
            let name = variable_for(&kafka.brokers.0, &login.user.0);
            found(&name, &std::mem::replace(&mut login.password.0, format!("${{{name}}}")));
            any = true;
        }
    }
    let steps = pipeline.steps.iter_mut().chain(pipeline.outputs.values_mut().flat_map(|output| &mut output.steps));
    let lookups = steps.flat_map(|step| step.lookups.values_mut()).map(|lookup| &mut lookup.database);
    let deleting = pipeline.retention.as_mut().map(|retention| &mut retention.database);
    let lookups = lookups.chain(pipeline.on_success.iter_mut().map(|hook| &mut hook.url));
    let shards = pipeline.source.shards.iter_mut().map(ShardEntry::url_mut);
    let files = pipeline.source.files.iter_mut().flat_map(|files| files.locations_mut());
    for url in lookups.chain([&mut pipeline.source.database]).chain(deleting).flatten().chain(shards).chain(files) {
        any |= replace_in_url(url, &mut found);
    }
    any
}

fn replace_in_url(Template(url): &mut Template, found: &mut impl FnMut(&str, &str)) -> bool {
    let mut any = false;
    while let Some(range) = written_password(url) {
        let name = variable_for(&url[..range.start], &url[range.end..]);
        found(&name, &url[range.clone()]);
        url.replace_range(range, &format!("${{{name}}}"));
        any = true;
    }
    any
}

/// Named after what stands around the password.
fn variable_for(before: &str, after: &str) -> String {
    format!("MILLRACE_PASSWORD_{}", fingerprint(&(before, after)).to_uppercase())
}

/// Where a URL has a password that is not just a variable.
fn written_password(url: &str) -> Option<Range<usize>> {
    let in_authority = || {
        let Range { start: user, end } = account_in(url)?;
        // The colon of `${USER:-default}` does not begin a password.
        let after_user = if url[user..].starts_with("${") { user + url[user..end].find('}')? } else { user };
        Some(after_user + url[after_user..end].find(':')? + 1..end)
    };
    let in_query = || {
        let start = ["?password=", "&password="].iter().find_map(|key| Some(url.find(key)? + key.len()))?;
        Some(start..url[start..].find('&').map_or(url.len(), |length| start + length))
    };
    in_authority().into_iter().chain(in_query()).find(|range| !range.is_empty() && !url[range.clone()].contains("${"))
}

#[cfg(test)]
mod tests {
    use super::written_password;

    #[test]
    fn finds_only_passwords_that_are_written_out() {
        let found = |url: &'static str| written_password(url).map(|range| &url[range]);
        assert_eq!(found("postgres://app:s:e@cret@db:5432/x"), Some("s:e@cret"));
        assert_eq!(found("postgres://db/x?user=a@b&password=secret&sslmode=require"), Some("secret"));
        assert_eq!(found("postgres://${U:-app}:secret@db/x"), Some("secret"));
        for clean in [
            "postgres://app@db:5432/x",
            "postgres://app:${PASSWORD}@db/x",
            "${URL}",
            "postgres://${U:-app}@db",
            "https://host:8443/hooks/@team",
        ] {
            assert_eq!(found(clean), None, "{clean}");
        }
    }
}
