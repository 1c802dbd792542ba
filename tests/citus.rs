//! Distributed sources and outputs, with a reference table as the parent. They run where Citus is installed.

use crate::support::{Citus, Db, Outcome, Project};

const SCHEMA: &str = "
    create table customers (id int primary key, plan text); select create_reference_table('customers');
    insert into customers values (0, 'free'), (1, 'paid'), (2, null);
    create table sales (org text, id bigserial, at timestamptz not null, customer int, n int, primary key (org, id));
    select create_distributed_table('sales', 'org');
    create index on sales (id)";

const FILE: &str = "version = 1\nname = 'shop'
    [pipelines.sales.source]\ntable = 'sales'\ncursor = 'id'\ntime = 'at'\ntenant = 'org'
    computed.weekday = 'extract(dow from at)::int'
    joins = [{ table = 'customers', on.customer = 'id', columns = ['plan'] }]
    [pipelines.sales.outputs.daily]\ntable = 'metrics.daily'\ndistribute_by = 'org'
    [[pipelines.sales.outputs.daily.steps]]\nplugin = 'rollup'\nwith.by = ['org', 'plan', 'day(at) as day']
    with.columns = { total = 'sum(n)', buyers = 'count(distinct customer)', last = 'max(at)', weekday = 'min(weekday)' }
    [pipelines.sales.outputs.copy]\ntable = 'metrics.copy'\ndistribute_by = 'org'\ncolumns = ['org', 'at', 'plan']\n";

struct Shop {
    db: Db,
    project: Project,
}

impl Shop {
    fn new(citus: &Citus, file: &str) -> Self {
        let db = citus.db();
        SCHEMA.split(';').for_each(|statement| db.execute(statement));
        Self { project: Project::new(&db, file), db }
    }

    /// The statement that adds two equal rows for each hour of some days, counted back from today.
    fn sell(from: u32, to: u32) -> String {
        format!(
            "insert into sales (org, at, customer, n)
             select 'org' || i % 5, date_trunc('day', now(), 'UTC') - i * interval '1 hour', i % 3, i
             from generate_series({from} * 24, {to} * 24 + 1, -1) i, generate_series(1, 2)"
        )
    }

    fn millrace(&self, line: &str) -> Outcome {
        self.project.millrace(&line.split(' ').collect::<Vec<_>>())
    }

    #[track_caller]
    fn assert_right(&self) {
        let session = self.db.session();
        session.execute(
            "create temp table local as select sales.*, plan from sales join customers on customers.id = customer",
        );
        let expected = "select org, plan, date_trunc('day', at), sum(n), count(distinct customer), max(at), min(extract(dow from at))
                        from local group by 1, 2, 3 order by 1, 2, 3";
        let found = "select org, plan, day, total, buyers, last, weekday from metrics.daily order by 1, 2, 3";
        assert!(!session.rows(expected).is_empty());
        assert_eq!(session.rows(found), session.rows(expected));
        assert_eq!(
            session.rows("table metrics.copy order by 1, 2"),
            session.rows("select org, at, plan from local order by 1, 2")
        );
    }
}

#[test]
fn runs_repairs_resets_and_kills_give_what_sql_gives() {
    let Some(citus) = Citus::start() else { return };
    let shop = Shop::new(&citus, FILE);
    shop.db.execute(&Shop::sell(9, 3));
    shop.millrace("check").success().says("coordinator");
    shop.millrace("run").success();
    assert_eq!(shop.db.value("select count(*) from citus_tables where distribution_column = 'org'"), "3");
    shop.assert_right();

    shop.db.execute(&Shop::sell(4, 1));
    shop.project.env("MILLRACE_FAULTS", "sink.before_commit=kill@2").millrace(&["run"]).failure(137);
    shop.project.unset("MILLRACE_FAULTS").millrace(&["run"]).success();
    shop.assert_right();

    shop.db.execute("update sales set n = 0 where id % 10 = 0; delete from sales where id in (31, 32, 33)");
    shop.db.execute("update customers set plan = 'gold' where id = 1");
    shop.millrace("verify").failure(1).says("gold");
    shop.millrace("run").success().says("repaired");
    shop.assert_right();
    let day = shop.db.value("select (now() - interval '5 days')::date");
    shop.millrace(&format!("explain metrics.daily org=org1 plan=gold day={day}"))
        .success()
        .says(&format!("{day} 00:00:00+00"));

    shop.db.execute("update metrics.daily set total = 0; insert into metrics.copy table metrics.copy");
    shop.project.env("MILLRACE_FAULTS", "rebuild.fenced=kill@1").millrace(&["run", "--reset"]).failure(137);
    let beside = "select count(*), count(distinct colocation_id) from citus_tables where distribution_column = 'org'";
    assert_eq!(shop.db.value(beside), "5|1");
    shop.project.unset("MILLRACE_FAULTS").millrace(&["run", "--reset"]).success();
    shop.assert_right();
    shop.millrace("run --reset --tenant org2").success();

    shop.project.write("millrace.toml", FILE.replace("total = ", "sales = 'count', total = "));
    shop.millrace("diff").success();
    shop.millrace("run --reset --output daily --column sales").success();
    assert_eq!(shop.db.value("select sum(sales) from metrics.daily"), shop.db.value("select count(*) from sales"));
    shop.millrace("verify").success();
}

#[test]
fn rows_that_are_written_on_a_worker_count_once() {
    let Some(citus) = Citus::start() else { return };
    let shop = Shop::new(&citus, FILE);
    let worker = shop.db.on(&citus.workers()[0]);
    for (writer, day) in [(&shop.db, 9), (&worker, 7), (&shop.db, 5), (&worker, 3)] {
        writer.execute(&Shop::sell(day, day - 2));
        shop.millrace("run").success();
        shop.assert_right();
    }
}

#[test]
fn retention_keeps_the_figures_and_spares_what_a_view_has_yet_to_read() {
    let Some(citus) = Citus::start() else { return };
    let file =
        |raw: u32, metrics: u32| format!("{FILE}[pipelines.sales.retention]\nraw = '{raw}d'\nmetrics = '{metrics}d'\n");
    let shop = Shop::new(&citus, &file(5, 9));
    let age =
        |column: &str, table: &str| shop.db.value(&format!("select current_date - min({column})::date from {table}"));
    let figures = || shop.db.rows("select org, plan, day, total from metrics.daily order by 1, 2, 3");
    shop.db.execute(&Shop::sell(7, 1));
    shop.millrace("run").success();
    let before = figures();
    shop.millrace("retention").success();
    assert_eq!(age("at", "sales"), "5");
    shop.millrace("run").success();
    assert_eq!(figures(), before);

    shop.db.execute("create view recent as table sales");
    let slow = "[pipelines.slow]\nsource = { table = 'recent', cursor = 'id' }\noutputs.all.table = 'slow'";
    shop.project.write("millrace.toml", file(3, 4) + slow);
    shop.millrace("retention").success();
    assert_eq!([age("at", "sales"), age("day", "metrics.daily"), age("at", "metrics.copy")], ["5", "4", "4"]);
}

#[test]
fn totals_that_are_sealed_as_a_whole_stay_and_a_table_without_a_key_can_be_held() {
    let Some(citus) = Citus::start() else { return };
    let file = "version = 1\nname = 'shop'\n[pipelines.sales]\nretention.raw = '5d'
        source = { table = 'sales', cursor = 'id', time = 'at', tenant = 'customer' }
        [pipelines.sales.outputs.totals]\ntable = 'totals'\ndistribute_by = 'org'
        steps = [{ plugin = 'rollup', with = { by = ['org'], columns.total = 'sum(n)' } }]\n";
    let shop = Shop::new(&citus, file);
    shop.db.execute("alter table sales drop constraint sales_pkey");
    shop.db.execute(&Shop::sell(7, 1));
    let expected = shop.db.rows("select org, sum(n) from sales group by 1 order by 1");
    for line in ["run", "retention", "verify", "run --reset --keep-history"] {
        shop.millrace(line).success();
    }
    assert_eq!(shop.db.rows("table totals order by 1"), expected);

    let slow = "[pipelines.slow]\nsource = { query = 'table sales', cursor = 'id' }\noutputs.all.table = 'slow'";
    shop.project.write("millrace.toml", file.replace("5d", "3d") + slow);
    shop.millrace("retention").success();
    assert_eq!(shop.db.value("select current_date - min(at)::date from sales"), "5");
}

#[test]
fn what_citus_cannot_do_is_refused_with_the_way_out() {
    let Some(citus) = Citus::start() else { return };
    let shop = Shop::new(&citus, FILE);
    shop.db.execute("create table plain (org text, at timestamptz, plan text)");
    shop.db.execute("create table copied (like plain); select create_reference_table('copied')");
    shop.db.execute("create table buyers (id int); select create_distributed_table('buyers', 'id')");
    let cases = [
        ("'metrics.copy'\ndistribute_by = 'org'", "'copied'", "undistribute_table('public.copied')"),
        ("tenant = 'org'", "where = 'customer in (select id from buyers)'", "put the condition in a `query`"),
        ("cursor = 'id'", "mode = 'changes'", "its own log is empty"),
        ("tenant = 'org'", "dedupe = ['customer']", "add `org`"),
        ("'metrics.copy'", "'plain'", "create_distributed_table('public.plain', 'org')"),
        (
            "'metrics.daily'\ndistribute_by = 'org'",
            "'metrics.daily'\ndistribute_by = 'total'",
            "not a plain column of the key",
        ),
    ];
    for (old, new, said) in cases {
        let outcome = shop.project.write("millrace.toml", FILE.replace(old, new)).millrace(&["check"]);
        assert!(!outcome.status.success(), "{outcome}");
        outcome.says(said);
    }
}

#[test]
fn distribute_by_is_refused_without_citus() {
    let db = Db::new();
    db.execute("create table sales (id bigserial primary key)");
    let file = "version = 1\nname = 'shop'\n[pipelines.sales]\nsource = { table = 'sales', cursor = 'id' }
                outputs.copy = { table = 'copy', distribute_by = 'id' }";
    let outcome = Project::new(&db, file).millrace(&["run"]).says("needs the extension Citus");
    assert!(!outcome.status.success());
}
