//! Only the first of the rows that agree counts, whatever becomes of it.

use super::{BY_ID, DAILY, Sales};

fn firsts(rows: &str) -> String {
    format!(
        "(select distinct on (coalesce(note, id::text)) * from {rows} where n <> 13 order by coalesce(note, id::text), id) firsts"
    )
}

fn deduplicated() -> Sales {
    let sales = Sales::new(&format!("{BY_ID}\ndedupe = ['note']\nwhere = 'n <> 13'"), DAILY);
    sales.sql("update sales set note = 'r' || id % 100 where id % 7 > 0").run();
    sales
}

#[test]
fn a_duplicate_counts_only_once_the_first_has_gone() {
    let sales = deduplicated();
    sales.assert_daily(&firsts("sales"));
    let edits = [
        "insert into sales (at, shop, n, note) values ('2020-01-01Z', 's0', 500, 'r50'), ('2020-01-12Z', 's0', 700, 'new')",
        "delete from sales where id = 50",
        "update sales set n = 13 where id = 60",
        "insert into sales (id, at, shop, n, note) values (-1, '2020-01-05Z', 's1', 900, 'new')",
    ];
    for edit in edits {
        sales.sql(edit).run();
        sales.assert_daily(&firsts("sales"));
    }
    sales.millrace("check").success().says("create index on public.sales (\"note\")");
}

#[test]
fn the_duplicate_of_a_purged_row_does_not_count_again() {
    let sales = deduplicated();
    sales.purge("at < '2020-01-02Z'").run();
    sales.assert_daily(&firsts("ever"));
    assert_eq!(sales.status()["stale"], false);
    sales.millrace("run --reset --keep-history").success();
    sales.assert_daily(&firsts("ever"));
}
