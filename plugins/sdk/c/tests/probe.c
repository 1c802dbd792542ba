// Uses every part of the SDK, for tests/sdk.rs. The setting `job` picks what it does, as in the Go SDK's probes.

#include <assert.h>
#include <millrace.h>
#include <stdio.h>
#include <string.h>

enum { MOST_COLUMNS = 64 };

static const mr_input *inputs[MOST_COLUMNS], *lookup_keys, *lookup_names;
static mr_output *outputs[MOST_COLUMNS];
static const char *job;

static bool is(const char *name) { return strcmp(job, name) == 0; }

static void copy_by_type(mr_output *to, const mr_input *from, mr_row row) {
    mr_type type = mr_type_of(from);
    if (mr_is_null(from, row)) {
        mr_set_null(to);
    } else if (type == MR_BOOL) {
        mr_set_bool(to, mr_get_bool(from, row));
    } else if (type == MR_FLOAT32 || type == MR_FLOAT64) {
        mr_set_float(to, mr_get_float(from, row));
    } else if (type <= MR_TIMESTAMPTZ) {
        mr_set_int(to, mr_get_int(from, row));
    } else if (type == MR_INTERVAL) {
        mr_set_interval(to, mr_get_interval(from, row));
    } else if (type == MR_UUID) {
        mr_set_uuid(to, mr_get_uuid(from, row));
    } else if (type == MR_TEXT) {
        mr_set_text(to, mr_get_text(from, row));
    } else if (type == MR_JSON) {
        mr_set_string(to, mr_get_string(from, row));
    } else if (type == MR_NUMERIC) {
        mr_set_format(to, "%.*s", MR_PRINT(mr_get_text(from, row)));
    } else if (type == MR_BYTES) {
        mr_set_bytes(to, mr_get_bytes(from, row).data, mr_get_bytes(from, row).length);
    } else if (type == MR_BITS) {
        mr_set_bits(to, mr_get_bits(from, row));
    } else {
        mr_array array = mr_get_array(from, row);
        mr_set_array(to);
        for (mr_row item = array.first; item < array.end; item++) {
            copy_by_type(mr_append(to), array.items, item);
        }
    }
}

__attribute__((noinline)) static void explode(int64_t number) { assert(number >= 0); }

static void map(mr_row row) {
    for (size_t i = 0; i < mr_column_count(); i++) {
        copy_by_type(outputs[i], inputs[i], row);
    }
    if (is("print")) {
        printf("out %.*s\n", MR_PRINT(mr_get_text(inputs[0], row)));
        fprintf(stderr, "err %.*s\n", MR_PRINT(mr_get_text(inputs[0], row)));
    } else if (is("error") && mr_get_int(inputs[0], row) < 0) {
        mr_fail("negative \xff");
    } else if (is("panic")) {
        explode(mr_get_int(inputs[0], row));
    } else if (is("double")) {
        mr_set_int(outputs[0], 2 * mr_get_int(inputs[0], row));
    } else if (is("cut")) {
        mr_set_text(outputs[0], (mr_text){mr_get_text(inputs[0], row).data, 1});
    } else if (is("lookup")) {
        mr_set_null(outputs[0]);
        for (mr_row entry = 0; entry < mr_lookup_rows("names"); entry++) {
            if (mr_equals(mr_get_text(lookup_keys, entry), mr_get_text(inputs[0], row))) {
                mr_copy(outputs[0], lookup_names, entry);
            }
        }
    }
}

static void open_map(void) {
    const mr_value *show = mr_setting("show"), *list = mr_member(show, "list"), *table = mr_member(show, "table");
    if (show) {
        printf("%s %s %.2f", mr_as_bool(mr_member(show, "flag"), false) ? "true" : "false",
               mr_as_string(mr_member(show, "text"), "default"), mr_as_float(mr_member(show, "ratio"), 0));
        for (size_t i = 0; i < mr_item_count(list); i++) {
            printf(" %lld", (long long)mr_as_int(mr_item(list, i), 0));
        }
        for (size_t i = 0; i < mr_member_count(table); i++) {
            const char *name = mr_member_name(table, i);
            printf(" %s=%s", name, mr_as_string(mr_member(table, name), ""));
        }
    }
    for (size_t i = 0; i < mr_column_count() && i < MOST_COLUMNS; i++) {
        inputs[i] = mr_read(mr_column_name(i), MR_ANY);
        outputs[i] = mr_write(mr_column_name(i), mr_type_of(inputs[i]));
    }
    if (is("lookup")) {
        lookup_keys = mr_lookup_column("names", "key", MR_TEXT);
        lookup_names = mr_lookup_column("names", "name", MR_TEXT);
    }
    mr_behaviour("probe-1");
    mr_map(map);
}

static void repeat(mr_row row) {
    for (int64_t i = 0; i < mr_get_int(inputs[0], row); i++) {
        mr_set_int(outputs[0], i);
        mr_set_format(outputs[1], "%*s", (int)mr_get_int(inputs[1], row), "");
        mr_emit();
    }
    explode(mr_get_int(inputs[0], row));
}

static void open_transform(void) {
    inputs[0] = mr_read("times", MR_INT64);
    inputs[1] = mr_read("width", MR_INT64);
    outputs[0] = mr_write("turn", MR_INT64);
    outputs[1] = mr_write("padding", MR_TEXT);
    mr_drop("width");
    mr_transform(repeat);
}

static void add(mr_row row) {
    (void)row;
    ++*(int64_t *)mr_group();
}

static void finish(void *state) {
    mr_set_int(outputs[0], *(int64_t *)state);
    mr_set_int(mr_append(outputs[1]), *(int64_t *)state);
}

static void merge(mr_row row) {
    mr_copy(outputs[1], mr_stored(outputs[1]), row);
    mr_array fresh = mr_get_array(mr_fresh(outputs[1]), row);
    for (mr_row item = fresh.first; item < fresh.end; item++) {
        mr_copy(mr_append(outputs[1]), fresh.items, item);
    }
}

static void open_aggregator(void) {
    static const char *const grains[] = {"second", "minute", "hour", "day", "week", "month", "quarter", "year"};
    const char *name = mr_as_string(mr_setting("grain"), "day");
    mr_grain grain = MR_SECOND;
    while (grain < MR_YEAR && strcmp(grains[grain], name) != 0) {
        grain++;
    }
    mr_group_by(mr_read("key", MR_ANY));
    mr_group_by_time("start", mr_read("at", MR_ANY), grain);
    outputs[0] = mr_write_merged("rows", MR_INT64, MR_SUM);
    outputs[1] = mr_write_merged("parts", MR_ARRAY_OF(MR_INT64), MR_PLUGIN);
    mr_merge(merge, "parts-2");
    mr_older_state_format("parts-1");
    mr_aggregate(sizeof(int64_t), add, finish);
}

void mr_open(void) {
    job = mr_as_string(mr_required_setting("job"), "");
    if (is("repeat")) {
        open_transform();
    } else if (is("count")) {
        open_aggregator();
    } else {
        open_map();
    }
}
