// Counts the requests for each path, and finds the slowest. sdk/millrace.h describes every call.

#include <millrace.h>

typedef struct {
    bool found;
    int64_t ms;
    int64_t id;
} slowest;

typedef struct {
    int64_t requests;
    slowest slowest;
} totals;

static const mr_input *id, *ms;
static mr_output *requests, *slowest_ms, *slowest_id;

// A tie goes to the lower id, so that the order of the rows does not matter.
static void consider(slowest *best, const mr_input *times, const mr_input *ids, mr_row row) {
    slowest other = {!mr_is_null(times, row) && !mr_is_null(ids, row), mr_get_int(times, row), mr_get_int(ids, row)};
    if (other.found && (!best->found || other.ms > best->ms || (other.ms == best->ms && other.id < best->id))) {
        *best = other;
    }
}

static void set_slowest(slowest best) {
    if (best.found) {
        mr_set_int(slowest_ms, best.ms);
        mr_set_int(slowest_id, best.id);
    }
}

static void add(mr_row row) {
    totals *group = mr_group();
    group->requests++;
    consider(&group->slowest, ms, id, row);
}

static void finish(void *state) {
    const totals *group = state;
    mr_set_int(requests, group->requests);
    set_slowest(group->slowest);
}

// Combines what the table holds with what a run has found. No built-in rule keeps two columns together.
static void merge(mr_row row) {
    slowest best = {0};
    consider(&best, mr_stored(slowest_ms), mr_stored(slowest_id), row);
    consider(&best, mr_fresh(slowest_ms), mr_fresh(slowest_id), row);
    set_slowest(best);
}

void mr_open(void) {
    id = mr_read("id", MR_INT64);
    ms = mr_read("ms", MR_INT32);
    mr_group_by(mr_read("path", MR_TEXT));
    requests = mr_write_merged("requests", MR_INT64, MR_SUM);
    slowest_ms = mr_write_merged("slowest_ms", MR_INT32, MR_PLUGIN);
    slowest_id = mr_write_merged("slowest_id", MR_INT64, MR_PLUGIN);
    mr_merge(merge, "slowest-1");
    mr_aggregate(sizeof(totals), add, finish);
}
