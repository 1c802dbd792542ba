//! Resets that only the engine's callers can ask for: with a candidate, and of whatever is stale.

use millrace_engine::{Call, Candidates, Purpose, RebuildRequest, Region, STANDARD_PLUGINS, Times};

use super::{Fixture, PIPELINE, TOTALS};
use crate::support::{block_on, plugins};

#[test]
fn a_candidate_with_another_state_format_needs_a_whole_reset() {
    let it = Fixture::loaded(PIPELINE);
    let (engine, mut wasm) = (it.engine(), STANDARD_PLUGINS[1].1.to_vec());
    let format = wasm.windows(8).position(|bytes| bytes == b"rollup-1").unwrap();
    wasm[format + 7] = b'2';
    let version = block_on(engine.definitions().upload("rollup", wasm.into(), "test")).unwrap();
    let candidates = Candidates::from([(
        "rollup".to_owned(),
        block_on(engine.definitions().plugin_version("rollup", version)).unwrap(),
    )]);
    let reset = |region| {
        let (pipelines, candidates) = (vec!["events".to_owned()], candidates.clone());
        let request = RebuildRequest { purpose: Purpose::Reset, pipelines, region, candidates, ..Default::default() };
        block_on(engine.rebuild(&request, &Call::default())).result.map_err(|error| error.to_string())
    };
    let active = || it.db.value("SELECT activated FROM millrace.plugins");

    let from = Some(format!("{}T00:00:00Z", it.day(2)).parse().unwrap());
    for region in
        [Region::of_tenant(Some(Some("a".to_owned()))), Region { tenant: None, times: Times::between(from, None) }]
    {
        let refusal = reset(region).unwrap_err();
        assert!(refusal.contains("cannot read the state"), "{refusal}");
    }
    assert_eq!(active(), "{}");
    reset(Region::default()).unwrap();
    assert_eq!(active(), "{1}");
    it.add_events(24);
    it.run(&["run"]).success();
    it.assert_exact("true");
    assert_eq!(it.stale(), [""; 0]);
}

#[test]
fn stale_tenants_are_rebuilt_and_a_refusal_is_not_repeated() {
    let watch = "rebuild_stale = true\nwatch.plans = { query = \"table customers\", tenant = \"tenant\" }\nsteps =";
    let it = Fixture::loaded(&PIPELINE.replacen("steps =", watch, 1));
    let engine = it.engine();
    let pipeline = block_on(engine.select(&[], &[])).unwrap().remove(0);
    let rebuild = || {
        let runs = block_on(engine.rebuild_stale(&pipeline, &Call::default())).runs;
        runs.iter().map(|run| format!("{}: {}", run.call.split(',').next().unwrap(), run.state)).collect::<Vec<_>>()
    };
    assert_eq!(rebuild(), [""; 0]);
    it.db.execute("UPDATE customers SET plan = 'gold' WHERE id = 1");
    assert_eq!(rebuild(), ["rebuild tenant `a`: complete"]);
    it.assert_exact("true");

    it.db.execute(
        "UPDATE customers SET plan = 'lead' WHERE id < 3; DELETE FROM events WHERE tenant = 'a' AND at < today() - interval '5 days'",
    );
    assert_eq!(rebuild(), ["rebuild everything: complete"]);
    assert_eq!(rebuild(), [""; 0]);
    let golden = "SELECT max(day) < today() - interval '5 days' FROM metrics.daily WHERE plan = 'gold'";
    assert_eq!(it.db.value(golden), "t", "the sealed days stay as they were");
    assert_eq!(it.db.value("SELECT sum(n) FROM metrics.daily"), "240");

    it.define(&format!("{}{TOTALS}", PIPELINE.replacen("steps =", watch, 1)));
    it.run(&["run", "--reset", "--allow-loss"]).success();
    let pipeline = block_on(engine.select(&[], &[])).unwrap().remove(0);
    let rebuild = || {
        let runs = block_on(engine.rebuild_stale(&pipeline, &Call::default())).runs;
        runs.iter().map(|run| format!("{}: {}", run.call.split(',').next().unwrap(), run.state)).collect::<Vec<_>>()
    };
    it.db.execute(
        "UPDATE customers SET plan = 'tin' WHERE id < 3; DELETE FROM events WHERE tenant = 'a' AND at < today() - interval '3 days'",
    );
    assert_eq!(rebuild(), ["rebuild everything: error", "rebuild tenant `a`: error", "rebuild tenant `b`: complete"]);
    assert_eq!(rebuild(), [""; 0]);
}

#[test]
fn an_automatic_reset_removes_no_row_whose_parent_has_gone() {
    let watch = "rebuild_stale = true\nwatch.plans = { query = \"table customers\", tenant = \"tenant\" }\nsteps =";
    for missing in ["", r#", missing = "drop""#, r#", missing = "null""#, r#", wait = "1s", expired = "drop""#] {
        let pipeline = PIPELINE.replacen("steps =", watch, 1).replace(r#"["plan"]"#, &format!(r#"["plan"]{missing}"#));
        let it = Fixture::new(&pipeline);
        it.db.execute("UPDATE events SET customer = 99 WHERE id IN (1, 4)");
        it.run(&["run"]).success();
        let engine = it.engine();
        let pipeline = block_on(engine.select(&[], &[])).unwrap().remove(0);
        let rebuild =
            || block_on(engine.rebuild_stale(&pipeline, &Call::default())).result.map_err(|it| it.to_string());
        let golden = || it.db.value("SELECT sum(n) FROM metrics.daily WHERE plan = 'gold'");

        // A parent that was never there is no obstacle.
        it.db.execute("UPDATE customers SET plan = 'gold' WHERE id = 1");
        rebuild().unwrap();
        assert_eq!(golden(), "78", "{missing}");

        it.db.execute("DELETE FROM customers WHERE id = 1; INSERT INTO events VALUES (DEFAULT, 'a', today(), 1)");
        it.run(&["run"]).success();
        rebuild().unwrap();
        assert_eq!(golden(), "78", "{missing}");
    }
}

#[test]
fn an_automatic_reset_keeps_what_another_program_counted_without_a_parent() {
    let it = Fixture::new(
        r#"[pipelines.events]
           rebuild_stale = true
           watch.plans.query = "table customers"
           source = { table = "events", cursor = "id", joins = [{ table = "customers", on = { customer = "id" }, columns = ["plan"] }] }
           outputs.most = { table = "most", adopt = true, columns = ["customer", "bytes"], key = ["customer"], merge.bytes = "max" }"#,
    );
    it.db.execute("CREATE TABLE most AS SELECT customer, max(bytes) AS bytes FROM events GROUP BY 1; DELETE FROM customers WHERE id = 3");
    it.run(&["run"]).success();
    it.db.execute("UPDATE customers SET plan = 'gold' WHERE id = 1");
    let engine = it.engine();
    let pipeline = block_on(engine.select(&[], &[])).unwrap().remove(0);
    let refusal = block_on(engine.rebuild_stale(&pipeline, &Call::default())).result.unwrap_err().to_string();
    assert!(refusal.contains("would lose history"), "{refusal}");
    assert_eq!(it.db.value("SELECT count(*) FROM most"), "3");
}

#[test]
fn a_filter_is_not_activated_over_an_aggregator() {
    let it = Fixture::new(PIPELINE);
    it.run(&["apply"]).success();
    let engine = it.engine();
    let version =
        block_on(engine.definitions().upload("rollup", plugins::filter("id", "gt_s", 0).into(), "test")).unwrap();
    let activate = || block_on(engine.definitions().activate("rollup", version)).unwrap_err().to_string();
    assert!(activate().contains("is an aggregator, but this version is not"));
    it.run(&["run"]).success();
    assert!(activate().contains("now gives rows with no key"));
    it.assert_exact("true");
}
