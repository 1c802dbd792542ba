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
    /// Warns of those that are no errors already. They stop no run for as long as counted rows stay as they are.
    pub(crate) fn add_repair_obstacles(&mut self, mut obstacles: Vec<Problem>) {
        obstacles.retain(|obstacle| self.errors.iter().all(|error| error.message != obstacle.message));
        obstacles.iter_mut().for_each(|obstacle| obstacle.message.push_str(", so a repair would fail"));
        self.warnings.extend(obstacles);
    }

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
