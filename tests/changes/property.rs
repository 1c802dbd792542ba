//! Random changes, and runs that are killed, leave every output equal to its source.

use rand::{RngExt, SeedableRng, rngs::StdRng};

use super::{Captured, DAILY, FLAGGED, FULL, HUNDRED, MIRROR, ORDERS};

const FAULTS: [&str; 7] = [
    "source.batch",
    "sink.before_commit",
    "sink.after_commit",
    "changes.read",
    "changes.before_advance",
    "rebuild.before_commit",
    "changes.slot_created",
];

fn change(random: &mut StdRng) -> String {
    let (id, other, n) = (random.random_range(1..150), random.random_range(1..150), random.random_range(0..1000));
    let at = format!("'2027-01-01'::timestamptz + interval '{} hours'", random.random_range(0..400));
    let some = format!("id between {id} and {id} + {}", random.random_range(0..8));
    match random.random_range(0..40) {
        0..12 => format!(
            "insert into orders select id, {at}, 't' || id % 3, {n} from generate_series({id}, {id} + 5) id on conflict do nothing"
        ),
        12..18 => format!("update orders set n = n + {n} where {some}"),
        18..22 => format!("update orders set at = {at}, team = nullif('t{}', 't0') where {some}", n % 3),
        22..27 => format!(
            "update orders set id = {other} where id = {id} and not exists (select from orders where id = {other})"
        ),
        27..32 => format!("update orders set note = repeat(md5('{n}' || id), 300) where {some}"),
        32..37 => format!("delete from orders where {some}"),
        37..39 => format!("savepoint s; delete from orders where id < {id}; rollback to s"),
        _ => format!("truncate orders; {HUNDRED}; delete from orders where id % 7 = {}", n % 7),
    }
}

fn play(seed: u64, setup: &[&str], outputs: &[&str], assert_equal: impl Fn(&Captured)) {
    let captured = Captured::new(setup, &[outputs, &["[tuning]\ncommit_rows = 40"]].concat());
    let (mut random, writer, mut kills) = (StdRng::seed_from_u64(seed), captured.db.session(), 0);
    let write = |random: &mut StdRng| {
        for _ in 0..random.random_range(1..5) {
            let statements: Vec<_> = (0..random.random_range(1..4)).map(|_| change(random)).collect();
            writer.execute(&format!("begin; {}; commit", statements.join("; ")));
        }
    };
    for round in 0..21 {
        write(&mut random);
        // Backwards, so that the first runs die while the slot is made and the table is copied.
        let (point, passing) = (FAULTS[FAULTS.len() - 1 - round % FAULTS.len()], 1 + round / FAULTS.len() % 2);
        let mut run = captured.project.env("MILLRACE_FAULTS", format!("{point}=kill@{passing}")).spawn(&["run"]);
        write(&mut random);
        let outcome = run.wait();
        if outcome.status.code() == Some(137) {
            kills += 1;
        } else {
            outcome.success();
        }
        if round % 3 == 2 {
            captured.project.unset("MILLRACE_FAULTS").millrace(&["run"]).success();
            assert_equal(&captured);
        }
    }
    assert!(kills >= 8, "only {kills} runs were killed");
    captured.millrace("verify").success();
}

#[test]
fn a_mirror_equals_its_source() {
    play(1, &[ORDERS, HUNDRED], &[MIRROR], Captured::assert_mirrored);
}

#[test]
fn a_mirror_that_flags_deleted_rows_equals_its_source() {
    play(2, &[ORDERS, HUNDRED], &[FLAGGED], |captured| {
        captured.assert_flagged();
        assert_eq!(
            captured.db.value("select count(*) from flagged join orders using (id) where gone_at is not null"),
            "0"
        );
    });
}

#[test]
fn an_aggregate_beside_a_mirror_equals_its_source() {
    play(3, &[ORDERS, FULL, HUNDRED], &[DAILY, MIRROR], |captured| {
        captured.assert_summed();
        captured.assert_mirrored();
    });
}
