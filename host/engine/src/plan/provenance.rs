//! What decides an output's rows, so that a change can be noticed and named.
//!
//! The words here, and a source's label, are stored and compared. To reword one takes a migration.

use millrace_postgres::{
    source::{Source, Tenant},
    store::{MadeWith, SourceSignature},
};

use super::Plan;
use crate::{
    context::Context,
    error::{Error, Result},
    fingerprint::fingerprint,
    plugins::Candidates,
};

/// What a source's checkpoints are positions in.
pub(crate) fn source_signature(source: &Source) -> SourceSignature {
    let definition = &source.definition;
    let cursor = source.cursor.as_ref().map_or("no cursor".to_owned(), |cursor| format!("cursor `{}`", cursor.name));
    let tenant = definition.tenant.iter().map(|tenant| format!(", tenant `{tenant}`"));
    let identity = definition.identity.iter().map(|column| format!(", identity `{column}`"));
    let moves = definition.follows_moves().then(|| " across shards".to_owned());
    SourceSignature::new(&source.label, &format!("{cursor}{}", tenant.chain(identity).chain(moves).collect::<String>()))
}

impl Plan {
    /// A fingerprint of each thing that decides an output's rows for one tenant. Default: for any.
    pub fn made_with(&self, output: usize, tenant: Option<&Tenant>) -> MadeWith {
        let source = &self.definition.source;
        let storage = self.storage(output);
        let taken = storage.ordered_step.as_ref().map_or(&storage.taken, |ordered| &ordered.taken);
        let columns: Vec<_> =
            storage.output_shape().columns.iter().map(|column| (&column.field.name, column.rule)).collect();
        let mut made = MadeWith::from([
            ("the source's definition".to_owned(), self.source_fingerprint()),
            ("the output's columns".to_owned(), fingerprint(&(taken, columns))),
        ]);
        made.extend(self.source.telling_zone().map(|zone| ("the source's zone".to_owned(), fingerprint(&zone))));
        made.extend(
            source.files.iter().map(|files| ("how files are read".to_owned(), fingerprint(&files.inbox().reading()))),
        );
        // One plugin or lookup may serve several steps.
        let mut add = |cause: String, value: String| made.entry(cause).or_default().push_str(&value);
        for step in self.steps_to(output) {
            let name = &step.code.name;
            let behaviour = &step.plan.behaviour;
            let logic = match &step.code.results {
                _ if behaviour.is_empty() => fingerprint(&step.code.plugin.digest()),
                Some(results) => fingerprint(&(behaviour, results)),
                None => fingerprint(behaviour),
            };
            add(format!("plugin `{name}`"), logic);
            add(format!("the settings of `{name}`"), fingerprint(&step.definition.with));
            for lookup in &step.lookups {
                add(
                    format!("lookup `{}`", lookup.name),
                    format!("{:016x}", lookup.digest(tenant.filter(|_| self.tenant().is_some()))),
                );
            }
        }
        made
    }

    /// Covers what decides which rows go to the steps, and with which values.
    pub(super) fn source_fingerprint(&self) -> String {
        let source = &self.definition.source;
        let joins: Vec<_> =
            source.joins.iter().map(|j| (&j.table, &j.query, &j.on, &j.columns, j.missing, j.expired)).collect();
        let basics = fingerprint(&(&source.query, &source.condition, &source.computed, joins));
        // A key that is not set must leave the stored fingerprints as they are.
        let as_of: Vec<_> = source.joins.iter().flat_map(|join| &join.as_of).collect();
        if as_of.is_empty() && source.dedupe.is_empty() {
            basics
        } else {
            fingerprint(&(basics, as_of, &source.dedupe))
        }
    }

    /// Fails with [`Error::Superseded`] if planning again would use another definition or other code.
    pub async fn check_current(&self, cx: &Context, candidates: &Candidates) -> Result<()> {
        let definition = cx.definition_of(&self.name).await?;
        let stored = cx.store.plugins().list().await?;
        let mut following =
            self.steps().filter(|step| step.definition.version.is_none() && !candidates.contains_key(&step.code.name));
        let active = |name: &str| Some(stored.iter().find(|plugin| plugin.name == name)?.active()?.version);
        let is_current =
            definition == self.definition && following.all(|step| active(&step.code.name) == step.code.version);
        if is_current { Ok(()) } else { Err(Error::Superseded) }
    }
}
