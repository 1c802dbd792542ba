//! What `check` has to say.

use millrace_model::Problem;

#[derive(Debug, Default)]
pub struct Findings {
    /// What would fail a run.
    pub errors: Vec<Problem>,
    /// What may give wrong figures or slow runs.
    pub warnings: Vec<Problem>,
    /// Each source's guarantee.
    pub notes: Vec<Problem>,
}

impl Findings {
    /// Leaves out what has been said already, as of another shard.
    pub(crate) fn add(&mut self, other: Self) {
        let pairs =
            [(&mut self.errors, other.errors), (&mut self.warnings, other.warnings), (&mut self.notes, other.notes)];
        for (ours, mut theirs) in pairs {
            theirs.retain(|problem| !ours.contains(problem));
            ours.extend(theirs);
        }
    }
}
