//! Parents that change, come late or go.

use serde_json::json;

use super::{BY_CHANGE, BY_ID, DAILY, Sales};

const PLANS: &str = "[pipelines.sales.outputs.plans]\ntable = 'plans'
    steps = [{ plugin = 'rollup', with.by = ['plan', 'day(at) as day'], with.columns = { total = 'sum(n)' } }]";

fn joined(settings: &str) -> Sales {
    let join = format!("joins = [{{ table = 'customers', on.customer = 'id', columns = ['plan'], {settings} }}]");
    Sales::loaded(&format!("{BY_ID}\n{join}"), PLANS)
}

#[track_caller]
fn assert_plans(sales: &Sales, plan: &str) {
    let expected = format!(
        "select {plan}, date_trunc('day', at, 'UTC'), sum(n) from sales left join customers c on c.id = customer group by 1, 2"
    );
    sales.assert_same("select plan, day, total from plans", &expected);
}

#[test]
fn the_figures_follow_the_columns_in_use_and_a_late_parent() {
    let sales = joined("missing = 'null'");
    assert_eq!(sales.sql("update customers set note = 'unused'").run()["repairs"], json!([]));
    let run = sales.sql("update customers set plan = 'gold' where id = 1").run();
    assert!(run["repairs"][0]["cause"].as_str().unwrap().contains("parents changed"), "{run:#}");
    assert_plans(&sales, "plan");

    sales.sql("insert into sales (at, customer, n) values ('2020-01-02Z', 9, 5)").run();
    sales.sql("insert into customers values (9, 'late')").run();
    assert_plans(&sales, "plan");
}

#[test]
fn wide_parents_are_joined_a_few_rows_at_a_time_with_the_same_result() {
    let sales = joined("missing = 'wait'");
    sales.project.write(
        "millrace.toml",
        sales.project.read("millrace.toml").replace("tuning.", "tuning.batch_bytes = '64KiB'\ntuning."),
    );
    sales.sql(
        "insert into customers select i, repeat(md5(i::text), 300) from generate_series(3, 200) i;
         insert into sales (at, customer, n) select '2020-01-12Z', i, i from generate_series(3, 200) i",
    );
    sales.run();
    assert_plans(&sales, "plan");
}

#[test]
fn rows_stay_counted_when_their_parent_goes() {
    let sales = joined("missing = 'wait'");
    sales.sql("delete from customers where id = 0; update sales set n = 0 where id = 100").run();
    assert_plans(&sales, "coalesce(plan, 'free')");
    sales.millrace("run --reset").success();
    assert_plans(&sales, "coalesce(plan, 'free')");
    sales.millrace("status").success().says("1 parent(s) have gone");

    sales
        .project
        .write("millrace.toml", sales.project.read("millrace.toml").replace("joins =", "deletes = 'follow'\njoins ="));
    sales.run();
    sales.assert_same("select sum(total) from plans", "select sum(n) from sales where customer > 0");
}

#[test]
fn and_so_they_do_when_their_cursor_moves() {
    for settings in ["missing = 'wait'", "missing = 'drop'"] {
        let join = format!("joins = [{{ table = 'customers', on.customer = 'id', columns = ['plan'], {settings} }}]");
        let sales = Sales::loaded(&format!("{BY_CHANGE}\n{join}"), PLANS);
        sales.sql("delete from customers where id = 0").run();
        sales.sql("update sales set n = 5000, changed = now() where id = 100").run();
        assert_plans(&sales, "coalesce(plan, 'free')");
        sales.millrace("run --reset").success();
        assert_plans(&sales, "coalesce(plan, 'free')");
    }
}

#[test]
fn with_history_each_row_keeps_the_values_that_it_was_loaded_with() {
    let sales = joined("history = true");
    let add = "insert into sales (at, customer, n) values ('2020-01-05Z', 1, 1000)";
    sales.sql("update customers set plan = 'gold' where id = 1").sql(add).run();
    sales.sql("update customers set plan = 'trial' where id = 1").sql(add).run();
    let then = "case when customer <> 1 then plan when sales.id <= 240 then 'paid' when sales.id = 241 then 'gold' else 'trial' end";
    assert_plans(&sales, then);

    sales.sql("delete from customers where id = 1; update sales set n = n + 1").run();
    assert_plans(&sales, then);
    sales.millrace("run --reset").success();
    assert_plans(&sales, then);
    sales.millrace("verify").success();
}

#[test]
fn a_waiting_row_is_counted_when_an_edit_gives_it_another_parent() {
    for source in [BY_ID, "table = 'sales'\nmode = 'updated'\ncursor = 'changed'\ntime = 'at'"] {
        let join = "joins = [{ table = 'customers', on.customer = 'id', columns = ['plan'] }]";
        let sales = Sales::new(&format!("{source}\n{join}"), DAILY);
        sales.sql("update sales set customer = 7 where id in (50, 150)").run();
        let edits = [
            "update sales set customer = 1 where id = 50",
            "update sales set customer = 8 where id = 150",
            "insert into customers values (8, 'paid')",
        ];
        for edit in edits {
            sales.sql(edit).run();
            sales.assert_daily("sales join customers c on c.id = customer");
        }
    }
}
