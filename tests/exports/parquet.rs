//! Numbers and times in Parquet, as DuckDB reads them.

use super::{Fixture, has_duckdb};

const SALES: &str = "source = { table = 'sales', cursor = 'id', tenant = 'shop' }";

fn lake(more: &str) -> String {
    format!("outputs.lake.files = {{ folder = 'lake', partition_by = ['shop']{more} }}")
}

#[test]
fn numerics_are_decimals_and_infinities_are_kept() {
    if !has_duckdb() {
        return;
    }
    let sums = "outputs.sums.files.folder = 'sums'
        outputs.sums.steps = [{ plugin = 'rollup', with = { by = ['shop'], columns = { top = 'max(price)', n = 'sum(n)' } } }]";
    let it = Fixture::new(&[SALES, &lake(""), sums]);
    it.db.execute(
        "create table sales (id serial primary key, shop text default 'a', price numeric(10, 2), share numeric, n bigint,
                             parts numeric(5, 1)[], day date, at timestamptz, days date[])",
    );
    for row in [
        "9.5, 1 / 3.0, 9e18, '{1.5,null}', '-infinity', '-infinity', '{-infinity,2020-01-01}'",
        "100, -7, 9e18, null, 'infinity', 'infinity', '{infinity}'",
    ] {
        it.db.execute(&format!("insert into sales (price, share, n, parts, day, at, days) values ({row})"));
        it.run(&["run"]).success();
    }
    assert_eq!(
        it.duck("select price, share, parts, day, \"at\", days from 'lake/*/*.parquet' order by price"),
        [
            "9.50|0.33333333333333333333|[1.5, NULL]|-infinity|-infinity|[-infinity, 2020-01-01]",
            "100.00|-7.00000000000000000000|NULL|infinity|infinity|[infinity]"
        ]
    );
    assert_eq!(
        it.duck("select max(top)::decimal(10, 2), sum(n)::hugeint from 'sums/*.parquet'"),
        it.db.rows("select max(price), sum(n) from sales")
    );
    it.run(&["verify"]).success();
    it.db.execute("update sales set share = share + 1e-20 where id = 1");
    it.run(&["verify"]).failure(1);
}

#[test]
fn a_number_that_no_decimal_holds_is_never_rounded() {
    if !has_duckdb() {
        return;
    }
    let it = Fixture::new(&[SALES, &lake("")]);
    it.db.execute("create table sales (id serial primary key, shop text default 'a', x numeric)");
    it.db.execute("insert into sales (x) values (1), ('NaN'), ('Infinity'), (1e-21), (1e18), (2)");
    it.run(&["run"]).failure(1).says("column `x`: the value does not fit decimal(38, 20)").says("`files.numeric`");
    it.define("", &["on_error = 'set_aside'", SALES, &lake("")]);
    it.run(&["run"]).success();
    assert_eq!(it.duck("select id from 'lake/*/*.parquet' order by id"), ["1", "6"]);

    it.define("", &[SALES, &lake(", numeric.x = 'text'")]);
    it.run(&["run", "--reset"]).success();
    assert_eq!(it.duck("select x from 'lake/*/*.parquet' order by id"), it.db.rows("select x from sales order by id"));
    for (numeric, message) in [("y = 'text'", "no `numeric` column `y`"), ("x = 'decimal(39, 2)'", "up to 38 digits")] {
        it.define("", &[SALES, &lake(&format!(", numeric.{numeric}"))]);
        it.run(&["check"]).failure(2).says(message);
    }
}

#[test]
fn a_folder_keeps_one_type_for_a_column_until_all_of_it_is_reset() {
    if !has_duckdb() {
        return;
    }
    let it = Fixture::new(&[SALES, &lake(", numeric.price = 'text'")]);
    it.db.execute("create table sales (id serial primary key, shop text, price numeric(10, 2))");
    let sell = |rows: &str| it.db.execute(&format!("insert into sales (shop, price) values {rows}"));
    let types = || it.duck("select distinct type from parquet_schema('lake/*/*.parquet') where name = 'price'");
    sell("('a', 9.5), ('b', 1)");
    it.run(&["run"]).success();

    it.define("", &[SALES, &lake("")]);
    sell("('a', 100)");
    it.run(&["run"]).success().says("has `price` as text, so new files do too; `--reset` writes it as decimal(38, 2)");
    it.run(&["run", "--reset", "--tenant", "b"]).success();
    it.run(&["verify"]).success();
    it.define("", &[SALES, &lake("").replace("outputs.lake", "outputs.renamed")]);
    it.run(&["run", "--adopt"]).success();
    sell("('b', 2)");
    it.run(&["run"]).success();
    assert_eq!(types(), ["BYTE_ARRAY"]);

    it.run(&["run", "--reset"]).success().never_says("as text");
    assert_eq!(types(), ["FIXED_LEN_BYTE_ARRAY"]);
    assert_eq!(it.duck("select max(price), sum(price) from 'lake/*/*.parquet'"), ["100.00|112.50"]);

    // Readers would round this to the scale of the first file.
    it.db.execute("alter table sales alter price type numeric(10, 4)");
    sell("('a', 0.0001)");
    it.run(&["run"]).failure(1).says("does not fit decimal(38, 2)");
    it.run(&["run", "--reset"]).success();
    assert_eq!(it.duck("select sum(price) from 'lake/*/*.parquet'"), ["112.5001"]);
}
