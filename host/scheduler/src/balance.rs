//! Decides which tasks a node takes and gives up. It does no I/O.
//!
//! Every node works out the same quotas from the same cluster, and moves only towards its own. A task leaves a
//! living node only by that node's hand, between runs, so two nodes never run it at once.

use std::cmp::Reverse;

use itertools::Itertools;
use millrace_engine::store::{Holding, Lease, Transfer};

/// The transfers that bring `me` nearer an even part of `holdings`. It keeps those that it `is_running`.
pub fn transfers(
    me: Lease,
    nodes: &[(Lease, String)],
    holdings: &[&Holding],
    is_running: impl Fn(&Holding) -> bool,
) -> Vec<Transfer> {
    let place = |lease: Option<Lease>| nodes.iter().position(|(known, _)| Some(*known) == lease);
    let Some(own_place) = place(Some(me)) else { return Vec::new() };
    // Of two nodes with one name, the older is meant.
    let preferred =
        |holding: &Holding| nodes.iter().position(|(_, name)| Some(name) == holding.preferred_node.as_ref());
    let is_free = |holding: &Holding| place(holding.lease).is_none();
    let can_give = |holding: &Holding| holding.lease == Some(me) && !is_running(holding);
    let transfer = |holding: &Holding, to, tasks| Transfer {
        pipeline: holding.pipeline.clone(),
        shard: holding.shard.clone(),
        from: holding.lease,
        to,
        tasks,
    };

    let mut transfers = Vec::new();
    let mut loose = Vec::new();
    let mut loads = vec![Load::default(); nodes.len()];
    for &holding in holdings {
        let Some(preferred) = preferred(holding) else {
            place(holding.lease).into_iter().for_each(|holder| loads[holder].loose += holding.tasks);
            loose.push(holding);
            continue;
        };
        loads[preferred].preferred += holding.tasks;
        if if preferred == own_place { is_free(holding) } else { can_give(holding) } {
            transfers.push(transfer(holding, Some(nodes[preferred].0), holding.tasks));
        }
    }

    let quota = quota(own_place, &loads, loose.iter().map(|holding| holding.tasks).sum());
    let held = loads[own_place].loose;
    // Each node that holds any of a shard scans it, so shards are kept on as few nodes as the quotas allow.
    let (to, candidates) = if held > quota {
        (None, loose.iter().filter(|holding| can_give(holding)).sorted_by_key(|holding| holding.tasks).collect_vec())
    } else {
        let own: Vec<_> = loose.iter().filter(|it| it.lease == Some(me)).map(|it| (&it.pipeline, &it.shard)).collect();
        let order = |it: &&&Holding| (!own.contains(&(&it.pipeline, &it.shard)), Reverse(it.tasks));
        (Some(me), loose.iter().filter(|holding| is_free(holding)).sorted_by_cached_key(order).collect())
    };
    let mut left = held.abs_diff(quota);
    for holding in candidates {
        let tasks = left.min(holding.tasks);
        left -= tasks;
        transfers.extend((tasks > 0).then(|| transfer(holding, to, tasks)));
    }
    transfers
}

#[derive(Clone, Copy, Default)]
struct Load {
    /// The tasks that prefer the node, wherever they are.
    preferred: u64,
    /// The tasks that it holds and that prefer no living node.
    loose: u64,
}

/// How many of the `loose` tasks a node should hold, so that all loads are as level as preferences allow.
fn quota(node: usize, loads: &[Load], loose: u64) -> u64 {
    let mut sharing = (0..loads.len()).sorted_by_key(|node| loads[*node].preferred).collect_vec();
    loop {
        let total = loose + sharing.iter().map(|node| loads[*node].preferred).sum::<u64>();
        let level = total / sharing.len() as u64;
        let odd = (total % sharing.len() as u64) as usize;
        if sharing.pop_if(|fullest| loads[*fullest].preferred > level).is_none() {
            // The odd ones stay where they are.
            sharing.sort_by_key(|node| (loads[*node].preferred + loads[*node].loose <= level, *node));
            let rank = sharing.iter().position(|other| *other == node);
            return rank.map_or(0, |rank| level + u64::from(rank < odd) - loads[node].preferred);
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};

    use super::*;

    /// Each task is its shard and its lease. Node `n` has lease `n`.
    #[derive(Default)]
    struct Cluster {
        nodes: Vec<(Lease, String)>,
        preferences: Vec<Option<String>>,
        tasks: Vec<(usize, Option<Lease>)>,
    }

    impl Cluster {
        fn add_shard(&mut self, tasks: usize, preferred: Option<&str>) {
            self.tasks.extend(vec![(self.preferences.len(), None); tasks]);
            self.preferences.push(preferred.map(str::to_owned));
        }

        fn holdings(&self) -> Vec<Holding> {
            let counts = self.tasks.iter().counts().into_iter();
            let holding = |(&(shard, lease), tasks): (&(usize, Option<Lease>), usize)| Holding {
                pipeline: "p".to_owned(),
                shard: shard.to_string(),
                preferred_node: self.preferences[shard].clone(),
                lease,
                tasks: tasks as u64,
            };
            counts.sorted_by_key(|((shard, lease), _)| (*shard, lease.map(|lease| lease.0))).map(holding).collect()
        }

        /// Lets all nodes act, in any order, on what they saw at one moment, until none would. Counts the moves.
        fn settle(&mut self, random: &mut StdRng) -> usize {
            let before = self.tasks.clone();
            for _ in 0..20 {
                let holdings = self.holdings();
                let of =
                    |(lease, _): &(Lease, _)| transfers(*lease, &self.nodes, &holdings.iter().collect_vec(), |_| false);
                let mut wanted = self.nodes.iter().flat_map(of).collect_vec();
                if wanted.is_empty() {
                    return before.iter().zip(&self.tasks).filter(|(then, now)| then != now).count();
                }
                wanted.shuffle(random);
                for Transfer { shard, from, to, tasks, .. } in wanted {
                    let found = self.tasks.iter_mut().filter(|task| **task == (shard.parse().unwrap(), from));
                    found.take(tasks as usize).for_each(|task| task.1 = to);
                }
            }
            panic!("it never settled");
        }

        fn loads(&self) -> Vec<usize> {
            self.nodes
                .iter()
                .map(|(lease, _)| self.tasks.iter().filter(|task| task.1 == Some(*lease)).count())
                .collect()
        }
    }

    #[test]
    fn any_history_settles_level_with_preferences_met() {
        for seed in 0..200 {
            let mut random = StdRng::seed_from_u64(seed);
            let mut cluster = Cluster::default();
            for step in 0..10 {
                let name = ["a", "b", "c", "d"][random.random_range(0..4)];
                match random.random_range(0..4) {
                    0 if cluster.nodes.len() > 1 => {
                        drop(cluster.nodes.remove(random.random_range(0..cluster.nodes.len())))
                    }
                    1 | 2 if step > 0 => {
                        cluster.add_shard(random.random_range(1..40), random.random_bool(0.3).then_some(name))
                    }
                    _ => cluster.nodes.push((Lease(step), name.to_owned())),
                }
                cluster.settle(&mut random);
                let loads = cluster.loads();
                assert_eq!(loads.iter().sum::<usize>(), cluster.tasks.len(), "seed {seed}");
                for (shard, lease) in &cluster.tasks {
                    let holder = cluster.nodes.iter().position(|(known, _)| Some(*known) == *lease).unwrap();
                    match cluster.nodes.iter().position(|(_, name)| Some(name) == cluster.preferences[*shard].as_ref())
                    {
                        Some(preferred) => assert_eq!(holder, preferred, "seed {seed}"),
                        None => assert!(loads[holder] <= loads.iter().min().unwrap() + 1, "seed {seed}: {loads:?}"),
                    }
                }
            }
        }
    }

    #[test]
    fn a_new_node_moves_only_its_part_and_shards_stay_together() {
        let mut random = StdRng::seed_from_u64(1);
        let mut cluster = Cluster::default();
        (0..3).for_each(|_| cluster.add_shard(100, None));
        for (node, moved) in [(0, 300), (1, 150), (2, 100)] {
            cluster.nodes.push((Lease(node), node.to_string()));
            assert_eq!(cluster.settle(&mut random), moved);
        }
        assert_eq!(cluster.holdings().len(), 3);
    }

    #[test]
    fn a_node_keeps_what_it_is_running() {
        let mut cluster = Cluster::default();
        cluster.add_shard(10, Some("b"));
        cluster.add_shard(30, None);
        cluster.tasks.iter_mut().for_each(|task| task.1 = Some(Lease(0)));
        let nodes = [(Lease(0), "a".to_owned()), (Lease(1), "b".to_owned())];
        let holdings = cluster.holdings();
        let given = |running| transfers(Lease(0), &nodes, &holdings.iter().collect_vec(), |_| running).len();
        assert_eq!((given(true), given(false)), (0, 2));
    }
}
