// Labels each request as fast or slow. sdk/millrace.h describes every call.

#include <millrace.h>

static int64_t slow_ms;
static const mr_input *ms;
static mr_output *speed;

static void label(mr_row row) {
    if (mr_is_null(ms, row)) {
        return; // A column that is not set is null.
    }
    if (mr_get_int(ms, row) < 0) {
        mr_fail("ms is negative");
        return;
    }
    mr_set_string(speed, mr_get_int(ms, row) >= slow_ms ? "slow" : "fast");
}

void mr_open(void) {
    slow_ms = mr_as_int(mr_setting("slow_ms"), 500);
    ms = mr_read("ms", MR_INT32);
    speed = mr_write("speed", MR_TEXT);
    mr_map(label);
}
