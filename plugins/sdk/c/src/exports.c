// The functions that the host calls. A guest owns its arguments, and lends its result until the next call.

#include "internal.h"

#include <stdio.h>
#include <stdlib.h>

#define EXPORT(name) __attribute__((export_name("millrace:plugin/step@1.0.0#" name)))

static wit_result result;
// The batches of the last push and the last merge.
static wit_batch pushed, stored, fresh;

// malloc's alignment is enough for everything in the contract. An empty list gets an address but no memory.
__attribute__((export_name("cabi_realloc"))) void *mri_export_realloc(void *old, size_t old_size, size_t align,
                                                                      size_t size) {
    return size ? mri_resize(old_size ? old : NULL, size) : (void *)align; // NOLINT(performance-no-int-to-ptr)
}

#define RELEASE(list) free((list).count ? (list).at : NULL)

static void replace(wit_batch *held, wit_batch batch) {
    for (size_t i = 0; i < held->columns.count; i++) {
        const wit_column *column = &held->columns.at[i];
        RELEASE(column->validity);
        RELEASE(column->offsets);
        RELEASE(column->values);
        if (column->has_keys) {
            RELEASE(column->keys);
        }
    }
    RELEASE(held->columns);
    *held = batch;
}

static const wit_result *respond(void) {
    fflush(stdout);
    result.failed = mri_failed;
    if (mri_failed) {
        result.failure = mri_failure();
    }
    mri_row = NO_ROW;
    mri_opening = false;
    return &result;
}

// The request is never freed, so that lookups last.
EXPORT("open")
const wit_result *mri_export_open(const uint8_t *settings, size_t settings_length, wit_field *input, size_t input_count,
                                  wit_lookup *lookups, size_t lookup_count, const wit_pair *extensions,
                                  size_t extension_count) {
    (void)settings_length;
    // A line printed just before a trap must still reach the log.
    setvbuf(stdout, NULL, _IOLBF, 0);
    mri_opening = true;
    mri_step.input = (wit_fields){input, input_count};
    mri_step.lookups = (wit_lookups){lookups, lookup_count};
    for (size_t i = 0; i < extension_count; i++) {
        mri_step.runs_ordered_steps |= mr_equals(extensions[i].first, mr_text_of("host.ordered"));
    }
    mri_load_settings(settings);
    mri_open();
    result.plan = mri_step.plan;
    return respond();
}

EXPORT("push") const wit_result *mri_export_push(uint32_t rows, wit_column *columns, size_t column_count) {
    replace(&pushed, (wit_batch){rows, {columns, column_count}});
    const wit_column *data = columns;
    for (size_t i = 0; i < mri_step.reads.count; i++) {
        data = mri_bind(mri_step.reads.at[i], data, rows);
    }
    mri_step.rows = rows;
    mri_step.done = 0;
    if (mri_step.push) {
        mri_step.push();
    }
    return respond();
}

EXPORT("next") const wit_result *mri_export_next(void) {
    result.has_output = mri_step.next(&result.output);
    return respond();
}

EXPORT("flush") const wit_result *mri_export_flush(void) {
    if (mri_is_ordered()) {
        mri_flush_group();
    } else {
        mri_flush();
    }
    return respond();
}

EXPORT("merge")
const wit_result *mri_export_merge(uint32_t stored_rows, wit_column *stored_columns, size_t stored_count,
                                   uint32_t fresh_rows, wit_column *fresh_columns, size_t fresh_count) {
    replace(&stored, (wit_batch){stored_rows, {stored_columns, stored_count}});
    replace(&fresh, (wit_batch){fresh_rows, {fresh_columns, fresh_count}});
    result.merged = mri_merge(stored, fresh);
    return respond();
}
