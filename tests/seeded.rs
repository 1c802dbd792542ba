//! Draws a project and a history from a seed, plays them, and compares every output with plain SQL.
//!
//! `MILLRACE_SEEDS=0..2000 cargo test --test e2e seeded -- --nocapture` plays a range, and `MILLRACE_SEEDS=17` one seed.
//!
//! | To add | Change |
//! |---|---|
//! | a setting | `Design` and its text in `design.rs`; if it changes which rows count, `counted` in `expected.rs` |
//! | a kind of output | `Output` and its text in `design.rs`, and its `Comparison` in `expected.rs` |
//! | something that happens | `Draw::event` in `history.rs` |
//! | something that may be stale | `may_be_stale` in `play.rs` |

mod design;
mod expected;
mod history;
mod migration;
mod play;

use std::{env, panic};

use rand::{SeedableRng, rngs::StdRng};

use self::{design::Design, play::Player};
use crate::support::{Citus, Server, wait_for};

/// One for each feed, between them each kind of output, and some that have found faults.
const USUAL_SEEDS: [u64; 16] = [6, 9, 10, 16, 19, 25, 43, 49, 63, 73, 446, 482, 504, 665, 923, 975];

#[test]
fn every_output_equals_plain_sql_after_any_history() {
    // Of its own, since creating a slot waits for all of a server's writers.
    let server = Server::start(&[("autovacuum", "off")]);
    play_seeds(&server, None);
}

#[test]
fn and_so_it_does_on_citus() {
    if let Some(citus) = Citus::start() {
        play_seeds(citus.coordinator(), Some(&citus));
    }
}

fn play_seeds(server: &Server, citus: Option<&Citus>) {
    let mut failed = Vec::new();
    for seed in seeds() {
        let mut random = StdRng::seed_from_u64(seed);
        let design = Design::draw(seed, citus.is_some(), &mut random);
        let steps = history::draw(&design, &mut random);
        println!("seed {seed}: {:?} into {:?}", design.feed, design.outputs);
        let db = citus.map_or_else(|| server.db(), Citus::db);
        let shard = design.has_shards.then(|| server.db());
        if panic::catch_unwind(|| Player::new(seed, &db, shard.as_ref(), design).play(&steps)).is_err() {
            failed.push(seed);
        }
        let on_workers = citus.into_iter().flat_map(Citus::workers).map(|worker| (worker, &db));
        for (server, db) in shard.iter().chain([&db]).map(|db| (server, db)).chain(on_workers) {
            // It fails while the session of a killed run still has a slot.
            let drop_database = format!("drop database {} with (force)", db.name());
            wait_for(&drop_database, || server.admin().try_rows(&drop_database).is_ok());
        }
    }
    assert!(failed.is_empty(), "these seeds failed, and MILLRACE_SEEDS plays them again: {failed:?}");
}

/// Those of `MILLRACE_SEEDS`, which has numbers and ranges with commas between.
fn seeds() -> Vec<u64> {
    let Ok(list) = env::var("MILLRACE_SEEDS") else { return USUAL_SEEDS.to_vec() };
    let number = |text: &str| text.trim().parse::<u64>().expect("MILLRACE_SEEDS is like `17` or `3,100..200`");
    let range = |part: &str| match part.split_once("..") {
        Some((first, end)) => number(first)..number(end),
        None => number(part)..number(part) + 1,
    };
    let seeds: Vec<_> = list.split(',').flat_map(range).collect();
    assert!(!seeds.is_empty(), "MILLRACE_SEEDS names no seed");
    seeds
}
