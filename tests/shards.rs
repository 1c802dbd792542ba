//! A source that is split over several databases.

mod listing;
mod moves;

use std::thread;

use crate::support::{Db, Project, Server, Signal};

/// Shards that each have a table `events`, and a pipeline that sums them by key and by hour.
struct Sharded {
    metrics: Db,
    shards: Vec<Db>,
    project: Project,
}

impl Sharded {
    const TABLE: &str = "create table events (id bigserial primary key, uid uuid not null default gen_random_uuid(),
                             at timestamptz not null, team text not null, key int not null, n bigint not null)";

    fn new(shards: Vec<Db>, settings: &[&str]) -> Self {
        let metrics = Db::new();
        let sharded = Self { project: Project::new(&metrics, ""), metrics, shards };
        for (index, shard) in sharded.shards.iter().enumerate() {
            shard.execute(Self::TABLE);
            sharded.project.env(&format!("S{index}"), shard.url());
        }
        let list: Vec<String> = (0..sharded.shards.len()).map(|index| format!("\"${{S{index}}}\"")).collect();
        sharded.define(&format!("{{}}.source.shards = [{}]", list.join(", ")), settings);
        sharded
    }

    /// In the lines of the file, `{}` stands for `pipelines.events`.
    fn define(&self, shards: &str, settings: &[&str]) {
        let file = format!(
            r#"
            version = 1
            name = "sharded"
            {shards}
            {}
            {{}}.source.table = "events"
            {{}}.source.cursor = "id"
            {{}}.source.time = "at"
            {{}}.outputs.sums.table = "sums"
            {{}}.outputs.sums.steps = [{{ plugin = "rollup", with = {{ by = ["team", "key", "day(at) as day"], columns = {{ n = "sum(n)", kinds = "distinct(n)" }} }} }}]
            {{}}.outputs.copies = {{ table = "copies", columns = ["team", "at", "n"], time = "at" }}
            "#,
            settings.join("\n")
        );
        self.project.write("millrace.toml", file.replace("{}", "pipelines.events"));
    }

    fn add(&self, shard: usize, rows: u32) {
        self.shards[shard].execute(&format!(
            "insert into events (at, team, key, n)
             select timestamptz '2027-01-01Z' + n % 3 * interval '1 day', 't' || n % 2, n % 5, 1 + {shard} * 3 + n % 4
             from generate_series(1, {rows}) n"
        ));
    }

    /// Both outputs hold what plain SQL makes of the rows, each `uid` once.
    #[track_caller]
    fn assert_exact(&self) {
        self.metrics.execute("drop table if exists everything; create table everything (uid uuid, at timestamptz, team text, key int, n bigint)");
        for shard in &self.shards {
            let rows = shard.rows("select concat_ws(',', uid, at, team, key, n) from events").join("\n");
            self.metrics.copy_in("copy everything from stdin (format csv)", rows);
        }
        let once = "(select distinct * from everything) e";
        let expected = format!(
            "select team, key, date_trunc('day', at, 'UTC'), sum(n), count(distinct n) from {once} group by 1, 2, 3 order by 1, 2, 3"
        );
        let expected = self.metrics.rows(&expected);
        assert!(!expected.is_empty());
        assert_eq!(
            self.metrics.rows("select team, key, day::timestamptz, n, kinds from sums order by 1, 2, 3"),
            expected
        );
        let totals = |from: &str| self.metrics.rows(&format!("select count(*), sum(n) from {from}"));
        assert_eq!(totals("copies"), totals(once));
    }
}

const TENANTS: &str = r#"{}.source.tenant = "team""#;

#[test]
fn shards_run_apart_into_the_same_outputs_and_rebuild_together() {
    let it = Sharded::new(vec![Db::new(), Db::new(), Db::new()], &[TENANTS]);
    it.project.millrace(&["check"]).success().says("would count twice in output `sums`");
    for shard in 0..3 {
        it.add(shard, 100 + shard as u32);
    }
    it.project.millrace(&["run"]).success();
    it.assert_exact();
    let runs = "select shard, rows_read from millrace.runs order by shard, id";
    assert_eq!(it.metrics.rows(runs), ["S0|100", "S1|101", "S2|102"]);

    it.add(1, 7);
    it.project.millrace(&["run"]).success();
    it.assert_exact();
    it.project.millrace(&["verify"]).success();

    for scope in [&[][..], &["--tenant", "t1"], &["--from", "2027-01-02", "--to", "2027-01-03"]] {
        it.metrics.execute("update sums set n = 0 where team = 't1' and day = '2027-01-02Z'");
        it.project.millrace(&["verify"]).failure(1);
        it.project.millrace(&[&["run", "--reset"], scope].concat()).success();
        it.add(2, 5);
        it.project.millrace(&["run"]).success();
        it.assert_exact();
    }
}

/// Both `sum` and the plugin's own merge, with every commit of every shard meeting the same keys, new and stored.
#[test]
fn shards_that_merge_into_the_same_keys_at_once_lose_nothing() {
    let it = Sharded::new(vec![Db::new(), Db::new(), Db::new(), Db::new()], &["tuning.commit_rows = 20"]);
    (0..4).for_each(|shard| it.add(shard, 200));
    it.project.millrace(&["apply"]).success();
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| it.project.millrace(&["run"]).success().never_says("deadlock").never_says("trying again"));
        }
    });
    it.assert_exact();
    let overlapping = "select count(*) > 0 from millrace.run_stages a, millrace.run_stages b
                       where a.run_id < b.run_id and a.stage = 'load' and b.stage = 'load'
                         and (a.started_at, a.finished_at) overlaps (b.started_at, b.finished_at)";
    assert_eq!(it.metrics.value(overlapping), "t");
}

#[test]
fn a_shard_that_is_down_delays_only_itself_and_a_reset_waits_for_it() {
    let server = Server::start(&[]);
    let it = Sharded::new(vec![Db::new(), server.db()], &["tuning.retries = 0"]);
    (0..2).for_each(|shard| it.add(shard, 30));
    it.project.millrace(&["run"]).success();
    (0..2).for_each(|shard| it.add(shard, 10));
    server.stop();
    it.project.millrace(&["run"]).failure(1).says("shard `S1`: ");
    assert_eq!(it.metrics.value("select count(*) from copies"), "70");
    it.project.millrace(&["check"]).success().says("shard `S1` could not be checked");
    it.project.millrace(&["status"]).success().says("S1");

    let mut reset = it.project.spawn(&["run", "--reset"]);
    reset.wait_for_log("waiting for shard `S1`");
    reset.signal(Signal::SIGSTOP);
    assert_eq!(it.metrics.value("select count(*) from copies"), "70");
    server.restart();
    reset.signal(Signal::SIGCONT);
    reset.wait().success();
    it.assert_exact();
}

#[test]
fn shards_are_added_retired_and_removed_without_loss() {
    let mut it = Sharded::new(vec![Db::new(), Db::new()], &[]);
    (0..2).for_each(|shard| it.add(shard, 30));
    it.define(r#"{}.source.database = "${S0}""#, &[]);
    it.project.millrace(&["run"]).success();

    it.define(r#"{}.source.shards = ["${S0}", "${S1}"]"#, &[]);
    it.project.millrace(&["run"]).failure(1).says("its rows would count twice").says(r#"`name = ""`"#);
    it.define(r#"{}.source.shards = [{ name = "", url = "${S0}" }, "${S1}"]"#, &[]);
    it.project.millrace(&["run"]).success();
    it.assert_exact();

    it.define(r#"{}.source.shards = ["${S0}", { url = "${S1}", retired = true }]"#, &[]);
    it.project.millrace(&["run", "--reset"]).success();
    assert_eq!(it.project.millrace(&["run", "--json"]).success().json()["runs"].as_array().unwrap().len(), 1);
    it.assert_exact();

    it.define(r#"{}.source.shards = ["${S0}"]"#, &[]);
    it.project.millrace(&["run"]).success();
    it.project.millrace(&["run", "--reset"]).failure(1).says("rows of shard `S1`, which is no longer listed");
    it.assert_exact();
    it.project.millrace(&["run", "--reset", "--allow-loss"]).success();
    it.shards.pop();
    it.assert_exact();
}

#[test]
fn retention_removes_from_each_shard_only_what_was_read_there() {
    let it = Sharded::new(vec![Db::new(), Db::new()], &[r#"{}.retention.raw = "1d""#]);
    let add_old = |shard: usize| {
        it.add(shard, 10);
        it.shards[shard].execute("update events set at = at - interval '20 years' where at > '2020-01-01'");
    };
    (0..2).for_each(add_old);
    add_old(0);
    it.project.millrace(&["run"]).success();
    add_old(1);
    it.project.millrace(&["retention"]).success();
    let left = |shard: usize| it.shards[shard].rows("select min(id), max(id) from events");
    assert_eq!((left(0), left(1)), (vec!["NULL|NULL".to_owned()], vec!["11|20".to_owned()]));
}

#[test]
fn a_partitioned_table_is_an_output_like_any_other() {
    let it = Sharded::new(vec![Db::new(), Db::new()], &[]);
    it.project.millrace(&["run"]).success();
    it.metrics.execute(
        "alter table sums rename to plain; alter table copies rename to flat;
         create table sums (like plain including all) partition by range (day);
         create table early partition of sums for values from (minvalue) to ('2027-01-02Z');
         create table late partition of sums default;
         create table copies (like flat) partition by hash (team);
         create table even partition of copies for values with (modulus 2, remainder 0);
         create table odd partition of copies for values with (modulus 2, remainder 1)",
    );
    for _ in 0..2 {
        (0..2).for_each(|shard| it.add(shard, 40));
        it.project.millrace(&["run"]).success();
        it.assert_exact();
    }
    it.shards.iter().for_each(|shard| shard.execute("delete from events where key = 1 or id % 7 = 3"));
    it.project.millrace(&["run", "--reset", "--allow-loss"]).success();
    it.assert_exact();
}

#[test]
fn what_shards_cannot_do_is_refused_with_the_reason() {
    let it = Sharded::new(vec![Db::new(), Db::new()], &[]);
    let both = r#"{}.source.shards = ["${S0}", "${S1}"]"#;
    for (shards, setting, cause) in [
        (r#"{}.source.shards = ["${S0}", "${S0}"]"#, "", "listed twice"),
        (r#"{}.source.shards = ["${S0}", { name = "S0", url = "${S1}" }]"#, "", "two shards are named `S0`"),
        (r#"{}.source.shards = [{ ulr = "${S1}" }]"#, "", "`url`"),
        (both, r#"{}.source.database = "${S0}""#, "both `database` and `shards`"),
        (both, r#"{}.source.moves_within = "1d""#, "not followed between shards"),
        (both, r#"{}.source.mode = "updated""#, "from one shard alone"),
        (
            both,
            r#"{}.outputs.latest = { table = "latest", columns = ["key", "n"], key = ["key"] }"#,
            "shards have none",
        ),
    ] {
        it.define(shards, &[setting]);
        it.project.millrace(&["check"]).failure(2).says(cause);
    }
    it.define(both, &[]);
    it.shards[1].execute("alter table events drop column at");
    it.project.millrace(&["check"]).failure(2).says("shard `S1`: ");
}

#[test]
fn a_shards_password_is_not_stored() {
    let it = Sharded::new(vec![Db::new()], &[]);
    it.add(0, 3);
    it.define(&format!(r#"{{}}.source.shards = ["{}"]"#, it.shards[0].url_as("postgres:hunter2")), &[]);
    it.project.millrace(&["run", "--json"]).success().never_says("hunter2");
    it.assert_exact();
    let stored = "select concat(p, c, r) from millrace.pipelines p, millrace.checkpoints c, millrace.runs r";
    assert!(!it.metrics.rows(stored).concat().contains("hunter2"));
}
