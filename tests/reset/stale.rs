//! Each cause of staleness appears for the tenants that it touches, and a reset clears it.

use super::{Fixture, PIPELINE};

const FRESH: [&str; 0] = [];

fn for_all(cause: &str) -> [String; 3] {
    ["a", "b", "null"].map(|tenant| format!("{tenant}: {cause} changed"))
}

/// `status` answers from stored state, so a change that was made by SQL shows once a run has looked.
#[track_caller]
fn stale_after_a_run(it: &Fixture) -> Vec<String> {
    it.run(&["run"]).success();
    it.stale()
}

#[test]
fn a_setting_is_stale_until_it_is_changed_back_or_reset() {
    let it = Fixture::loaded(PIPELINE);
    it.ignore("/a");
    it.run(&["apply"]).success();
    assert_eq!(it.stale(), for_all("the settings of `ignore-rules`"));
    it.ignore("/none");
    it.run(&["apply"]).success();
    assert_eq!(it.stale(), FRESH);

    // Once some rows were made the other way, changing back does not do.
    it.ignore("/a");
    it.run(&["run", "--reset", "--from", &it.day(2)]).success();
    it.ignore("/none");
    it.run(&["apply"]).success();
    assert_eq!(it.stale(), for_all("the settings of `ignore-rules`"));
    it.run(&["run", "--reset"]).success();
    assert_eq!(it.stale(), FRESH);
}

#[test]
fn a_lookup_makes_only_its_tenant_stale() {
    let step = r#"with.lookup = { name = "rules", equals = { tenant = "owner" }, matches = { path = "path" } },
                  lookups.rules = { query = "select * from rules", tenant = "owner" }"#;
    let it = Fixture::new(
        &PIPELINE.replace(r#"with.rules = [{ column = "path", equals = "/none" }]"#, &step.replace('\n', "")),
    );
    it.db.execute("CREATE TABLE rules (owner text, path text)");
    it.run(&["run"]).success();
    it.db.execute("INSERT INTO rules VALUES ('b', '/a')");
    assert_eq!(stale_after_a_run(&it), ["b: lookup `rules` changed"]);
    it.run(&["run", "--reset", "--tenant", "b"]).success();
    assert_eq!(it.stale(), FRESH);
    assert_eq!(stale_after_a_run(&it), FRESH);
    it.assert_exact("(tenant = 'b' AND path = '/a') IS NOT TRUE");
}

#[test]
fn a_parent_that_comes_after_the_wait_is_taken_in() {
    let it = Fixture::new(&PIPELINE.replace("[\"plan\"] }", "[\"plan\"], wait = \"1s\", expired = \"drop\" }"));
    it.db.execute("DELETE FROM customers WHERE id = 2");
    it.run(&["run"]).success();
    assert_eq!(it.stale(), FRESH);
    it.db.execute("INSERT INTO customers VALUES (2, 'b', 'paid')");
    assert_eq!(stale_after_a_run(&it), FRESH);
    it.assert_exact("true");
}

#[test]
fn a_watch_notices_changed_and_deleted_rows_but_not_new_ones() {
    let watch =
        "[pipelines.events.watch.plans]\nquery = \"select id, tenant, plan from customers\"\ntenant = \"tenant\"\n";
    let it = Fixture::loaded(&format!("{PIPELINE}{watch}"));
    it.db.execute("INSERT INTO customers VALUES (4, 'b', 'free')");
    it.add_events(12);
    it.run(&["run"]).success();
    assert_eq!(it.stale(), FRESH);

    it.db.execute("UPDATE customers SET plan = 'paid' WHERE id = 1");
    assert_eq!(stale_after_a_run(&it), ["a: a row of watch `plans` changed"]);
    it.add_events(12);
    it.run(&["run"]).success();
    it.db.execute("DELETE FROM customers WHERE id = 4");
    assert_eq!(stale_after_a_run(&it), for_all("a row of watch `plans`")[..2]);

    it.run(&["run", "--reset", "--tenant", "a"]).success();
    assert_eq!(it.stale(), ["b: a row of watch `plans` changed"]);
    it.assert_exact("true");

    // A reset that had read the old parent must begin again.
    it.run_with_fault("rebuild.caught_up=kill@1", &["run", "--reset"]).wait().failure(137);
    it.db.execute("UPDATE customers SET plan = 'gold' WHERE id = 1");
    it.run(&["run", "--reset"]).success();
    assert_eq!(it.stale(), FRESH);
    it.assert_exact("true");

    it.define(&format!("{PIPELINE}{}", watch.replace("plan from", "plann from")));
    it.run(&["check"]).failure(2).says("plann");
}
