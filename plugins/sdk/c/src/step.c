// What mr_open asks and declares.

#include "internal.h"

#include <string.h>

mri_step_state mri_step;

void mri_open(void) {
    mr_open();
    // An mr_open that gave up early has not asked for all its settings.
    if (mri_step.next) {
        mri_report_unknown_settings();
    }
    if (!mri_failed && !mri_step.next) {
        mri_problem("mr_open must call mr_filter, mr_map, mr_transform, mr_aggregate or mr_ordered");
    }
    if (!mri_failed) {
        mri_plan_grouping();
    }
    if (!mri_failed && mri_step.plan.kind == WIT_AGGREGATOR && !mri_is_ordered()) {
        mri_check_aggregator();
    }
}

void mri_choose_kind(uint8_t kind, void (*push)(void), bool (*next)(wit_output *output)) {
    if (mri_step.next) {
        mri_abort("a plugin calls only one of mr_filter, mr_map, mr_transform, mr_aggregate and mr_ordered, once");
    }
    mri_step.plan.kind = kind;
    mri_step.push = push;
    mri_step.next = next;
}

void mr_behaviour(const char *version) {
    mri_only_in_open(__func__);
    mri_step.plan.behaviour = mri_keep(version);
}

void mr_drop(const char *name) {
    mri_only_in_open(__func__);
    PUSH(mri_step.plan.drops, mri_keep(name));
}

size_t mr_column_count(void) { return mri_step.input.count; }

const char *mr_column_name(size_t index) {
    mri_only_in_open(__func__);
    return index < mri_step.input.count ? mri_string(mri_step.input.at[index].name) : NULL;
}

static mr_input *absent(const char *name, mr_type type) {
    mr_input *column = mri_new_input(mri_keep(name).data, type);
    column->absent = true;
    return column;
}

// Finds a column of the input or of a lookup, and counts the batch's columns that come before it.
static mr_input *find(const char *lookup, wit_fields fields, const char *name, mr_type wanted, size_t *position) {
    *position = 0;
    for (size_t i = 0; i < fields.count; i++) {
        mr_type type = mri_type_named(fields.at[i].type_name);
        if (!mr_equals(fields.at[i].name, mr_text_of(name))) {
            *position += type & ARRAY ? 2 : 1;
        } else if (mri_accepts(wanted, type)) {
            return mri_new_input(mri_keep(name).data, type);
        } else {
            mri_problem("column `%s` is %.*s, not %s", name, MR_PRINT(fields.at[i].type_name), mri_type_name(wanted));
            return absent(name, wanted);
        }
    }
    if (lookup) {
        mri_problem("lookup `%s` has no column `%s`", lookup, name);
    } else {
        mri_problem("the input has no column `%s`", name);
    }
    for (size_t i = 0; i < fields.count; i++) {
        mri_choice(i, fields.at[i].name);
    }
    return absent(name, wanted);
}

const mr_input *mr_read(const char *name, mr_type type) {
    mri_only_in_open(__func__);
    for (size_t i = 0; i < mri_step.reads.count; i++) {
        if (strcmp(mri_step.reads.at[i]->name, name) == 0 && mri_accepts(type, mri_step.reads.at[i]->type)) {
            return mri_step.reads.at[i];
        }
    }
    mr_input *column = find(NULL, mri_step.input, name, type, &(size_t){0});
    PUSH(mri_step.reads, column);
    PUSH(mri_step.plan.reads, mr_text_of(column->name));
    return column;
}

static const wit_lookup *find_lookup(const char *name) {
    static const char *reported;
    for (size_t i = 0; i < mri_step.lookups.count; i++) {
        if (mr_equals(mri_step.lookups.at[i].name, mr_text_of(name))) {
            return &mri_step.lookups.at[i];
        }
    }
    if (!reported || strcmp(reported, name) != 0) {
        reported = mri_keep(name).data;
        mri_problem("the step has no lookup `%s`", name);
        for (size_t i = 0; i < mri_step.lookups.count; i++) {
            mri_choice(i, mri_step.lookups.at[i].name);
        }
    }
    return NULL;
}

mr_row mr_lookup_rows(const char *lookup) {
    const wit_lookup *table = find_lookup(lookup);
    return table ? table->data.rows : 0;
}

const mr_input *mr_lookup_column(const char *lookup, const char *name, mr_type type) {
    mri_only_in_open(__func__);
    const wit_lookup *table = find_lookup(lookup);
    size_t position = 0;
    mr_input *column = table ? find(lookup, table->fields, name, type, &position) : absent(name, type);
    if (table && !column->absent) {
        mri_bind(column, table->data.columns.at + position, table->data.rows);
    }
    return column;
}
