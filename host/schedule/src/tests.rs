use chrono::{DateTime, Datelike, NaiveDate, TimeDelta, Timelike, Utc};
use millrace_model::{Zone, definition::Schedule};

use crate::{Cron, CronError, Timetable};

fn time(text: &str) -> DateTime<Utc> {
    text.parse().unwrap()
}

fn times(expression: &str, zone: &str, after: DateTime<Utc>) -> impl Iterator<Item = DateTime<Utc>> + use<> {
    let (cron, zone) = (Cron::parse(expression).unwrap(), zone.parse().unwrap());
    std::iter::successors(Some(after), move |&after| cron.next_after(after, zone)).skip(1)
}

/// Compares as many fire times as `expected` has, written in `format` in the zone.
#[track_caller]
fn check(expression: &str, zone: &str, after: &str, format: &str, expected: &str) {
    let Zone(tz) = zone.parse().unwrap();
    let shown = times(expression, zone, time(after)).map(|time| time.with_timezone(&tz).format(format).to_string());
    assert_eq!(shown.take(expected.split(' ').count()).collect::<Vec<_>>().join(" "), expected, "{expression}");
}

#[track_caller]
fn check_days(expression: &str, expected: &str) {
    check(expression, "UTC", "2027-01-01T00:00:00Z", "%m-%d", expected);
}

/// The times in the file were computed by Quartz 2.3.
#[test]
fn fire_times_are_those_of_quartz() {
    for line in include_str!("quartz-cases.tsv").lines().skip(1) {
        let [expression, after, expected] = line.split('\t').collect::<Vec<_>>()[..] else { panic!("{line}") };
        if expected == "invalid" {
            assert!(Cron::parse(expression).is_err(), "{expression}");
        } else {
            let expected: Vec<_> = expected.split(' ').filter(|&text| text != "never").map(time).collect();
            assert_eq!(times(expression, "UTC", time(after)).take(5).collect::<Vec<_>>(), expected, "{expression}");
        }
    }
}

#[test]
fn ranges_wrap_and_keep_their_step() {
    check("0 0 21-4/2 * * ?", "UTC", "2027-01-01T12:00:00Z", "%H", "21 23 01 03 21");
    check("58-1 0 0 * * ?", "UTC", "2027-01-01T12:00:00Z", "%S", "00 01 58 59 00");
    check_days("0 0 9 ? * FRI-MON", "01-01 01-02 01-03 01-04 01-08");
    check_days("0 0 9 30-2 * ?", "01-01 01-02 01-30 01-31 02-01 02-02 03-01");
    check_days("0 0 9 1 nov-feb ?", "01-01 02-01 11-01 12-01 01-01");
    check("0 0 0 1 1 ? 2028/3", "UTC", "2027-01-01T00:00:00Z", "%Y", "2028 2031 2034");
}

#[test]
fn days_count_back_from_the_end_of_any_month() {
    for offset in 0..=30 {
        let days = NaiveDate::from_ymd_opt(2027, 1, 1).unwrap().iter_days().take(500);
        let expected: Vec<_> = days.filter(|day| day.day() + offset == u32::from(day.num_days_in_month())).collect();
        let fired = times(&format!("0 0 9 L-{offset} * ?"), "UTC", time("2027-01-01T00:00:00Z"));
        assert_eq!(fired.map(|time| time.date_naive()).take(expected.len()).collect::<Vec<_>>(), expected);
    }
    check_days("0 0 9 1,L-1,L * ?", "01-01 01-30 01-31 02-01 02-27 02-28");
}

#[test]
fn the_nearest_weekday_stays_in_its_month() {
    check_days("0 0 9 1W 5,8 ?", "05-03 08-02");
    check_days("0 0 9 31W * ?", "01-29 03-31 05-31 07-30");
    check_days("0 0 9 L-3W * ?", "01-28 02-25 03-29 04-27");
}

#[test]
fn five_fields_are_unix_cron() {
    for sunday in ["0", "7", "sun", "Sunday"] {
        check_days(&format!("0 9 * * {sunday}"), "01-03 01-10");
    }
    check_days("0 9 * * 5-7", "01-01 01-02 01-03 01-08");
    check_days("0 9 * * 0-7", "01-01 01-02 01-03 01-04");
    check_days("0 9 * * 5L,1#2", "01-11 01-29 02-08");
    check_days("0 9 13 * 1", "01-04 01-11 01-13 01-18");
    check_days("0 9 L-1 * 1", "01-04 01-11 01-18 01-25 01-30");
    check_days("0 9 */2 * 1", "01-11 01-25 02-01");
    check_days(" @Weekly\n", "01-03 01-10");
    check("*/20\t*  * * *", "UTC", "2027-01-01T00:19:59.999Z", "%T%.f", "00:20:00 00:40:00 01:00:00");
}

#[test]
fn a_star_may_stand_for_the_question_mark() {
    check_days("0 0 9 * * *", "01-01 01-02");
    check_days("0 0 9 5 * *", "01-05 02-05");
    check_days("0 0 9 * * MON#2", "01-11 02-08");
}

#[test]
fn a_daily_time_fires_once_on_the_days_that_clocks_change() {
    let check = |expression, zone, after, expected| check(expression, zone, after, "%dT%R%z", expected);
    check("0 30 2 * * ?", "Europe/Berlin", "2027-03-27T00:00:00Z", "27T02:30+0100 28T03:00+0200 29T02:30+0200");
    check("0 30 2 * * ?", "Europe/Berlin", "2027-10-30T00:00:00Z", "30T02:30+0200 31T02:30+0200 01T02:30+0100");
    check("0 30 2 * * ?", "Europe/Berlin", "2027-10-31T01:10:00Z", "01T02:30+0100");
    check("0 0,30 2,3 * * ?", "Europe/Berlin", "2027-03-28T00:00:00Z", "28T03:00+0200 28T03:30+0200 29T02:00+0200");
    check("@daily", "America/Santiago", "2027-09-04T12:00:00Z", "05T01:00-0300 06T00:00-0300");
    check("0 12 * * *", "Pacific/Apia", "2011-12-29T23:00:00Z", "31T00:00+1400 31T12:00+1400");
}

#[test]
fn intervals_keep_their_length_when_clocks_change() {
    let changes = [
        ("Europe/Berlin", "2027-03-27T20:00:00Z"),
        ("Europe/Berlin", "2027-10-30T20:00:00Z"),
        ("Australia/Lord_Howe", "2027-04-03T10:00:00Z"),
        ("Australia/Lord_Howe", "2027-10-02T10:00:00Z"),
    ];
    for (zone, start) in changes {
        for (expression, minutes) in [("0 0/15 * * * ?", 15), ("10,40 * * * *", 30)] {
            let (cron, zone) = (Cron::parse(expression).unwrap(), zone.parse().unwrap());
            for after in (0..120).map(|step| time(start) + TimeDelta::minutes(5 * step)) {
                let next = cron.next_after(after, zone).unwrap();
                assert!(next > after && next - after <= TimeDelta::minutes(minutes), "{after} to {next} in {zone}");
                assert_eq!(i64::from(next.minute()) % minutes, if minutes == 15 { 0 } else { 10 });
            }
        }
    }
    let check = |expression, after, expected| check(expression, "Europe/Berlin", after, "%R%z", expected);
    check("0 30 * * * ?", "2027-03-28T00:00:00Z", "01:30+0100 03:30+0200");
    check("0 0/30 2 31 10 ? 2027", "2027-10-30T00:00:00Z", "02:00+0200 02:30+0200 02:00+0100 02:30+0100");
}

#[test]
fn some_expressions_never_fire() {
    for expression in ["0 0 0 30 2 ?", "* * * L-30 2,4 ?", "0 0 0 ? 2 1#5 2027"] {
        assert_eq!(times(expression, "UTC", time("2027-01-01T00:00:00Z")).next(), None, "{expression}");
    }
    assert_eq!(times("* * * * *", "Asia/Tokyo", DateTime::<Utc>::MAX_UTC).next(), None);
    assert_eq!(times("* * * * *", "UTC", DateTime::<Utc>::MIN_UTC).next(), Some(DateTime::UNIX_EPOCH));
}

#[test]
fn errors_name_the_field_and_what_it_takes() {
    for (expression, expected) in [
        ("", "this one has 0"),
        ("0 0 0 1 1 ? 2030 x", "this one has 8"),
        ("@reboot", "`@reboot` is not one of @hourly"),
        ("0 0 25 * * ?", "`25` in the hour field: expected 0 to 23"),
        ("0 0 9 ? * 0", "`0` in the weekday field: expected 1 to 7, or SUN to SAT"),
        ("0 9 * 1,mär *", "`mär` in the month field: expected 1 to 12, or JAN to DEC"),
        ("*/0 * * * *", "`*/0` in the minute field: after `/` comes a step of 1 to 60"),
        ("*/90 * * * *", "a step of 1 to 60"),
        ("0, 30 * * * *", "`0,` in the second field: a comma needs a value on each side"),
        ("0 ? * * * ?", "`?` stands alone"),
        ("0 0 9 L-31 * ?", "after `L-` come 0 to 30 days"),
        ("0 0 9 1-5W * ?", "before `W` comes one day"),
        ("0 0 9 ? * 6#6", "after `#` comes 1 to 5"),
        ("0 0 9 * * ? 2030-2028", "the range ends before it begins"),
        ("0 0 9 1 * MON", "write `?` in just one"),
        ("0 0 9 ? * ?", "write `?` in just one"),
        ("0 0 9 * * 1-5", "Sunday is 1 in Quartz and 0 elsewhere"),
    ] {
        let message = Cron::parse(expression).unwrap_err().to_string();
        assert!(message.contains(expected), "{expression}: {message}");
    }
}

/// What passes the checks here must pass croner's too.
#[test]
fn every_short_field_is_refused_or_fires_later() {
    let pieces = ["", "*", "?", "/", "-", ",", "#", "L", "W", "0", "7", "SAT", "é", "99999999999"];
    let after = time("2027-01-01T00:00:00Z");
    for field in pieces.iter().flat_map(|a| pieces.iter().flat_map(move |b| pieces.map(|c| format!("{a}{b}{c}")))) {
        for expression in [format!("0 0 {field} * 1"), format!("0 0 1 * {field}"), format!("0 0 0 ? * {field} 2030")] {
            if let Ok(cron) = Cron::parse(&expression) {
                assert!(cron.next_after(after, Zone::default()) > Some(after), "{expression}");
            }
        }
    }
}

#[test]
fn a_timetable_joins_its_schedules() {
    let plain = |text: &str| Schedule::Plain(text.into());
    let tokyo = Schedule::Zoned { cron: "0 9,12 * * *".into(), zone: "Asia/Tokyo".parse().unwrap() };
    let timetable = Timetable::new(&[plain("0 0 0,6 * * ?"), tokyo]).unwrap();
    let fired = std::iter::successors(Some(time("2027-01-01T23:00:00Z")), |&after| timetable.next_after(after));
    assert_eq!(fired.skip(1).take(4).map(|time| time.hour()).collect::<Vec<_>>(), [0, 3, 6, 0]);
    assert!(!timetable.is_continuous());

    let continuous = Timetable::new(&[plain("continuous")]).unwrap();
    assert!(continuous.is_continuous());
    assert_eq!(continuous.next_after(DateTime::UNIX_EPOCH), None);
    assert_eq!(Timetable::new(&[plain("continuous"), plain("often")]).unwrap_err(), (1, CronError::FieldCount(1)));
}
