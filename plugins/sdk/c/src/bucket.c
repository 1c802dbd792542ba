// Time buckets.

#include "internal.h"

#define SECOND INT64_C(1000000)
#define DAY (86400 * SECOND)

static int64_t floor_to(int64_t number, int64_t step) { return number - (number % step + step) % step; }

// The day, counted from 1970-01-01, that a year begins on.
static int64_t new_year(int64_t year) {
    int64_t past = year - 1;
    int64_t leap_days = floor_to(past, 4) / 4 - floor_to(past, 100) / 100 + floor_to(past, 400) / 400;
    return 365 * (year - 1970) + leap_days - 477;
}

static int64_t truncate_days(int64_t day, mr_grain grain) {
    static const int days_before[] = {0, 31, 59, 90, 120, 151, 181, 212, 243, 273, 304, 334};
    if (grain <= MR_DAY) {
        return day;
    }
    if (grain == MR_WEEK) {
        return floor_to(day + 3, 7) - 3; // 1970-01-01 was a Thursday.
    }
    // Four hundred years have 146,097 days, so this is never too early and at most three years late.
    int64_t year = 1970 + day * 400 / 146097 + 1;
    while (new_year(year) > day) {
        year--;
    }
    int64_t first = new_year(year), leap_day = new_year(year + 1) - first - 365;
    int months = grain == MR_MONTH ? 1 : grain == MR_QUARTER ? 3 : 12;
    for (int month = 12 - months; month > 0; month -= months) {
        int64_t start = first + days_before[month] + (month >= 2 ? leap_day : 0);
        if (start <= day) {
            return start;
        }
    }
    return first;
}

int64_t mr_truncate(int64_t microseconds, mr_grain grain) {
    static const int64_t lengths[] = {[MR_SECOND] = SECOND, [MR_MINUTE] = 60 * SECOND, [MR_HOUR] = 3600 * SECOND};
    if (microseconds == INT64_MIN || microseconds == INT64_MAX) {
        return microseconds;
    }
    if (grain < MR_DAY) {
        return floor_to(microseconds, lengths[grain]);
    }
    return truncate_days(floor_to(microseconds, DAY) / DAY, grain) * DAY;
}

int64_t mri_bucket_of(const mr_input *time, mr_row row, mr_grain grain) {
    int64_t value = mr_get_int(time, row);
    if (time->type != MR_DATE) {
        return mr_truncate(value, grain);
    }
    return value == INT32_MIN || value == INT32_MAX ? value : truncate_days(value, grain);
}

void mr_time_bucket(const mr_output *key, const mr_input *time, mr_grain grain, const char *zone) {
    static const char *const names[] = {"second", "minute", "hour", "day", "week", "month", "quarter", "year"};
    mri_only_in_open(__func__);
    if (mri_step.plan.has_time) {
        mri_abort("an aggregator has at most one time bucket");
    }
    if (!time->absent && !mri_is_one_of(time->type, TIMES & ~ONE_OF(MR_TIME))) {
        mri_problem("column `%s` is %s, not a timestamptz, timestamp or date", time->name, mri_type_name(time->type));
    }
    mri_step.plan.has_time = true;
    mri_step.plan.time.column = mr_text_of(key->name);
    mri_step.plan.time.grain = mr_text_of(names[grain]);
    mri_step.plan.time.zone = mri_keep(zone);
    mri_step.plan.time.source = mr_text_of(time->name);
}
