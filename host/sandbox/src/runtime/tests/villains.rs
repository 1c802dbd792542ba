//! Each way to misbehave ends in its own error.

use std::{io::ErrorKind, net::TcpListener, thread, time::Duration};

use millrace_model::{Size, Span};

use super::*;
use crate::Limit;

const BRIEF: Span = Span(Duration::from_millis(300));
const AGES: Span = Span::seconds(3600);

/// How a villain fails. The same plugin works afterwards.
fn failure(act: &str, change: impl FnOnce(&mut Opening)) -> PluginError {
    let mut changed = opening(act);
    change(&mut changed);
    let error = play(changed).expect_err(act);
    assert_eq!(column(&play(opening("behave")).unwrap(), "id"), [1, 3]);
    error
}

#[test]
fn endless_loops_meet_the_deadline() {
    let loops = [
        ("loop-open", "open"),
        ("loop-push", "push"),
        ("loop-next", "next"),
        ("loop-flush", "flush"),
        ("loop-merge", "merge"),
        ("loop-realloc", "push"),
        ("loop-post-return", "next"),
        ("loop-naps", "push"),
        ("flood-forever", "push"),
    ];
    for (act, call) in loops {
        assert_eq!(failure(act, |it| it.limits.time = BRIEF), Limit::Time { call, limit: BRIEF }.into(), "{act}");
    }
}

#[test]
fn an_endless_start_function_meets_the_deadline() {
    let mut wasm = VILLAIN.to_vec();
    let at = wasm.windows(13).position(|bytes| bytes == b"at-start:calm").unwrap();
    wasm[at..at + 13].copy_from_slice(b"at-start:loop");
    let mut opening = opening("behave");
    opening.limits.time = BRIEF;
    let error = Sandbox::new(options()).compile(&wasm).unwrap().open(opening).unwrap_err();
    assert_eq!(error, Limit::Time { call: "start", limit: BRIEF }.into());
}

#[test]
fn a_long_sleep_fails_without_being_slept_and_a_nap_does_not_fail() {
    assert_eq!(failure("sleep", |it| it.limits.time = AGES), Limit::Time { call: "push", limit: AGES }.into());
    assert_eq!(column(&play(opening("nap")).unwrap(), "id"), [1, 3]);
}

#[test]
fn an_abort_stops_a_running_guest() {
    let mut opening = opening("flood-forever");
    opening.limits.time = AGES;
    let (abort, log) = (opening.abort.clone(), opening.log.clone());
    let mut step = villain().open(opening).unwrap();
    let running = thread::spawn(move || step.push(&numbers("id", [1])));
    while log.take().is_empty() {
        thread::yield_now();
    }
    abort.cancel();
    assert_eq!(running.join().unwrap(), Err(PluginError::Aborted));
}

#[test]
fn greed_meets_a_limit() {
    let total = Size::mib(4);
    let limits = [
        ("grow", Limit::Memory(Size::mib(256))),
        ("handles", Limit::Count { what: "open handles", most: 10_000 }),
        ("rows-oversized", Limit::Output(Size::mib(64))),
        ("text-bomb", Limit::Output(Size::mib(64))),
        ("endless-rows", Limit::TotalOutput(total)),
        ("endless-tiny", Limit::TotalOutput(total)),
    ];
    for (act, limit) in limits {
        assert_eq!(failure(act, |it| it.limits.total_output = total), limit.into(), "{act}");
    }
}

#[test]
fn recursion_meets_the_stack_limit_even_on_a_thread_with_less() {
    let small = thread::Builder::new().stack_size(512 << 10);
    villain();
    let error = small.spawn(|| failure("recurse", |_| {})).unwrap().join().unwrap();
    assert_eq!(error, Limit::Stack(Size::mib(2)).into());
}

#[test]
fn a_filter_that_keeps_a_mebibyte_a_batch_meets_the_memory_limit() {
    let mut step = villain().open(opening("hoard")).unwrap();
    let error = (0..2000).find_map(|_| feed(&mut step, &numbers("id", [1])).err()).unwrap();
    assert!(error.to_string().contains("memory limit of 256 MiB; raise `limits.memory`"), "{error}");
    assert!(step.usage().peak_memory <= 256 << 20);
    assert_eq!(step.push(&numbers("id", [1])), Err(error), "the guest is not called again");
}

#[test]
fn malformed_output_is_named() {
    let faults = [
        ("mask-long", "a mask of 4 for 3 rows"),
        ("mask-values", "a mask holds 2"),
        ("mask-none", "no mask"),
        ("mask-again", "more than one mask"),
        ("mask-wild", "out of bounds"),
        ("wild-realloc", "`push` broke the component ABI"),
        ("wrong-case", "`rows`, which no filter may"),
        ("rows-unequal", "column `more` (int64): it has 2 rows in a batch of 3"),
        ("rows-huge", "4294967295 values take 34359738360 bytes, but it has 24"),
        ("rows-more", "4 rows for a batch of 3"),
        ("rows-fewer", "2 rows for a batch of 3"),
        ("text-offsets", "offset 4294967280 is out of range"),
        ("text-utf8", "not valid UTF-8"),
        ("text-keys", "key 1 is beyond its 1 values"),
        ("origins-fall", "the origins fall"),
        ("origins-beyond", "origin 3 is beyond a batch of 3 rows"),
        ("endless-empty", "keeps yielding empty batches"),
        ("sum-short-merge", "`merge` returned 0 rows for 1"),
        ("blame-nobody", "blames row 3 of a batch of 3"),
    ];
    for (act, fault) in faults {
        let error = failure(act, |_| {});
        assert!(matches!(&error, PluginError::Malformed(what) if what.contains(fault)), "{act}: {error:?}");
    }
}

#[test]
fn reported_failures_keep_their_kind() {
    assert_eq!(failure("refuse", |_| {}), PluginError::Settings("these settings will not do".into()));
    assert_eq!(failure("blame", |_| {}), PluginError::Row { row: 2, message: "unlucky number".into() });
    let shouted = failure("shout", |_| {}).to_string();
    assert!(shouted.len() < 9000 && shouted.ends_with("\\u{7}…") && !shouted.contains('\u{7}'));
    assert!(failure("exit", |_| {}).to_string().contains("exit status"));
}

#[test]
fn a_panic_has_its_message_and_stack_even_after_a_flood() {
    for act in ["panic", "flood-panic"] {
        let PluginError::Failed { message, stack } = failure(act, |_| {}) else { panic!("{act} did not fail") };
        assert!(message.ends_with("panicked: \\u{1b}[2Jno such luck"), "{message}");
        assert!(stack.ends_with(&["give_up".into(), "step_push".into()]), "{stack:?}");
    }
}

#[test]
fn the_log_is_bounded_over_all_instances() {
    let opening = opening("flood");
    play(opening.clone()).unwrap();
    let mut lines = opening.log.take();
    assert!(lines.pop().unwrap().contains("printed more than `limits.log`, 64 KiB"));
    assert!(lines.iter().all(|line| line.starts_with("all work") && line.ends_with("again")));
    assert!((60 << 10..=64 << 10).contains(&lines.concat().len()));
    play(opening.clone()).unwrap();
    assert_eq!(opening.log.take(), [""; 0]);
}

#[test]
fn files_sockets_and_the_environment_are_out_of_reach() {
    let folder = tempfile::tempdir().unwrap();
    let (secret, planted) = (folder.path().join("secret"), folder.path().join("planted"));
    std::fs::write(&secret, "swordfish").unwrap();
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    assert!(std::env::var_os("PATH").is_some());

    let attempts = [
        ("read-file", secret.display().to_string()),
        ("write-file", planted.display().to_string()),
        ("environment", "PATH".to_owned()),
        ("connect", listener.local_addr().unwrap().port().to_string()),
        ("resolve", String::new()),
    ];
    for (act, target) in attempts {
        let error = failure(act, |it| drop(it.settings.insert("target".into(), target.into())));
        assert_eq!(error.to_string(), "the plugin failed: it is out of reach", "{act}");
    }
    assert!(!planted.exists());
    assert_eq!(listener.accept().unwrap_err().kind(), ErrorKind::WouldBlock);
}

#[test]
fn the_clock_and_the_random_numbers_are_the_same_in_every_instance() {
    let observe = || column(&play(opening("observe")).unwrap(), "made");
    let seen = observe();
    assert_eq!(seen[0], 946_684_800);
    assert_ne!(seen[1], 0);
    assert_eq!(observe(), seen);
}
