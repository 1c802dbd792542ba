//! Why an expression is refused.

/// What is wrong with a cron expression, for the person who wrote it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum CronError {
    #[error(
        "a cron expression has 5 fields (minute hour day month weekday) or, as in Quartz, 6 or 7 \
         (second minute hour day month weekday [year]); this one has {0}"
    )]
    FieldCount(usize),
    #[error("`{0}` is not one of @hourly, @daily, @midnight, @weekly, @monthly, @yearly and @annually")]
    Nickname(String),
    #[error("`{item}` in the {field} field: {problem}")]
    Field { field: &'static str, item: String, problem: String },
    #[error("a Quartz expression chooses days either by day or by weekday; write `?` in just one of those fields")]
    DayAndWeekday,
    #[error(
        "Sunday is 1 in Quartz and 0 elsewhere; write `?` as the day to mean Quartz's numbers, or use names such as MON"
    )]
    WeekdayNumbers,
}
