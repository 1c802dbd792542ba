//! Which checkpoints can share a read.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use millrace_postgres::{
    source::{Position, Tenant},
    store::Checkpoint,
};

use crate::sink::OpenOutput;

/// Where checkpoints are to stand.
pub(crate) enum Goal {
    /// Every one at this position, which no open transaction can still write below.
    Through(Option<Position>),
    /// Each where the live one of its output and tenant stands.
    Live(HashMap<(i64, Tenant), Option<Position>>),
}

impl Goal {
    fn of(&self, checkpoint: &Checkpoint) -> Option<Position> {
        match self {
            Self::Through(position) => *position,
            Self::Live(live) => live.get(&(checkpoint.output_id, checkpoint.tenant.clone())).copied().flatten(),
        }
    }

    pub(super) fn furthest(&self) -> Option<Position> {
        match self {
            Self::Through(position) => *position,
            Self::Live(live) => live.values().copied().max().flatten(),
        }
    }
}

/// Outputs that, for the same tenants, stand at the same position with the same ledger, and have the same goal.
pub(super) struct Group {
    pub position: Option<Position>,
    pub settled: Option<Position>,
    pub goal: Option<Position>,
    pub members: Vec<Member>,
}

#[derive(Clone)]
pub(super) struct Member {
    pub output: OpenOutput,
    /// One for each of the group's tenants.
    pub checkpoints: Vec<Checkpoint>,
}

impl Group {
    pub fn outputs(&self) -> Vec<OpenOutput> {
        self.members.iter().map(|member| member.output.clone()).collect()
    }

    pub fn tenants(&self) -> impl Iterator<Item = &Tenant> {
        self.members[0].checkpoints.iter().map(|checkpoint| &checkpoint.tenant)
    }
}

impl Member {
    pub fn ids(&self) -> Vec<i64> {
        self.checkpoints.iter().map(|checkpoint| checkpoint.id).collect()
    }
}

pub(super) fn of(checkpoints: Vec<Checkpoint>, outputs: &[OpenOutput], goal: &Goal) -> Vec<Group> {
    let standing = |checkpoint: &Checkpoint| (checkpoint.position, checkpoint.settled, goal.of(checkpoint));
    let by_tenant = checkpoints.into_iter().into_group_map_by(|c| (c.tenant.clone(), standing(c), c.ledger_digest));
    let mut by_outputs: BTreeMap<_, Vec<Checkpoint>> = BTreeMap::new();
    for ((_, standing, _), alike) in by_tenant.into_iter().sorted_by(|a, b| a.0.cmp(&b.0)) {
        let outputs: Vec<i64> = alike.iter().map(|checkpoint| checkpoint.output_id).sorted().collect();
        by_outputs.entry((standing, outputs)).or_default().extend(alike);
    }
    let group = |(((position, settled, goal), _), checkpoints): (_, Vec<Checkpoint>)| {
        let mut by_output = checkpoints.into_iter().into_group_map_by(|checkpoint| checkpoint.output_id);
        let member =
            |output: &OpenOutput| Some(Member { output: output.clone(), checkpoints: by_output.remove(&output.id)? });
        Group { position, settled, goal, members: outputs.iter().filter_map(member).collect() }
    };
    by_outputs.into_iter().map(group).collect()
}
