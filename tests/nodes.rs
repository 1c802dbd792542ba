//! Several nodes on one metrics database: sharing tasks, taking over, and upgrading.

mod chaos;
mod load;
mod proxy;
mod takeover;
mod upgrade;

use serde_json::{Value, json};

use crate::support::{Db, Project, Server, Service, wait_for};

/// Longer than any test waits, so that whatever happens under it does not happen by a lapse.
const FOR_EVER: &str = "1h";
const BRIEF: &str = "2s";

const TABLE: &str = "create table events (id bigserial primary key, uid uuid not null default gen_random_uuid(),
                         at timestamptz not null default now(), team text, n bigint not null default 1)";

/// Shards `S0`, `S1` and so on, whose `events` are summed by team.
struct Cluster {
    metrics: Db,
    shards: Vec<Db>,
    project: Project,
}

impl Cluster {
    /// `settings` are lines of the project file, in which `{}` stands for `pipelines.events`.
    fn new(metrics: Db, shards: Vec<Db>, settings: &[&str]) -> Self {
        let cluster = Self { project: Project::new(&metrics, ""), metrics, shards };
        for (index, shard) in cluster.shards.iter().enumerate() {
            shard.execute(TABLE);
            cluster.project.env(&format!("S{index}"), shard.url());
        }
        cluster.define(settings);
        cluster
    }

    fn with_shards(count: usize, settings: &[&str]) -> Self {
        Self::new(Db::new(), (0..count).map(|_| Db::new()).collect(), settings)
    }

    fn define(&self, settings: &[&str]) {
        let urls: Vec<String> = (0..self.shards.len()).map(|index| format!("${{S{index}}}")).collect();
        let place = if let [only] = &urls[..] { format!("database = {only:?}") } else { format!("shards = {urls:?}") };
        let file = format!(
            r#"
            version = 1
            name = "cluster"
            tuning.lease = "${{LEASE:-10s}}"
            {}
            {{}}.source.{place}
            {{}}.source.table = "events"
            {{}}.source.cursor = "id"
            {{}}.source.tenant = "team"
            {{}}.outputs.sums = {{ table = "sums", columns = ["team", "n"], key = ["team"], merge.n = "sum" }}
            "#,
            settings.join("\n")
        );
        self.project.write("millrace.toml", file.replace("{}", "pipelines.events"));
    }

    #[track_caller]
    fn start(&self, name: &str, lease: &str) -> Service {
        let node = Service::start(self.project.env("MILLRACE_NODE", name).env("LEASE", lease));
        self.project.unset("MILLRACE_FAULTS");
        node
    }

    /// Adds a row for each of so many teams.
    fn add(&self, shard: usize, teams: u32) {
        self.shards[shard].execute(&format!("insert into events (team) select 't' || generate_series(1, {teams})"));
    }

    #[track_caller]
    fn wait_for_total(&self, total: u32) {
        self.metrics.wait_until(&format!("select sum(n) >= {total} from sums"));
        assert_eq!(self.metrics.value("select sum(n) from sums"), total.to_string());
    }

    /// Waits until the nodes that hold tasks are these, as in `a 2, b 2`, and no task is free.
    #[track_caller]
    fn wait_for_loads(&self, loads: &str) {
        self.metrics.wait_until(&format!(
            "select string_agg(load, ', ' order by load) = '{loads}'
             from (select concat(node, ' ', count(*)) as load from millrace.task_status group by node) loads"
        ));
    }

    /// Has a yearly schedule fire now, as if its time had come.
    fn fire(&self) {
        self.metrics.wait_until("select count(*) > 0 from millrace.schedule_marks where pipeline = 'events'");
        self.metrics
            .execute("update millrace.schedule_marks set at = at - interval '1 year' where pipeline = 'events'");
    }

    fn wait_until_served(&self) {
        self.metrics.wait_until(
            "select (select every(at > now() - interval '1 day') from millrace.schedule_marks)
                and (select count(due_at) = 0 from millrace.tasks)
                and (select every(finished_at is not null) from millrace.runs)",
        );
    }
}

const YEARLY: &str = "{}.schedule = '@yearly'";
const CONTINUOUS: &str = "{}.schedule = 'continuous'";
const FOLLOWER: &str = "pipelines.copy = { after = ['events'], source = { table = 'sums', mode = 'full' }, \
                        outputs.copy = { table = 'copies', key = ['team'] } }";

/// Some members of each item of a page.
fn pick(page: &Value, members: &[&str]) -> Value {
    let pick = |item: &Value| members.iter().map(|member| item[member].clone()).collect::<Value>();
    page["items"].as_array().unwrap().iter().map(pick).collect()
}

#[test]
fn a_thousand_tasks_balance_and_each_fires_once_in_few_scans() {
    let it = Cluster::with_shards(4, &[YEARLY]);
    (0..4).for_each(|shard| it.add(shard, 250));
    it.project.millrace(&["run"]).success();
    let mut nodes = ["a", "b", "c"].map(|name| it.start(name, FOR_EVER));
    it.wait_for_loads("a 334, b 333, c 333");

    (0..4).for_each(|shard| it.add(shard, 250));
    it.fire();
    it.wait_for_total(2000);
    it.wait_until_served();
    let served =
        "select count(*) <= 8, count(distinct (node, shard)) = count(*), sum(coalesce(cardinality(tenants), 250))
                  from millrace.runs where trigger = 'schedule'";
    assert_eq!(it.metrics.value(served), "t|t|1000");

    nodes[0].process.terminate().success();
    it.wait_for_loads("b 500, c 500");
    assert_eq!(it.metrics.value(served), "t|t|1000");
}

#[test]
fn a_preferred_node_gets_its_tasks_back_and_a_namesake_has_its_own_lease() {
    let it = Cluster::with_shards(1, &[CONTINUOUS, "{}.node = 'home'"]);
    it.add(0, 4);
    let (_away, mut twin) = (it.start("away", FOR_EVER), it.start("away", FOR_EVER));
    it.metrics
        .wait_until("select count(*) = 2 from (select from millrace.tasks group by lease having count(*) = 2) two");
    twin.process.terminate().success();
    assert_eq!(it.metrics.rows("select name from millrace.nodes"), ["away"]);
    for round in 2..4 {
        let mut home = it.start("home", FOR_EVER);
        it.wait_for_loads("home 4");
        home.process.terminate().success();
        it.wait_for_loads("away 4");
        it.add(0, 4);
        it.wait_for_total(round * 4);
    }
}

#[test]
fn after_waits_for_every_task_and_one_tenants_failure_is_the_pipelines() {
    let it = Cluster::with_shards(1, &[YEARLY, FOLLOWER]);
    it.add(0, 4);
    it.metrics.execute("create table sums (team text, n bigint check (n < 100), unique nulls not distinct (team))");
    it.project.millrace(&["run"]).success();
    let (a, _b) = (it.start("a", FOR_EVER), it.start("b", FOR_EVER));
    it.wait_for_loads("a 3, b 2");
    let caught_up = it.metrics.value("select min(caught_up_at) from millrace.tasks where pipeline = 'events'");
    let whole = format!("select state, caught_up_at = '{caught_up}' from millrace.last_runs where pipeline = 'events'");

    // One of the tenants is new, and the null tenant is one like any other.
    it.shards[0].execute("insert into events (team, n) values ('t1', 100), ('t4', 1), (null, 1)");
    it.fire();
    it.wait_for_total(6);
    it.wait_until_served();
    assert_eq!(it.metrics.value(&whole), "error|t");
    let tasks = a.get("tasks?pipeline=events").expect(200);
    let states =
        json!([["t1", "error"], ["t2", "complete"], ["t3", "complete"], ["t4", "complete"], [null, "complete"]]);
    assert_eq!(pick(&tasks, &["tenant", "state"]), states);
    assert_eq!(pick(&tasks, &["checkpoint"]), json!([["4"], ["7"], ["7"], ["7"], ["7"]]));
    assert!(tasks["items"][0]["error"].as_str().unwrap().contains("sums_n_check"), "{tasks}");
    assert_eq!(a.get("pipelines/events").expect(200)["last_run"]["state"], "error");

    it.metrics.execute("alter table sums drop constraint sums_n_check");
    it.fire();
    it.metrics.wait_until("select sum(n) = 106 from copies");
    it.wait_until_served();
    assert_eq!(it.metrics.value(&whole), "complete|f");
    assert_eq!(
        it.metrics.rows("select trigger from millrace.runs where pipeline = 'copy' order by id"),
        ["cli", "after"]
    );
}

#[test]
fn a_shard_that_is_down_shows_and_delays_only_itself() {
    let server = Server::start(&[]);
    let settings = ["{}.schedule = '* * * * * ?'", "{}.node = 'a'", "tuning.parallel_pipelines = 1"];
    let it = Cluster::new(Db::new(), vec![Db::new(), server.db()], &settings);
    (0..2).for_each(|shard| it.add(shard, 1));
    let a = it.start("a", "4s");
    it.wait_for_total(2);

    server.stop();
    let seen = |expected: Value| {
        let shares = || a.get("shares").expect(200);
        wait_for("the connections", || pick(&shares(), &["shard", "node", "preferred_node", "connection"]) == expected);
    };
    seen(json!([["S0", "a", "a", "connected"], ["S1", "a", "a", "unreachable"]]));
    for total in [3, 4] {
        it.add(0, 1);
        it.wait_for_total(total);
    }
    let lag = "select l.caught_up_at = s1.caught_up_at and s1.caught_up_at < s0.caught_up_at
               from millrace.last_runs l, millrace.tasks s0, millrace.tasks s1 where (s0.shard, s1.shard) = ('S0', 'S1')";
    it.metrics.wait_until(lag);
    it.project.millrace(&["status", "--tasks"]).success().says("unreachable").says("cannot connect");

    server.restart();
    it.add(1, 1);
    it.wait_for_total(5);
    seen(json!([["S0", "a", "a", "connected"], ["S1", "a", "a", "connected"]]));
    assert_eq!(pick(&a.get("nodes").expect(200), &["name", "state", "tasks"]), json!([["a", "serving", 2]]));
    it.project.millrace(&["status"]).success().says("serving");
}

#[test]
fn any_node_aborts_a_run_which_is_then_not_due_again() {
    let it = Cluster::with_shards(1, &[YEARLY, "{}.node = 'a'"]);
    it.add(0, 1);
    it.project.env("MILLRACE_FAULTS", "sink.before_commit=hang@1");
    let (mut a, b) = (it.start("a", FOR_EVER), it.start("b", FOR_EVER));
    it.wait_for_loads("a 1");
    it.fire();
    a.process.wait_for_log("hanging");
    assert!(b.post("runs/1/abort").status < 300);
    it.wait_until_served();
    assert_eq!(it.metrics.rows("select node, state from millrace.runs"), ["a|aborted"]);
}

#[test]
fn the_deployment_example_runs() {
    let db = Db::new();
    db.execute(include_str!("../examples/deploy/setup.sql"));
    Project::new(&db, include_str!("../examples/deploy/millrace.toml")).millrace(&["run"]).success();
    assert_eq!(db.value("select count(*), sum(requests) from metrics.hourly"), "12|1200");
}
