// Aggregators.

#include "internal.h"

#include <stdlib.h>

typedef struct {
    mr_output *column;
    // NULL for a key that the plugin sets.
    const mr_input *source;
    bool is_bucket;
    mr_grain grain;
} key_column;

static struct {
    size_t state_size;
    void (*add)(mr_row row);
    void (*finish)(void *state);
    void (*merge)(mr_row row);
    WIT_LIST(key_column) keys;
    mri_outputs merged;
    // The groups that `next` has yet to yield.
    mri_group *leaving;
} aggregator;

static mr_output *declare_key(const char *function, const char *name, mr_type type, key_column key) {
    key.column = mri_declare(function, name, type);
    PUSH(aggregator.keys, key);
    PUSH(mri_step.plan.key, mr_text_of(key.column->name));
    return key.column;
}

mr_output *mr_write_key(const char *name, mr_type type) { return declare_key(__func__, name, type, (key_column){0}); }

void mr_group_by(const mr_input *column) {
    mri_note_group_column(column, declare_key(__func__, column->name, column->type, (key_column){.source = column}));
}

void mr_group_by_time(const char *name, const mr_input *time, mr_grain grain) {
    key_column key = {.source = time, .is_bucket = true, .grain = grain};
    mr_time_bucket(declare_key(__func__, name, time->type, key), time, grain, "UTC");
}

mr_output *mr_write_merged(const char *name, mr_type type, mr_rule rule) {
    static const char *const names[] = {"sum", "min", "max", "bit_or", "union", "first", "last", "plugin"};
    mr_output *column = mri_declare(__func__, name, type);
    PUSH(mri_step.plan.merge, (wit_pair){mr_text_of(column->name), mr_text_of(names[rule])});
    if (rule == MR_PLUGIN) {
        column->stored = mri_new_input(column->name, type);
        column->fresh = mri_new_input(column->name, type);
        PUSH(aggregator.merged, column);
    }
    return column;
}

void mr_merge(void (*merge)(mr_row row), const char *state_format) {
    mri_only_in_open(__func__);
    aggregator.merge = merge;
    mri_step.plan.state_format = mri_keep(state_format);
}

void mr_older_state_format(const char *state_format) {
    mri_only_in_open(__func__);
    PUSH(mri_step.plan.older_state_formats, mri_keep(state_format));
}

void mri_check_aggregator(void) {
    if (mri_step.plan.key.count + mri_step.plan.merge.count != mri_step.outputs.count) {
        mri_problem("an aggregator declares columns with mr_write_key or mr_write_merged, not with mr_write");
    }
    if (aggregator.merged.count && !aggregator.merge) {
        mri_problem("column `%s` is MR_PLUGIN, so mr_open must call mr_merge", aggregator.merged.at[0]->name);
    }
}

static mr_bytes key_cell(const key_column *key, mr_row row) {
    if (key->source && !key->is_bucket && !key->source->items) {
        return mri_get_cell(key->source, row);
    }
    if (key->is_bucket && !mr_is_null(key->source, row)) {
        mr_set_int(key->column, mri_bucket_of(key->source, row, key->grain));
    } else if (key->source) {
        mr_copy(key->column, key->source, row);
    }
    return mri_cell(key->column);
}

void *mr_group(void) {
    static mri_buffer packed;
    if (!aggregator.add || mri_row == NO_ROW) {
        mri_abort("only the `add` of mr_aggregate may call mr_group");
    }
    mri_clear(&packed, 0);
    for (size_t i = 0; i < aggregator.keys.count; i++) {
        mri_pack(&packed, key_cell(&aggregator.keys.at[i], mri_row));
    }
    return mri_find_group((mr_bytes){packed.data, packed.length}, aggregator.state_size)->state;
}

static void push(void) {
    for (mri_row = 0; mri_row < mri_step.rows; mri_row++) {
        aggregator.add(mri_row);
        mri_clear_row();
        if (mri_failed) {
            return;
        }
    }
}

void mri_flush(void) { aggregator.leaving = mri_take_groups(); }

static bool next(wit_output *output) {
    while (aggregator.leaving && !mri_failed && !mri_has_sealed_chunk()) {
        mri_group *group = aggregator.leaving;
        aggregator.leaving = group->next;
        aggregator.finish(group->state);
        const uint8_t *packed = group->state + aggregator.state_size;
        for (size_t i = 0; i < aggregator.keys.count; i++) {
            mri_set_cell(aggregator.keys.at[i].column, mri_unpack(&packed));
        }
        mri_add_row(mri_step.outputs);
        mri_seal_if_full();
        free(group);
    }
    return mri_take_chunk(output);
}

void mr_aggregate(size_t state_size, void (*add)(mr_row row), void (*finish)(void *state)) {
    mri_choose_kind(WIT_AGGREGATOR, push, next);
    aggregator.state_size = state_size;
    aggregator.add = add;
    aggregator.finish = finish;
}

static const mr_input *side(const mr_output *column, const mr_input *values) {
    if (!values) {
        mri_abort("column `%s` is not MR_PLUGIN, so `merge` cannot read it", column->name);
    }
    return values;
}

const mr_input *mr_stored(const mr_output *column) { return side(column, column->stored); }

const mr_input *mr_fresh(const mr_output *column) { return side(column, column->fresh); }

wit_batch mri_merge(wit_batch stored, wit_batch fresh) {
    const wit_column *left = stored.columns.at, *right = fresh.columns.at;
    for (size_t i = 0; i < aggregator.merged.count; i++) {
        left = mri_bind(aggregator.merged.at[i]->stored, left, stored.rows);
        right = mri_bind(aggregator.merged.at[i]->fresh, right, fresh.rows);
    }
    for (mr_row row = 0; row < stored.rows && !mri_failed; row++) {
        aggregator.merge(row);
        mri_add_row(aggregator.merged);
    }
    wit_output output;
    return mri_take_chunk(&output) ? output.data : stored;
}
