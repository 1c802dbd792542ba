//! The example in `examples/web-traffic`, as its README has it run.

use std::{fs, path::Path};

use crate::support::{Child, Db, Project};

/// The rows in which `metrics.daily` differs from plain SQL; the count of users may be off by its sketch's error.
const WRONG_DAYS: &str = "
    select count(*) from metrics.daily m full join (
        select date_trunc('day', at) as day, plan, count(*) as requests, count(distinct user_id) as users
        from raw_data.requests r join raw_data.customers c on c.id = r.customer_id
        where not exists (select from raw_data.ignored_paths where path ~ pattern) group by 1, 2) e using (day, plan)
    where (m.requests = e.requests and abs(m.users - e.users) <= 0.05 * e.users) is not true";

#[test]
fn each_part_of_the_readme_leaves_what_sql_gives() {
    let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/web-traffic");
    let read = |name| fs::read_to_string(example.join(name)).unwrap();
    let db = Db::new();
    let project = Project::new(&db, &read("millrace.toml"));
    project.write("raw_data.sql", read("raw_data.sql"));

    let readme = read("README.md");
    let mut totals = Vec::new();
    for block in readme.split("```sh\n").skip(1) {
        let outcome = Child::spawn(project.shell(block.split("```").next().unwrap())).wait().success();
        if block.contains("millrace status\n") {
            outcome.says("lookup `ignored` changed");
        }
        assert_eq!(db.value(WRONG_DAYS), "0");
        totals.push(db.value("select sum(requests) from metrics.hourly").parse::<u32>().unwrap());
    }
    assert!(matches!(totals[..], [waiting, all, fewer] if waiting < all && fewer < all), "{totals:?}");
}
