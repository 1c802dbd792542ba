//! The agenda against a clock that the tests move, and a database that they play.

use millrace_engine::store::LastRun;
use serde_json::{Value, json};

use super::*;

const EVERY_MINUTE: &str = "0 * * * * ?";
const NOTHING: [&str; 0] = [];

struct World {
    agenda: Agenda,
    pipelines: Vec<StoredPipeline>,
    standings: Standings,
}

impl World {
    /// A server that has just seen these pipelines for the first time.
    fn new(now: &str, parallel: usize, pipelines: Value) -> Self {
        let standings = Standings { now: now.parse().unwrap(), pipelines: HashMap::new() };
        let mut world = Self { agenda: Agenda::new(parallel), pipelines: Vec::new(), standings };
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
            updated_at: self.standings.now,
            updated_by: String::new(),
        });
        self.standings.pipelines.entry(name.to_owned()).or_default();
    }

    fn standing(&mut self, name: &str) -> &mut Standing {
        self.standings.pipelines.get_mut(name).unwrap()
    }

    fn round(&mut self) -> Round {
        self.agenda.decide(&self.pipelines, &self.standings)
    }

    /// Lets time pass, and gives what then starts.
    fn pass(&mut self, seconds: i64) -> Vec<String> {
        self.standings.now += TimeDelta::seconds(seconds);
        let mut started = Vec::new();
        for Move { pipeline, task, to, cause, .. } in self.round().moves {
            self.standing(&pipeline).marks.insert(task, to);
            if cause.is_some() {
                self.agenda.started(&pipeline, task);
                self.standing(&pipeline).is_running |= task == Task::Run;
                started.push(if task == Task::Run { pipeline } else { format!("{pipeline} {task:?}") });
            }
        }
        started
    }

    /// Ends a run that took a second, whoever started it.
    fn end(&mut self, name: &str, state: RunState) {
        let (started_at, finished_at) = (self.standings.now, self.standings.now + TimeDelta::seconds(1));
        self.standings.now = finished_at;
        let standing = self.standing(name);
        standing.is_running = false;
        standing.last = Some(LastRun { state, started_at, finished_at, caught_up_at: None });
        self.agenda.ended(name, Task::Run, state == RunState::Complete, finished_at);
    }

    fn succeed(&mut self, name: &str) {
        self.end(name, RunState::Complete);
    }

    /// Sleeps as a server would, and gives the times of the next runs of its only pipeline.
    fn next_runs(&mut self, count: usize) -> Vec<String> {
        let next = |_| {
            self.standings.now = self.round().wake_at.unwrap();
            let (time, started) = (self.standings.now.format("%d %R").to_string(), self.pass(0));
            self.succeed(&started[0]);
            time
        };
        (0..count).map(next).collect()
    }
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
    world.agenda = Agenda::new(4);
    assert_eq!(world.pass(86_400), ["a"]);
    world.succeed("a");
    assert_eq!(world.pass(0), NOTHING);
}

#[test]
fn waits_for_a_run_of_another_process_and_repeats_one_that_is_owed() {
    let mut world = World::at_noon(json!({ "a": { "schedule": EVERY_MINUTE } }));
    world.standing("a").is_running = true;
    assert_eq!(world.pass(60), NOTHING);
    world.succeed("a");
    assert_eq!(world.pass(0), ["a"]);
    world.end("a", RunState::Aborted);
    assert_eq!(world.pass(0), NOTHING);
    world.standing("a").marks.get_mut(&Task::Run).unwrap().state = MarkState::Owed;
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
    world.standings.now += TimeDelta::hours(1);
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
    assert_eq!(world.round().watch, ["a"]);
    world.agenda.found_work("a", world.standings.now);
    assert_eq!(world.pass(0), ["a"]);
    for rest in [1, 2, 4, 8, 16, 32, 60, 60] {
        world.end("a", RunState::Error);
        assert_eq!(world.round().watch, NOTHING);
        assert_eq!(world.pass(rest - 1), NOTHING);
        assert_eq!(world.pass(1), ["a"]);
    }
    world.succeed("a");
    assert_eq!(world.pass(3600), NOTHING);
    assert_eq!(world.round().watch, ["a"]);
}

#[test]
fn housekeeping_takes_no_place_from_runs() {
    let all = json!({ "schedule": EVERY_MINUTE, "rebuild_stale": true, "retention": { "schedule": EVERY_MINUTE } });
    let mut world = World::new("2027-01-01T12:00:00Z", 1, json!({ "a": all, "b": all }));
    assert_eq!(world.pass(15), ["a RebuildStale"]);
    assert_eq!(world.pass(45), ["a", "a Retention"]);
    world.agenda.ended("a", Task::Retention, true, world.standings.now);
    assert_eq!(world.pass(0), ["b Retention"]);
}
