//! `millrace schedule`.

use std::process::Command;

use crate::support::{Child, Outcome};

fn schedule(arguments: &[&str]) -> Outcome {
    let mut command = Command::new(env!("CARGO_BIN_EXE_millrace"));
    command.arg("schedule").args(arguments);
    Child::spawn(command).wait()
}

#[test]
fn times_are_printed_one_a_line_in_the_zone() {
    let berlin =
        schedule(&["0 30 2 * * ?", "--zone", "Europe/Berlin", "--after", "2027-03-27T00:00:00Z", "--count", "3"]);
    assert_eq!(
        berlin.success().stdout,
        "2027-03-27T02:30:00+01:00\n2027-03-28T03:00:00+02:00\n2027-03-29T02:30:00+02:00\n"
    );
    assert_eq!(schedule(&["*/5 * * * *"]).success().stdout.lines().count(), 5);
}

#[test]
fn an_expression_that_ends_prints_fewer_times() {
    let once = schedule(&["0 0 0 1 1 ? 2099", "--after", "2027-01-01T09:00:00+01:00"]).success();
    assert_eq!(once.says("does not fire after 2099").stdout, "2099-01-01T00:00:00Z\n");
    assert_eq!(schedule(&["0 0 0 1 1 ? 2020"]).success().stdout, "");
}

#[test]
fn mistakes_are_bad_usage() {
    schedule(&["0 0 25 * * ?"]).failure(2).says("`25` in the hour field: expected 0 to 23");
    schedule(&["@daily", "--zone", "Berlin"]).failure(2).says("`Berlin` is not a time zone");
    schedule(&["@daily", "--after", "tomorrow"]).failure(2).says("such as 2027-01-31");
    let local = schedule(&["@hourly", "--zone", "Asia/Tokyo", "--after", "2027-01-01", "--count", "1"]).success();
    assert_eq!(local.stdout, "2027-01-01T01:00:00+09:00\n");
}
