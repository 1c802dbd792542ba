//! Resets that only the engine's callers can ask for: with a candidate, and of whatever is stale.

use millrace_engine::{Call, Candidates, Purpose, RebuildRequest, STANDARD_PLUGINS, Scope};

use super::{Fixture, PIPELINE};
use crate::support::block_on;

#[test]
fn a_candidate_with_another_state_format_needs_a_whole_reset() {
    let it = Fixture::loaded(PIPELINE);
    let (engine, mut wasm) = (it.engine(), STANDARD_PLUGINS[1].1.to_vec());
    let format = wasm.windows(8).position(|bytes| bytes == b"rollup-1").unwrap();
    wasm[format + 7] = b'2';
    let version = block_on(engine.upload("rollup", wasm.into(), "test")).unwrap();
    let candidates =
        Candidates::from([("rollup".to_owned(), block_on(engine.plugin_version("rollup", version)).unwrap())]);
    let reset = |scope| {
        let (pipelines, candidates) = (vec!["events".to_owned()], candidates.clone());
        let request = RebuildRequest { purpose: Purpose::Reset, pipelines, scope, candidates, ..Default::default() };
        block_on(engine.rebuild(&request, &Call::default())).result.map_err(|error| error.to_string())
    };
    let active = || it.db.value("SELECT activated FROM millrace.plugins");

    let from = Some(format!("{}T00:00:00Z", it.day(2)).parse().unwrap());
    for scope in [Scope { tenant: Some(Some("a".to_owned())), ..Scope::default() }, Scope { from, ..Scope::default() }]
    {
        let refusal = reset(scope).unwrap_err();
        assert!(refusal.contains("cannot read the state"), "{refusal}");
    }
    assert_eq!(active(), "{}");
    reset(Scope::default()).unwrap();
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
    assert_eq!(rebuild(), ["rebuild everything: error", "rebuild tenant `a`: error", "rebuild tenant `b`: complete"]);
    assert_eq!(rebuild(), [""; 0]);
    assert_eq!(
        it.db.rows("SELECT plan, sum(n) FROM metrics.daily GROUP BY 1 ORDER BY 1"),
        ["gold|80", "lead|80", "NULL|80"]
    );
}
