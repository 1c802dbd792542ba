// An ordered step that yields each row's `n` with the sum of the two before it. Its settings are what it claims.

#include <millrace.h>

typedef struct {
    int64_t before[2];
} recent;

static const mr_input *at, *n;
static mr_output *when, *sum;
static int64_t shift, calls;
static bool remembers;

static void add(void *state, mr_row row) {
    recent *group = state;
    int64_t value = mr_get_int(n, row);
    if (value < 0) {
        mr_fail("n is negative");
    }
    mr_set_int(when, mr_get_int(at, row) + shift);
    mr_set_int(sum, value + group->before[0] + group->before[1] + (remembers && calls++ >= 4));
    mr_emit();
    *group = (recent){{value, group->before[0]}};
}

void mr_open(void) {
    at = mr_read("at", MR_TIMESTAMPTZ);
    n = mr_read("n", MR_INT64);
    mr_group_by(mr_read("tags", MR_ANY));
    mr_order_by(at);
    when = mr_write("at", MR_TIMESTAMPTZ);
    sum = mr_write("sum", MR_INT64);
    mr_time_column(when);
    shift = mr_as_int(mr_setting("shift"), 0);
    remembers = mr_as_bool(mr_setting("remembers"), false);
    if (mr_as_bool(mr_setting("one_row"), false)) {
        mr_one_row_per_group();
    }
    if (mr_setting("gap")) {
        mr_gap_microseconds(mr_as_int(mr_setting("gap"), 0));
    }
    if (mr_setting("preceding")) {
        mr_preceding_rows(mr_as_int(mr_setting("preceding"), 0));
    }
    mr_ordered(sizeof(recent), add, NULL);
}
