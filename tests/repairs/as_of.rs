//! Each row gets the price that was in force at its time.

use super::{BY_ID, Sales};

const JOINS: &str = "joins = [
    { table = 'customers', on.customer = 'id', columns = ['plan'] },
    { table = 'prices', on.plan = 'plan', as_of.at = 'valid_from', columns = ['price'] }]";
const BILLED: &str = "[pipelines.sales.outputs.billed]\ntable = 'billed'
    steps = [{ plugin = 'rollup', with.by = ['day(at) as day'], with.columns = { due = 'sum(price)' } }]";

fn priced(source: &str, time_type: &str) -> Sales {
    let sales = Sales::new(&format!("{source}\n{JOINS}"), BILLED);
    sales.sql(&format!(
        "create table prices (plan text, valid_from {time_type}, price numeric);
         insert into prices values ('paid', '-infinity', 1.5), ('paid', '2020-01-05', 2), ('free', '2020-01-03', 0.01), ('free', null, 9)"
    ));
    sales.run();
    sales
}

#[track_caller]
fn assert_billed(sales: &Sales, prices: &str) {
    let expected = format!(
        "select date_trunc('day', at, 'UTC'), sum(price) from sales join customers c on c.id = customer, lateral (
             select price from {prices} p where p.plan = c.plan and valid_from <= at order by valid_from desc limit 1) p group by 1"
    );
    sales.assert_same("select day, due from billed", &expected);
}

#[test]
fn a_backdated_price_repairs_the_rows_that_it_covers() {
    for (source, time_type) in
        [(BY_ID, "timestamptz"), (BY_ID, "date"), ("table = 'sales'\nmode = 'full'", "timestamptz")]
    {
        let sales = priced(source, time_type);
        assert_billed(&sales, "prices");
        let edits = [
            "insert into prices values ('paid', '2020-01-09', 7)",
            "insert into prices values ('free', '2020-01-02', 0.5)",
            "update prices set price = 3 where price = 2",
            "delete from prices where price = 7",
            "update prices set valid_from = '2020-01-04' where price = 1.5",
            "update customers set plan = 'free' where id = 2",
        ];
        for edit in edits {
            sales.sql(edit).run();
            assert_billed(&sales, "prices");
        }
    }
}

#[test]
fn rows_before_the_first_price_wait_unread_and_a_purged_price_goes_on_holding() {
    let sales = priced(BY_ID, "timestamptz");
    assert_eq!(sales.status()["outputs"][0]["checkpoints"][0]["waiting"], 16);
    assert_eq!(sales.run()["rows_read"], 0);

    sales
        .sql("create table ever as table prices; delete from prices where price = 1.5")
        .millrace("run --reset")
        .success();
    assert_billed(&sales, "ever");
    sales.sql("insert into prices values ('paid', '2020-01-05', 4)").millrace("run").failure(1).says("the same time");
}

#[test]
fn an_edited_price_is_no_purge_and_brings_back_no_purged_one() {
    let sales = priced(BY_ID, "timestamptz");
    sales.sql("insert into prices values ('free', '2020-01-01', 1); create table ever as table prices").run();
    for start in ["2020-01-02 12:00Z", "2019-12-01Z"] {
        sales.sql(&format!("update prices set valid_from = '{start}' where price = 1")).run();
        assert_billed(&sales, "prices");
        sales.millrace("status").success().never_says("sealed");
    }
    sales.sql("delete from prices where price = 1.5").run();
    let backdate = "set valid_from = '2020-01-04' where price = 2";
    sales.sql(&format!("update prices {backdate}; update ever {backdate}")).run();
    assert_billed(&sales, "ever");
    sales.sql("delete from prices where plan = 'free'").run();
    sales.millrace("status").success().says("1 parent(s) have gone");
}
