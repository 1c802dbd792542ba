//! `init --table` and `init --sql` write projects that run as they are, and whose tables equal plain SQL.

use crate::support::{Db, Project};

const SCHEMA: &str = r#"
    create schema shop;
    create table shop.regions (id int primary key, name text);
    insert into shop.regions values (0, 'north'), (1, 'south');
    create table shop.customers (id int primary key, plan text, status text, region_id int, rate numeric);
    insert into shop.customers select i, 'p' || i % 3, 'c' || i % 2, i % 2, 1 + i / 10.0 from generate_series(0, 7) i;
    create table shop.orders (id bigserial primary key, updated_at timestamptz default now(), placed_at timestamptz not null,
                              customer_id int, status text, amount numeric(10, 2), qty int, note text, tags text[],
                              "Odd ${Name}" int);
    create procedure add_orders(n int) language sql as $$
        insert into shop.orders (placed_at, customer_id, status, amount, qty, note, tags, "Odd ${Name}")
        select '2020-01-01Z'::timestamptz + i * interval '5 hours', nullif(i % 11, 10), (array['new', 'paid', 'it''s off'])[1 + i % 3],
               i * 1.25, i % 4, 'note ' || i, (array['a', 'b', 'a'])[1:i % 4], i % 2
        from generate_series(1, n) i $$;
    call add_orders(200)"#;

const CHANGES: &str = "
    call add_orders(30);
    update shop.orders set amount = amount + 1, status = 'paid' where id % 17 = 0;
    delete from shop.orders where id % 23 = 0 or id < 4;
    update shop.customers set plan = 'p9' where id = 2;
    insert into shop.customers values (8, 'p1', 'c0', 1, 2);
    delete from shop.customers where id = 5";

fn shop() -> Db {
    let db = Db::new();
    db.execute(SCHEMA);
    db
}

fn folder(db: &Db) -> Project {
    let project = Project::empty();
    project.env("DATABASE_URL", db.url());
    project
}

/// Runs `init`, and gives the table that it names.
#[track_caller]
fn init(db: &Db, option: &str, value: &str) -> (Project, String) {
    let project = folder(db);
    let printed = project.millrace(&["init", option, value]).success().stdout;
    let table = printed.split_once("select * from ").unwrap().1.split(' ').next().unwrap().to_owned();
    (project, table)
}

#[track_caller]
fn assert_equals(db: &Db, project: &Project, table: &str, query: &str) {
    project.millrace(&["run"]).success();
    let session = db.session();
    session.execute(&format!(
        "set timezone = '{}'",
        db.value("select coalesce(current_setting('test.zone', true), 'UTC')")
    ));
    session.execute(&format!("create temp table expected as {query}"));
    let columns = session.value(
        "select string_agg(quote_ident(attname), ', ' order by attnum) from pg_attribute
         where attrelid = 'expected'::regclass and attnum > 0",
    );
    let rows = |from: &str| session.rows(&format!("select {columns} from {from} order by {columns}"));
    assert!(!rows("expected").is_empty());
    assert_eq!(rows(table), rows("expected"), "{query}\n{}", project.read("millrace.toml"));
}

/// Each query comes with what its project is to have in it.
fn assert_kept_equal(db: &Db, queries: &[(&str, &str)]) {
    let mut projects = Vec::new();
    for (query, expected) in queries {
        let (project, table) = init(db, "--sql", query);
        let file = project.read("millrace.toml");
        assert!(file.contains(expected), "{query}\n{file}");
        assert_equals(db, &project, &table, query);
        projects.push((project, table, query));
    }
    db.execute(CHANGES);
    for (project, table, query) in &projects {
        assert_equals(db, project, table, query);
    }
}

#[test]
fn a_table_gets_a_cursor_a_time_and_a_rollup() {
    let db = shop();
    let (project, table) = init(&db, "--table", "shop.orders");
    assert_eq!(db.value("select count(*) from pg_namespace where nspname in ('millrace', 'metrics')"), "0");
    let file = project.read("millrace.toml");
    assert!(file.contains("cursor = \"id\"") && file.contains("time = \"placed_at\""), "{file}");
    let query = r#"select date_trunc('day', placed_at) as day, status, count(*) as row_count, sum(amount) as total_amount,
                          max(qty) as max_qty, sum("Odd ${Name}") as "total_Odd ${Name}" from shop.orders group by 1, 2"#;
    assert_equals(&db, &project, &table, query);
    db.execute("call add_orders(9)");
    assert_equals(&db, &project, &table, query);
    project.millrace(&["init", "--table", "shop.orders"]).failure(2).says("already exists");
    assert_eq!(init(&db, "--table", "shop.orders").1, "metrics.orders_daily_2");
}

#[test]
fn any_table_gets_a_project_that_runs() {
    let db = shop();
    db.execute(
        r#"create table by_clock (id uuid primary key default gen_random_uuid(), created timestamp not null default now(), "order" real);
           insert into by_clock ("order") values (1), (2);
           create table "No Key" (born date, "select" int, hour bool, doc json); insert into "No Key" values ('2020-01-01', 1, true, '{}'), (null, 2, null, null);
           create table posts (published timestamptz not null default now()); insert into posts values (now() + '9 days');
           create table camel ("updatedAt" timestamptz not null default now(), "createdAt" timestamptz not null default now());
           create view paid as select * from shop.orders where status = 'paid';
           create table empty (id serial primary key, at timestamptz, kind text)"#,
    );
    for (name, expected) in [
        ("by_clock", "cursor = \"created\""),
        ("\"No Key\"", "mode = \"full\""),
        ("posts", "mode = \"full\""),
        ("camel", "cursor = \"createdAt\""),
        ("paid", "mode = \"full\""),
        ("shop.customers", "cursor = \"id\""),
        ("empty", "\"kind\""),
    ] {
        let (project, table) = init(&db, "--table", name);
        assert!(project.read("millrace.toml").contains(expected), "{}", project.read("millrace.toml"));
        project.millrace(&["run"]).success();
        let counted = db.value(&format!("select coalesce(sum(row_count), 0) from {table}"));
        assert_eq!(counted, db.value(&format!("select count(*) from {name}")), "{name}");
    }
    folder(&db).millrace(&["init", "--table", "orders"]).failure(2).says("write it as `shop.orders`");
    Project::empty().millrace(&["init", "--table", "orders"]).failure(2).says("set DATABASE_URL");
}

#[test]
fn a_query_of_one_table_is_kept_equal() {
    let queries = [
        (
            "SELECT date_trunc('week', o.placed_at) AS week, o.status, count(*), sum(amount) AS amount, avg(qty) AS qty,
                    count(DISTINCT customer_id) AS buyers, count(*) FILTER (WHERE qty > 1) AS big,
                    round(sum(amount) / count(*), 2) AS mean -- a comment
             FROM shop.orders o WHERE o.status <> 'it''s off' OR qty = 0 GROUP BY week, 2 ORDER BY 1;",
            "week(placed_at) as week",
        ),
        (
            r#"select to_char(placed_at, 'YYYY-MM') as note, "Odd ${Name}", sum(100 / qty) filter (where qty <> 0 and note ~ '\d5') as share,
                      max(note collate "C") as last_note, every(qty < 4) as sound
               from shop.orders group by to_char(placed_at, 'YYYY-MM'), "Odd ${Name}""#,
            "computed.",
        ),
        ("select count(*) as n, stddev(amount) as spread from shop.orders", "with.by = []"),
        ("select placed_at::date as day, unnest(tags) as tag, count(*) as n from shop.orders group by 1, 2", "query = "),
    ];
    assert_kept_equal(&shop(), &queries);
}

#[test]
fn a_query_with_joins_is_kept_equal() {
    let queries = [
        (
            "select c.plan, c.status, o.status as state, sum(o.amount * c.rate) as revenue
             from shop.orders o join shop.customers c on c.id = o.customer_id where qty > 0 group by 1, 2, 3",
            "missing = \"drop\"",
        ),
        (
            "select date_trunc('month', placed_at) as month, plan, count(*) as n
             from shop.orders left join shop.customers on customers.id = orders.customer_id group by 1, plan",
            "missing = \"null\"",
        ),
        (
            "select r.name, date_trunc('day', placed_at) as day, sum(amount) as amount
             from shop.customers c join shop.orders o on o.customer_id = c.id join shop.regions r on r.id = c.region_id
             where c.plan <> 'p0' and r.id in (select id from shop.regions) group by 1, 2",
            "cursor = \"id\"",
        ),
        (
            "select plan, count(o.id) as n from shop.orders o full join shop.customers c on c.id = o.customer_id group by 1",
            "mode = \"full\"",
        ),
    ];
    assert_kept_equal(&shop(), &queries);
}

#[test]
fn a_query_keeps_the_zone_of_its_database() {
    let db = shop();
    let name = db.name();
    db.execute(&format!(
        "alter database {name} set timezone = 'Asia/Tokyo'; alter database {name} set test.zone = 'Asia/Tokyo'"
    ));
    let queries = [
        ("select date_trunc('day', placed_at) as day, count(*) from shop.orders group by 1", "Asia/Tokyo"),
        ("select to_char(placed_at, 'HH24') as hour, count(*) from shop.orders group by 1", "Asia/Tokyo"),
    ];
    assert_kept_equal(&db, &queries);
}

#[test]
fn the_part_that_cannot_be_taken_is_named() {
    let db = shop();
    let project = folder(&db);
    for (query, part) in [
        ("select status, count(*) from shop.orders group by 1 having count(*) > 1", "HAVING count(*) > 1"),
        ("select status, count(*) from shop.orders group by 1 limit 1", "LIMIT"),
        ("select count(*) from shop.orders group by status", "GROUP BY `status`, which is not selected"),
        ("select placed_at::date as placed_at, count(*) from shop.orders group by placed_at", "not selected"),
        ("select status, count(*) from shop.orders group by rollup (status)", "ROLLUP"),
        ("select string_agg(note, ',') from shop.orders", "string_agg(note, ',')"),
        ("select sum(distinct qty) from shop.orders", "sum(DISTINCT qty)"),
        ("select percentile_cont(0.5) within group (order by qty) from shop.orders", "percentile_cont"),
        ("select status, rank() over (order by count(*)) from shop.orders group by 1", "window function"),
        ("select count(*) from shop.orders where placed_at > now() - interval '1 day'", "`now`"),
        ("select count(*) from shop.orders where age(placed_at) > '1 day'", "`age`"),
        ("select count(*) from (select * from shop.orders) o", "in FROM"),
        ("select count(*) from shop.orders union select 1", "UNION"),
        ("select count(*), count(qty) from shop.orders", "two columns named `count`"),
        ("select max(note collate \"und-x-icu\") from shop.orders", "collation"),
        ("select ln(sum(qty)) as l from shop.orders", "ln"),
        ("select id from shop.orders", "no GROUP BY"),
        ("select count(nothing) from shop.orders", "nothing"),
        ("delete from shop.orders", "one SELECT"),
    ] {
        project.millrace(&["init", "--sql", query]).failure(2).says(part);
    }
    assert!(!project.path("millrace.toml").exists());
}
