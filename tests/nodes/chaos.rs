//! Three shards and three nodes under seeded faults, while rows arrive and move. The totals must end exact.
//!
//! `CHAOS_FAULTS`, `CHAOS_SEED` and `CHAOS_LEASE` make it longer or different. The seed decides the faults and the
//! rows, though not how they interleave.

use std::{
    collections::{BTreeMap, VecDeque},
    env,
    sync::atomic::{AtomicBool, Ordering},
    thread,
    time::{Duration, Instant},
};

use rand::{RngExt, SeedableRng, rngs::StdRng, seq::SliceRandom};
use sqlx::{AssertSqlSafe, Connection, PgConnection, Row};

use super::{BRIEF, CONTINUOUS, Cluster, proxy::Proxy};
use crate::support::{Db, Server, Service, Signal, block_on, plugins::filter, wait_for};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fault {
    Terminate,
    Kill,
    Freeze,
    CutOff,
    RestartShard,
    RestartMetrics,
    SwapPlugin,
}

const FAULTS: [Fault; 7] = {
    use Fault::*;
    [Terminate, Kill, Freeze, CutOff, RestartShard, RestartMetrics, SwapPlugin]
};

/// A second pipeline, on a schedule and with a plugin's own merge.
const SETTINGS: &str = r#"
    plugins.gate = "gate.wasm"
    tuning.commit_rows = 200
    {}.steps = [{ plugin = "gate" }]
    {}.source.identity = ["uid"]
    {}.outputs.copies = { table = "copies", columns = ["uid", "n"] }
    pipelines.kinds.schedule = "0/2 * * * * ?"
    pipelines.kinds.source = { table = "events", cursor = "id", identity = ["uid"], shards = ["${S0}", "${S1}", "${S2}"] }
    pipelines.kinds.outputs.kinds.table = "kinds"
    pipelines.kinds.outputs.kinds.steps = [{ plugin = "rollup", with = { by = ["team"], columns = { n = "count", kinds = "distinct(n)" } } }]
"#;

struct Node {
    name: String,
    service: Service,
    /// To the metrics database, and then to each shard.
    paths: Vec<Proxy>,
}

struct Storm<'a> {
    it: &'a Cluster,
    /// The metrics database's, and then each shard's.
    servers: &'a [Server],
    lease: String,
    nodes: Vec<Node>,
    /// The nodes that are out, and how; the longest first.
    out: VecDeque<(usize, Fault)>,
    random: StdRng,
    failovers: BTreeMap<(Fault, &'static str), Vec<f64>>,
}

impl Storm<'_> {
    fn start(&self, name: &str, paths: &[Proxy]) -> Service {
        for (variable, path) in ["DATABASE_URL", "S0", "S1", "S2"].iter().zip(paths) {
            self.it.project.env(variable, &path.url);
        }
        self.it.start(name, &self.lease)
    }

    fn strike(&mut self, fault: Fault) {
        let well: Vec<usize> = (0..3).filter(|node| self.out.iter().all(|(out, _)| out != node)).collect();
        let node = well[self.random.random_range(0..well.len())];
        match fault {
            Fault::RestartShard | Fault::RestartMetrics => {
                let server =
                    &self.servers[if fault == Fault::RestartShard { self.random.random_range(1..4) } else { 0 }];
                if self.random.random_bool(0.5) {
                    server.stop_immediately();
                }
                server.restart();
            }
            Fault::SwapPlugin => {
                // Every version keeps the same rows.
                let wasm = filter("n", ["ne", "gt_s"][self.random.random_range(0..2)], 0);
                wait_for("a swap", || {
                    self.nodes[node].service.upload("plugins/gate?activate=true", &wasm).status < 300
                });
            }
            _ => self.fail_over(node, fault),
        }
        // So one node may still be out when the next fault comes.
        while self.out.len() > usize::from(self.random.random_bool(0.4)) {
            self.mend();
        }
    }

    /// Times how long it takes until other nodes hold all the node's tasks, and until they have completed a run of each.
    fn fail_over(&mut self, index: usize, fault: Fault) {
        let (metrics, node) = (self.it.metrics.session(), &mut self.nodes[index]);
        let mut held = String::new();
        wait_for("the node to hold tasks", || {
            held = metrics.value(&format!(
                "select string_agg(id::text, ',') from millrace.tasks join millrace.nodes using (lease)
                 where name = '{}' and renewed_at > now() - term / 4",
                node.name
            ));
            held != "NULL"
        });
        let (since, began) = (metrics.value("select now()"), Instant::now());
        match fault {
            Fault::Terminate => node.service.process.signal(Signal::SIGTERM),
            Fault::Kill => node.service.process.signal(Signal::SIGKILL),
            Fault::Freeze => node.service.process.signal(Signal::SIGSTOP),
            _ => node.paths[..[1, 4][self.random.random_range(0..2)]].iter().for_each(|path| path.cut(true)),
        }
        metrics.wait_until(&format!(
            "select every(name <> '{}' and name is not null) from millrace.tasks left join millrace.nodes using (lease)
             where id in ({held})",
            node.name
        ));
        self.failovers.entry((fault, "held")).or_default().push(began.elapsed().as_secs_f64());
        metrics.wait_until(&format!(
            "select count(*) = 0 from millrace.tasks t left join millrace.runs r on r.id = t.run_id
             where t.id in ({held}) and (t.state = 'complete' and r.node <> '{}' and r.started_at > '{since}') is not true",
            node.name
        ));
        self.failovers.entry((fault, "run")).or_default().push(began.elapsed().as_secs_f64());
        self.out.push_back((index, fault));
    }

    fn mend(&mut self) {
        let (index, fault) = self.out.pop_front().unwrap();
        let node = &mut self.nodes[index];
        match fault {
            Fault::Freeze => node.service.process.signal(Signal::SIGCONT),
            Fault::CutOff => node.paths.iter().for_each(|path| path.cut(false)),
            _ => {
                node.service.process.wait().never_says("panicked").never_says("deadlock");
                self.nodes[index].service = self.start(&self.nodes[index].name, &self.nodes[index].paths);
            }
        }
    }
}

/// The first column of each row, unless the database was away at any point.
fn attempt(db: &Db, sql: &str) -> Option<Vec<String>> {
    block_on(async {
        let mut connection = PgConnection::connect(&db.url()).await.ok()?;
        let rows = sqlx::raw_sql(AssertSqlSafe(sql)).fetch_all(&mut connection).await.ok()?;
        Some(rows.iter().map(|row| row.get_unchecked(0)).collect())
    })
}

/// Transactions that overlap, so that some commit behind later ids. New tenants keep turning up.
fn write(shards: &[Db], random: &mut StdRng, round: usize) {
    let (teams, rows, wait) = (4 + (round / 20).min(16), random.random_range(1..12), random.random_range(0.0..0.6));
    let rows =
        format!("select 't' || (n + {round}) % {teams}, (n * 7 + {round}) % 19 from generate_series(1, {rows}) n");
    attempt(&shards[round % 3], &format!("insert into events (team, n) {rows}; select pg_sleep({wait})"));
}

/// Copies some rows, old or new, and deletes them if that is known to have succeeded.
fn shift(shards: &[Db], random: &mut StdRng, round: usize) {
    let (from, to) = (&shards[round % 3], &shards[(round + random.random_range(1..3)) % 3]);
    let order = ["id", "id desc"][random.random_range(0..2)];
    let rows =
        format!("select json_agg(e) from (select * from events order by {order} limit 10) e having count(*) > 0");
    if let Some(rows) = attempt(from, &rows).and_then(|mut rows| rows.pop()) {
        let rows = format!("json_populate_recordset(null::events, '{rows}')");
        if attempt(to, &format!("insert into events (uid, at, team, n) select uid, at, team, n from {rows}")).is_some()
        {
            attempt(from, &format!("delete from events where id in (select id from {rows})"));
        }
    }
    thread::sleep(Duration::from_millis(600));
}

/// Ends the writers even if the test panics.
struct Stop<'a>(&'a AtomicBool);

impl Drop for Stop<'_> {
    fn drop(&mut self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[test]
fn totals_end_exact_whatever_fails() {
    let number = |name, default: usize| env::var(name).map_or(default, |text| text.parse().unwrap());
    let (faults, seed) = (number("CHAOS_FAULTS", FAULTS.len()), number("CHAOS_SEED", 8) as u64);
    let servers = [(); 4].map(|()| Server::start(&[]));
    let it = Cluster::new(servers[0].db(), servers[1..].iter().map(Server::db).collect(), &[CONTINUOUS, SETTINGS]);
    (0..3).for_each(|shard| it.add(shard, 3));
    it.project.write("gate.wasm", filter("n", "ne", 0)).millrace(&["run"]).success();
    let mut storm = Storm {
        it: &it,
        servers: &servers,
        lease: env::var("CHAOS_LEASE").unwrap_or(BRIEF.to_owned()),
        nodes: Vec::new(),
        out: VecDeque::new(),
        random: StdRng::seed_from_u64(seed),
        failovers: BTreeMap::new(),
    };
    for name in ["a", "b", "c"] {
        let paths: Vec<Proxy> = [&it.metrics].into_iter().chain(&it.shards).map(Proxy::to).collect();
        storm.nodes.push(Node { name: name.to_owned(), service: storm.start(name, &paths), paths });
    }

    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        let (_stop, shards, done) = (Stop(&done), &it.shards, &done);
        for (index, work) in (1..).zip([write, write, shift]) {
            let mut random = StdRng::seed_from_u64(seed + index);
            let rounds = (0..).take_while(|_| !done.load(Ordering::Relaxed));
            scope.spawn(move || rounds.for_each(|round| work(shards, &mut random, round)));
        }
        let mut plan: Vec<Fault> = FAULTS.into_iter().cycle().take(faults).collect();
        plan.shuffle(&mut storm.random);
        for (number, fault) in (1..).zip(plan) {
            println!("fault {number}: {fault:?}");
            storm.strike(fault);
        }
        while !storm.out.is_empty() {
            storm.mend();
        }
    });

    let (metrics, ended) = (it.metrics.session(), it.metrics.value("select now()"));
    metrics.wait_until(&format!(
        "select every(state = 'complete' and (caught_up_at > '{ended}') is true) from millrace.last_runs"
    ));
    metrics.execute("create table everything (uid uuid, team text, n bigint)");
    for shard in &it.shards {
        let rows = shard.rows("select concat_ws(',', uid, team, n) from events").join("\n");
        metrics.copy_in("copy everything from stdin (format csv)", rows);
    }
    let once = "(select distinct * from everything) e";
    for (found, expected) in [
        ("select team, n from sums", format!("select team, sum(n) from {once} where n > 0 group by 1")),
        ("select uid, n from copies", format!("select uid, n from {once} where n > 0")),
        ("select team, n from kinds", format!("select team, count(*) from {once} group by 1")),
        ("select team, kinds from kinds", format!("select team, count(distinct n) from {once} group by 1")),
    ] {
        let wrong = metrics.rows(&format!("({found} except all {expected}) union all ({expected} except all {found})"));
        assert!(wrong.is_empty(), "seed {seed}: `{found}` differs in {wrong:?}");
    }
    for node in &mut storm.nodes {
        node.service.process.terminate().success().never_says("panicked").never_says("deadlock");
    }

    let rows = metrics.value(&format!("select count(*) from {once}"));
    let passed_over = metrics.value("select sum(rows_ignored) from millrace.run_outputs where output = 'kinds'");
    let tasks = metrics.value("select count(*) from millrace.tasks");
    println!(
        "seed {seed}, lease {}: {faults} faults, {tasks} tasks, {rows} rows, {passed_over} read again after a move",
        storm.lease
    );
    for ((fault, until), mut seconds) in storm.failovers {
        seconds.sort_by(f64::total_cmp);
        let (count, median, longest) = (seconds.len(), seconds[seconds.len() / 2], seconds[seconds.len() - 1]);
        println!("{fault:?}: {count} failovers, {until} elsewhere after: median {median:.1} s, longest {longest:.1} s");
    }
}
