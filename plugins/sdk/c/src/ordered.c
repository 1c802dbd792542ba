// Ordered steps.

#include "internal.h"

#include <inttypes.h>

typedef struct {
    const mr_input *source;
    mr_output *column;
} group_column;

static struct {
    size_t state_size;
    void (*add)(void *state, mr_row row);
    void (*finish)(void *state);
    WIT_LIST(group_column) by;
    wit_texts order;
    wit_texts not_null;
    bool one_row_per_group;
    const mr_input *starts;
    // The present group: its state, and its cells of the `by` columns, packed.
    bool in_group;
    void *state;
    mri_buffer values;
    bool flushed;
} ordered;

bool mri_is_ordered(void) { return ordered.add != NULL; }

void mri_note_group_column(const mr_input *source, mr_output *column) {
    PUSH(ordered.by, (group_column){source, column});
}

void mr_order_by(const mr_input *column) {
    mri_only_in_open(__func__);
    PUSH(ordered.order, mr_text_of(column->name));
}

void mr_not_null(const mr_input *column) {
    mri_only_in_open(__func__);
    PUSH(ordered.not_null, mr_text_of(column->name));
}

void mr_one_row_per_group(void) {
    mri_only_in_open(__func__);
    ordered.one_row_per_group = true;
}

static void extend_plan(const char *name, mri_buffer value) {
    PUSH(mri_step.plan.extensions, (wit_pair){mr_text_of(name), {(const char *)value.data, value.length}});
}

void mr_time_column(const mr_output *column) {
    mri_only_in_open(__func__);
    PUSH(mri_step.plan.extensions, (wit_pair){mr_text_of("ordered.time"), mr_text_of(column->name)});
}

static void state_number(const char *name, int64_t number) {
    mri_buffer text = {0};
    mri_print(&text, "%" PRId64, number);
    extend_plan(name, text);
}

void mr_gap_microseconds(int64_t microseconds) {
    mri_only_in_open(__func__);
    state_number("ordered.gap", microseconds);
}

void mr_preceding_rows(uint32_t rows) {
    mri_only_in_open(__func__);
    state_number("ordered.preceding", rows);
}

static void state_names(const char *name, wit_texts names) {
    mri_buffer json = {0};
    mri_print(&json, "[");
    for (size_t i = 0; i < names.count; i++) {
        mri_print(&json, i ? ",\"" : "\"");
        for (size_t at = 0; at < names.at[i].length; at++) {
            unsigned char byte = names.at[i].data[at];
            mri_print(&json, byte < ' ' || byte == '"' || byte == '\\' ? "\\u%04x" : "%c", byte);
        }
        mri_print(&json, "\"");
    }
    mri_print(&json, "]");
    extend_plan(name, json);
}

void mri_plan_grouping(void) {
    if (!mri_is_ordered()) {
        if (ordered.order.count || ordered.not_null.count) {
            mri_problem("only a plugin that calls mr_ordered may call mr_order_by or mr_not_null");
        }
        return;
    }
    if (!mri_step.runs_ordered_steps) {
        mri_problem("the plugin is an ordered step, which needs a newer Millrace");
    }
    if (!ordered.order.count) {
        mri_problem("an ordered step must call mr_order_by");
    }
    wit_texts by = {0};
    for (size_t i = 0; i < ordered.by.count; i++) {
        PUSH(by, mr_text_of(ordered.by.at[i].column->name));
    }
    state_names("ordered.by", by);
    state_names("ordered.order", ordered.order);
    state_names("ordered.not-null", ordered.not_null);
    if (mri_step.plan.key.count == by.count && !ordered.one_row_per_group) {
        mri_step.plan.key.count = 0;
    }
    // A batch has this column after those of the plan.
    mr_input *starts = mri_new_input("", MR_BOOL);
    PUSH(mri_step.reads, starts);
    ordered.starts = starts;
}

void mri_emit_in_group(void) {
    if (!ordered.in_group) {
        mri_abort("only the callbacks of mr_ordered may call mr_emit");
    }
    const uint8_t *packed = ordered.values.data;
    for (size_t i = 0; i < ordered.by.count; i++) {
        mri_set_cell(ordered.by.at[i].column, mri_unpack(&packed));
    }
    mri_add_row(mri_step.outputs);
    mri_seal_if_full();
}

static void begin_group(mr_row row) {
    static mri_buffer state;
    ordered.state = mri_clear(&state, ordered.state_size);
    mri_clear(&ordered.values, 0);
    for (size_t i = 0; i < ordered.by.count; i++) {
        mr_copy(ordered.by.at[i].column, ordered.by.at[i].source, row);
        mri_pack(&ordered.values, mri_cell(ordered.by.at[i].column));
    }
    ordered.in_group = true;
}

static void end_group(void) {
    if (ordered.in_group && ordered.finish) {
        mri_row = NO_ROW;
        ordered.finish(ordered.state);
        mri_clear_row();
    }
    ordered.in_group = false;
}

void mri_flush_group(void) { ordered.flushed = true; }

static bool next(wit_output *output) {
    while (mri_step.done < mri_step.rows && !mri_failed && !mri_has_sealed_chunk()) {
        mr_row row = mri_step.done++;
        if (!ordered.in_group || mr_get_bool(ordered.starts, row)) {
            end_group();
            begin_group(row);
        }
        mri_row = row;
        ordered.add(ordered.state, row);
        // What was set but not emitted must not show in a row made from the next.
        mri_clear_row();
    }
    if (ordered.flushed) {
        ordered.flushed = false;
        end_group();
    }
    return mri_take_chunk(output);
}

void mr_ordered(size_t state_size, void (*add)(void *state, mr_row row), void (*finish)(void *state)) {
    mri_choose_kind(WIT_AGGREGATOR, NULL, next);
    ordered.state_size = state_size;
    ordered.add = add;
    ordered.finish = finish;
}
