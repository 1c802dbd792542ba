// Finds each path's outages: runs of failed requests, which a success or five quiet minutes end.
// sdk/millrace.h describes every call.

#include <millrace.h>

#define QUIET_MICROSECONDS INT64_C(300000000)

typedef struct {
    int64_t started_at;
    int64_t latest;
    int64_t failures;
} outage;

static const mr_input *at, *status;
static mr_output *started_at, *failures;
static int64_t min_failures;

// Also called after the group's last row.
static void end_outage(void *state) {
    outage *group = state;
    if (group->failures && group->failures >= min_failures) {
        mr_set_int(started_at, group->started_at);
        mr_set_int(failures, group->failures);
        mr_emit();
    }
    group->failures = 0;
}

// Called for each of a path's rows, in order.
static void add(void *state, mr_row row) {
    outage *group = state;
    int64_t time = mr_get_int(at, row);
    bool failed = mr_get_int(status, row) >= 500;
    // Unsigned, since the distance from an infinite time would overflow.
    if (!failed || (uint64_t)time - (uint64_t)group->latest >= QUIET_MICROSECONDS) {
        end_outage(group);
    }
    if (failed) {
        if (!group->failures) {
            group->started_at = time;
        }
        group->failures++;
        group->latest = time;
    }
}

void mr_open(void) {
    min_failures = mr_as_int(mr_setting("min_failures"), 2);
    at = mr_read("at", MR_TIMESTAMPTZ);
    status = mr_read("status", MR_INT32);
    mr_group_by(mr_read("path", MR_TEXT));
    mr_order_by(at);
    mr_not_null(status);
    started_at = mr_write("started_at", MR_TIMESTAMPTZ);
    failures = mr_write("failures", MR_INT64);
    // With these two, a late row makes Millrace recompute only the rows around it, and not the whole group.
    mr_time_column(started_at);
    mr_gap_microseconds(QUIET_MICROSECONDS);
    mr_ordered(sizeof(outage), add, end_outage);
}
