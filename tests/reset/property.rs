//! However rows, parents, runs and resets of any scope are interleaved, the metrics are those of one read of it all.

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{Fixture, PIPELINE};

#[test]
fn incremental_equals_reset() {
    for seed in 0..2 {
        let mut random = StdRng::seed_from_u64(seed);
        let window = if seed % 2 == 0 { "cursor = \"id\"" } else { "cursor = \"id\"\nwindow = 30" };
        let it = Fixture::loaded(&PIPELINE.replace("cursor = \"id\"", window));
        for _ in 0..12 {
            it.db.execute(&format!(
                "SELECT setseed({});
                 INSERT INTO events (tenant, at, customer, path, bytes)
                 SELECT (ARRAY['a', 'b', 'c', 'd'])[random() * 4 + 1], today() - random() * interval '9 days', random() * 12,
                        (ARRAY['/a', '/b'])[random() * 2 + 1], random() * 9
                 FROM generate_series(1, {});
                 INSERT INTO customers VALUES ({}, NULL, 'late') ON CONFLICT DO NOTHING",
                random.random::<f64>(),
                random.random_range(0..150),
                random.random_range(0..13),
            ));
            let (from, to) = (it.day(random.random_range(4..9)), it.day(random.random_range(0..4)));
            let tenant = ["a", "b", "c", "d"][random.random_range(0..4)];
            let commands: [&[&str]; 7] = [
                &["run"],
                &["run", "--tenant", tenant],
                &["run", "--reset"],
                &["run", "--reset", "--tenant", tenant],
                &["run", "--reset", "--from", &from, "--to", &to],
                &["run", "--reset", "--from", &from, "--tenant", tenant],
                &["verify"],
            ];
            let command = commands[random.random_range(0..commands.len())];
            let fault = format!("sink.after_commit=kill@{}", random.random_range(1..30));
            let outcome = it.run_with_fault(&fault, command).wait();
            assert!(matches!(outcome.status.code(), Some(0 | 137)), "seed {seed}: {outcome}");
        }
        it.run(&["run"]).success();
        it.assert_exact("true");
        let tables = it.run(&["verify", "--json"]).success().json()["tables"].clone();
        assert_eq!(tables.as_array().unwrap().len(), 2, "seed {seed}");
    }
}
