//! The planner against a clock that the tests move, and a database that they play.

use chrono::TimeDelta;
use millrace_engine::store::{LastRuns, PipelineState, RunState};
use serde_json::{Value, json};

use super::*;

const EVERY_MINUTE: &str = "0 * * * * ?";
const NOTHING: [&str; 0] = [];

struct World {
    planner: Planner,
    pipelines: Vec<StoredPipeline>,
    cluster: ClusterState,
}

impl World {
    /// A server that has just seen these pipelines for the first time.
    fn new(now: &str, parallel: usize, pipelines: Value) -> Self {
        let cluster = ClusterState { now: now.parse().unwrap(), ..ClusterState::default() };
        let mut world = Self { planner: Planner::new(parallel), pipelines: Vec::new(), cluster };
        for (name, settings) in pipelines.as_object().unwrap() {
            world.define(name, settings.clone());
        }
        assert_eq!(world.pass(0), NOTHING);
        world
    }

    fn at_noon(pipelines: Value) -> Self {
        Self::new("2027-01-01T12:00:00Z", 4, pipelines)
    }

    fn define(&mut self, name: &str, mut settings: Value) {
        (settings["source"], settings["outputs"]) = (json!({ "table": "t" }), json!({}));
        self.pipelines.retain(|pipeline| pipeline.name != name);
        self.pipelines.push(StoredPipeline {
            name: name.to_owned(),
            definition: serde_json::from_value(settings).unwrap(),
            applied: None,
            paused: false,
            removed: false,
            updated_at: self.cluster.now,
            updated_by: String::new(),
        });
        if !self.cluster.pipelines.contains_key(name) {
            self.cluster.pipelines.insert(name.to_owned(), PipelineState::default());
            self.hold(name, "", &[None]);
        }
    }

    /// Gives this node all the tasks of a shard.
    fn hold(&mut self, name: &str, shard: &str, tenants: &[Option<&str>]) -> &mut OwnTaskGroup {
        let (pipeline, shard) = (name.to_owned(), shard.to_owned());
        let tenants = tenants.iter().map(|tenant| tenant.map(str::to_owned)).collect();
        self.cluster.task_groups.retain(|task_group| (&task_group.pipeline, &task_group.shard) != (&pipeline, &shard));
        self.cluster.task_groups.push_mut(OwnTaskGroup {
            pipeline,
            shard,
            tenants,
            is_whole: true,
            ..OwnTaskGroup::default()
        })
    }

    fn task_group(&mut self, name: &str, shard: &str) -> &mut OwnTaskGroup {
        self.cluster
            .task_groups
            .iter_mut()
            .find(|task_group| task_group.pipeline == name && task_group.shard == shard)
            .unwrap()
    }

    fn watched(&mut self) -> Vec<String> {
        self.round().watch.into_iter().map(|(pipeline, _)| pipeline).collect()
    }

    fn stored(&mut self, name: &str) -> &mut PipelineState {
        self.cluster.pipelines.get_mut(name).unwrap()
    }

    fn round(&mut self) -> Round {
        self.planner.decide(&self.pipelines, &self.cluster)
    }

    /// Lets time pass, and gives what then starts.
    fn pass(&mut self, seconds: i64) -> Vec<String> {
        self.cluster.now += TimeDelta::seconds(seconds);
        let mut started = Vec::new();
        for Move { pipeline, job, to, .. } in self.round().moves {
            if to.cause.is_some() && job == JobKind::Run {
                let task_groups =
                    self.cluster.task_groups.iter_mut().filter(|task_group| task_group.pipeline == pipeline);
                task_groups.for_each(|task_group| task_group.due = task_group.tenants.clone());
                self.stored(&pipeline).is_due = true;
            } else if to.cause.is_some() {
                self.planner.housekeeping_started(&pipeline, job);
                started.push(format!("{pipeline} {job:?}"));
            }
            self.stored(&pipeline).marks.insert(job, to);
        }
        let now = self.cluster.now;
        for Start { pipeline, task_group: TaskSet { shard, tenants }, .. } in self.round().starts {
            self.planner.run_started((pipeline.clone(), shard.clone()));
            let (stored, tenants) = (self.stored(&pipeline), tenants.into_iter().flatten().flatten());
            (stored.is_running, stored.is_due) = (true, false);
            let task_group = self.task_group(&pipeline, &shard);
            (task_group.due, task_group.last_started_at) = (Vec::new(), Some(now));
            started.push([pipeline, shard].into_iter().chain(tenants).filter(|word| !word.is_empty()).join(" "));
        }
        started.into_iter().sorted().collect()
    }

    /// Ends a run that took a second, whoever started it.
    fn end(&mut self, name: &str, state: RunState) {
        let (first_started_at, last_finished_at) = (self.cluster.now, self.cluster.now + TimeDelta::seconds(1));
        let first_finished_at = Some(last_finished_at);
        self.cluster.now = last_finished_at;
        let stored = self.stored(name);
        stored.is_running = false;
        stored.last =
            Some(LastRuns { state, first_started_at, first_finished_at, last_finished_at, caught_up_at: None });
        self.task_group(name, "").is_taken = false;
        self.planner.run_ended(&key(name), state == RunState::Complete, last_finished_at);
    }

    fn succeed(&mut self, name: &str) {
        self.end(name, RunState::Complete);
    }

    /// Sleeps as a server would, and gives the times of the next runs of its only pipeline.
    fn next_runs(&mut self, count: usize) -> Vec<String> {
        let next = |_| {
            self.cluster.now = self.round().wake_at.unwrap();
            let (time, started) = (self.cluster.now.format("%d %R").to_string(), self.pass(0));
            self.succeed(&started[0]);
            time
        };
        (0..count).map(next).collect()
    }
}

fn key(pipeline: &str) -> TaskGroupKey {
    (pipeline.to_owned(), String::new())
}

#[test]
fn fires_on_time_and_once() {
    let mut world = World::at_noon(json!({ "a": { "schedule": EVERY_MINUTE }, "unscheduled": {} }));
    assert_eq!(world.pass(59), NOTHING);
    assert_eq!(world.pass(1), ["a"]);
    world.succeed("a");
    assert_eq!(world.pass(58), NOTHING);
    assert_eq!(world.pass(1), ["a"]);
}

#[test]
fn several_schedules_each_keep_their_zone() {
    let schedule = json!(["0 8 * * *", { "cron": "0 9 * * *", "zone": "Europe/Berlin" }, { "cron": "0 9 * * *", "zone": "Asia/Tokyo" }]);
    let mut world = World::at_noon(json!({ "a": { "schedule": schedule } }));
    assert_eq!(world.next_runs(3), ["02 00:00", "02 08:00", "03 00:00"]);
}

#[test]
fn daylight_saving_neither_drops_nor_doubles_a_run() {
    let berlin =
        |now, cron| World::new(now, 1, json!({ "a": { "schedule": { "cron": cron, "zone": "Europe/Berlin" } } }));
    assert_eq!(berlin("2027-03-27T00:00:00Z", "0 30 2 * * ?").next_runs(3), ["27 01:30", "28 01:00", "29 00:30"]);
    assert_eq!(berlin("2027-10-30T00:00:00Z", "0 30 2 * * ?").next_runs(3), ["30 00:30", "31 00:30", "01 01:30"]);
    assert_eq!(berlin("2027-10-31T00:40:00Z", "0 0/15 * * * ?").next_runs(3), ["31 00:45", "31 01:00", "31 01:15"]);
}

#[test]
fn times_missed_during_a_run_become_one_run() {
    let mut world = World::at_noon(json!({ "a": { "schedule": EVERY_MINUTE } }));
    assert_eq!(world.pass(60), ["a"]);
    assert_eq!(world.pass(600), NOTHING);
    world.succeed("a");
    assert_eq!(world.pass(0), ["a"]);
    world.succeed("a");
    assert_eq!(world.pass(0), NOTHING);
}

#[test]
fn times_missed_by_a_server_that_was_down_become_one_run() {
    let mut world = World::at_noon(json!({ "a": { "schedule": EVERY_MINUTE } }));
    world.planner = Planner::new(4);
    assert_eq!(world.pass(86_400), ["a"]);
    world.succeed("a");
    assert_eq!(world.pass(0), NOTHING);
}

#[test]
fn waits_for_a_run_of_another_process_and_repeats_one_that_is_owed() {
    let mut world = World::at_noon(json!({ "a": { "schedule": EVERY_MINUTE } }));
    world.task_group("a", "").is_taken = true;
    assert_eq!(world.pass(60), NOTHING);
    world.succeed("a");
    assert_eq!(world.pass(0), ["a"]);
    world.end("a", RunState::Aborted);
    assert_eq!(world.pass(0), NOTHING);
    world.task_group("a", "").due = vec![None];
    assert_eq!(world.pass(0), ["a"]);
}

#[test]
fn keeps_to_the_limit_and_serves_the_longest_due_first() {
    let every_second = json!({ "schedule": "* * * * * ?" });
    let mut world =
        World::new("2027-01-01T12:00:00Z", 2, json!({ "a": every_second, "b": every_second, "c": every_second }));
    assert_eq!(world.pass(1), ["a", "b"]);
    assert_eq!(world.pass(5), NOTHING);
    world.succeed("a");
    assert_eq!(world.pass(0), ["c"]);
}

#[test]
fn follows_pauses_and_changed_schedules() {
    let off = json!({ "schedule": EVERY_MINUTE, "enabled": false });
    let mut world = World::at_noon(json!({ "a": { "schedule": EVERY_MINUTE }, "off": off }));
    world.pipelines[0].paused = true;
    assert_eq!(world.pass(600), NOTHING);
    world.pipelines[0].paused = false;
    assert_eq!(world.pass(0), ["a"]);
    world.succeed("a");
    // It is 13:10, and 13:00 was not a time of the schedule that was then in force.
    world.cluster.now += TimeDelta::hours(1);
    world.define("a", json!({ "schedule": "@hourly" }));
    assert_eq!(world.pass(0), NOTHING);
    assert_eq!(world.next_runs(1), ["01 14:00"]);
}

#[test]
fn after_needs_a_new_success_of_each_and_never_follows_a_failure() {
    let mut world =
        World::at_noon(json!({ "a": {}, "b": {}, "both": { "after": ["a", "b"] }, "last": { "after": ["both"] } }));
    for failure in [RunState::Error, RunState::Aborted, RunState::Timeout] {
        world.succeed("a");
        assert_eq!(world.pass(1), NOTHING);
        world.end("b", failure);
        assert_eq!(world.pass(1), NOTHING);
        world.succeed("b");
        assert_eq!(world.pass(1), ["both"]);
        world.succeed("both");
        assert_eq!(world.pass(1), ["last"]);
        world.succeed("last");
        assert_eq!(world.pass(1), NOTHING);
    }
}

#[test]
fn a_follower_with_the_same_schedule_runs_once_and_second() {
    let follower = json!({ "schedule": EVERY_MINUTE, "after": ["a"] });
    let mut world = World::at_noon(json!({ "b": follower, "a": { "schedule": EVERY_MINUTE } }));
    assert_eq!(world.pass(60), ["a"]);
    world.succeed("a");
    assert_eq!(world.pass(0), ["b"]);
    world.succeed("b");
    assert_eq!(world.pass(0), NOTHING);
    assert_eq!(world.pass(60), ["a"]);
    world.end("a", RunState::Error);
    assert_eq!(world.pass(0), NOTHING);
}

#[test]
fn an_idle_continuous_pipeline_does_not_hold_up_its_follower() {
    let mut world = World::at_noon(json!({ "a": { "schedule": "continuous" }, "b": {}, "c": { "after": ["a", "b"] } }));
    world.succeed("a");
    assert_eq!(world.pass(1), NOTHING);
    for _ in 0..2 {
        world.succeed("b");
        assert_eq!(world.pass(1), ["c"]);
        world.succeed("c");
    }
    assert_eq!(world.pass(1), NOTHING);
}

#[test]
fn continuous_runs_for_work_and_rests_after_failures() {
    let mut world = World::at_noon(json!({ "a": { "schedule": "continuous" } }));
    assert_eq!(world.pass(3600), NOTHING);
    assert_eq!(world.watched(), ["a"]);
    world.planner.found_work(&key("a"), world.cluster.now);
    assert_eq!(world.pass(0), ["a"]);
    for rest in [1, 2, 4, 8, 16, 32, 60, 60] {
        world.end("a", RunState::Error);
        assert_eq!(world.watched(), NOTHING);
        assert_eq!(world.pass(rest - 1), NOTHING);
        assert_eq!(world.pass(1), ["a"]);
    }
    world.succeed("a");
    assert_eq!(world.pass(3600), NOTHING);
    assert_eq!(world.watched(), ["a"]);
}

#[test]
fn housekeeping_takes_no_place_from_runs() {
    let all = json!({ "schedule": EVERY_MINUTE, "rebuild_stale": true, "retention": { "schedule": EVERY_MINUTE } });
    let mut world = World::new("2027-01-01T12:00:00Z", 1, json!({ "a": all, "b": all }));
    assert_eq!(world.pass(15), ["a RebuildStale"]);
    assert_eq!(world.pass(45), ["a", "a Retention"]);
    world.planner.housekeeping_ended("a", JobKind::Retention);
    assert_eq!(world.pass(0), ["b Retention"]);
}

#[test]
fn a_shard_that_hangs_holds_up_no_other() {
    let every_minute = json!({ "schedule": EVERY_MINUTE });
    let mut world = World::new("2027-01-01T12:00:00Z", 1, json!({ "a": every_minute }));
    world.hold("a", "down", &[None]);
    assert_eq!(world.pass(60), ["a", "a down"]);
    for _ in 0..2 {
        world.succeed("a");
        assert_eq!(world.pass(59), ["a"]);
    }
}

#[test]
fn a_node_runs_its_due_tenants_together_and_no_others() {
    let mut world = World::at_noon(json!({ "a": { "schedule": EVERY_MINUTE } }));
    world.hold("a", "", &[Some("x"), Some("y")]).is_whole = false;
    assert_eq!(world.pass(60), ["a x y"]);
    world.succeed("a");
    // It takes over the rest, which was not served.
    world.hold("a", "", &[Some("x"), Some("y"), Some("z")]).due = vec![Some("z".to_owned())];
    assert_eq!(world.pass(0), ["a z"]);
    world.succeed("a");
    assert_eq!(world.pass(58), ["a"]);
}

#[test]
fn after_waits_for_every_task() {
    let mut world = World::at_noon(json!({ "a": {}, "b": { "after": ["a"] } }));
    world.succeed("a");
    let first = world.stored("a").last.as_mut().unwrap().first_finished_at.take();
    assert_eq!(world.pass(1), NOTHING);
    world.stored("a").last.as_mut().unwrap().first_finished_at = first;
    assert_eq!(world.pass(1), ["b"]);
    world.succeed("b");
    // Only one of them succeeds again.
    world.succeed("a");
    world.stored("a").last.as_mut().unwrap().first_finished_at = first;
    assert_eq!(world.pass(1), NOTHING);
}

#[test]
fn a_follower_that_is_due_does_not_start_after_a_failure() {
    let mut world = World::at_noon(json!({ "a": {}, "b": { "after": ["a"] } }));
    world.task_group("b", "").is_taken = true;
    world.succeed("a");
    assert_eq!(world.pass(1), NOTHING);
    world.end("a", RunState::Error);
    world.task_group("b", "").is_taken = false;
    assert_eq!(world.pass(1), NOTHING);
    world.succeed("a");
    assert_eq!(world.pass(1), ["b"]);
}

#[test]
fn a_continuous_task_that_failed_elsewhere_runs_without_new_rows() {
    let mut world = World::at_noon(json!({ "a": { "schedule": "continuous" } }));
    world.task_group("a", "").lacks_success = true;
    assert_eq!(world.pass(0), ["a"]);
}
