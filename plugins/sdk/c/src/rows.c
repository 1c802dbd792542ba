// Filters, maps and transforms.

#include "internal.h"

static bool (*keep)(mr_row row);
static void (*each)(mr_row row);

// The only column that the plugin reads, if its dictionary has fewer values than the batch has rows.
static const wit_column *repeated(void) {
    const wit_column *only = mri_step.reads.count == 1 ? &mri_step.reads.at[0]->data : NULL;
    return only && only->has_keys && only->length < mri_step.rows ? only : NULL;
}

static mri_buffer mask;
static bool has_mask;

static void filter_push(void) {
    // For each value of the dictionary: its mask byte plus one, or zero if it has not been asked about.
    static mri_buffer memo;
    const wit_column *dictionary = repeated();
    uint8_t *verdicts = mri_clear(&memo, dictionary ? dictionary->length : 0);
    uint8_t *kept = mri_clear(&mask, mri_step.rows);
    for (mr_row row = 0; row < mri_step.rows && !mri_failed; row++) {
        mri_row = row;
        if (!dictionary) {
            kept[row] = keep(row);
            continue;
        }
        uint8_t *verdict = &verdicts[dictionary->keys.at[row]];
        if (!*verdict) {
            *verdict = keep(row) + 1;
        }
        kept[row] = *verdict - 1;
    }
    has_mask = true;
}

static bool filter_next(wit_output *output) {
    bool had_mask = has_mask;
    has_mask = false;
    *output = (wit_output){.tag = WIT_MASK, .mask = {mask.data, mask.length}};
    return had_mask;
}

void mr_filter(bool (*callback)(mr_row row)) {
    mri_choose_kind(WIT_FILTER, filter_push, filter_next);
    keep = callback;
}

static bool has_work(void) { return mri_step.done < mri_step.rows && !mri_failed && !mri_has_sealed_chunk(); }

static void map_row(mr_row row) {
    mri_row = row;
    each(row);
    mri_add_row(mri_step.outputs);
    mri_seal_if_full();
}

// Maps each distinct value once, and yields the results as dictionaries.
static bool map_dictionary(const wit_column *dictionary, wit_output *output) {
    // For each value of the dictionary: the number of its result in this chunk plus one, or zero.
    static mri_buffer memo, key_buffer;
    uint32_t *results = mri_clear(&memo, dictionary->length * sizeof(uint32_t));
    wit_numbers keys = {mri_clear(&key_buffer, (mri_step.rows - mri_step.done) * sizeof(uint32_t)), 0};
    for (uint32_t written = 0; has_work(); mri_step.done++) {
        uint32_t *result = &results[dictionary->keys.at[mri_step.done]];
        if (!*result) {
            map_row(mri_step.done);
            *result = ++written;
        }
        keys.at[keys.count++] = *result - 1;
    }
    if (!mri_take_chunk(output)) {
        return false;
    }
    output->data.rows = keys.count;
    wit_column *column = output->data.columns.at;
    for (size_t i = 0; i < mri_step.outputs.count; i++) {
        column->has_keys = true;
        column->keys = keys;
        column += mri_step.outputs.at[i]->item ? 2 : 1;
    }
    return true;
}

static bool map_next(wit_output *output) {
    if (has_work() && repeated()) {
        return map_dictionary(repeated(), output);
    }
    while (has_work()) {
        map_row(mri_step.done++);
    }
    return mri_take_chunk(output);
}

void mr_map(void (*callback)(mr_row row)) {
    mri_choose_kind(WIT_MAP, NULL, map_next);
    each = callback;
}

void mr_emit(void) {
    if (mri_is_ordered()) {
        mri_emit_in_group();
        return;
    }
    if (mri_step.plan.kind != WIT_TRANSFORM || mri_row == NO_ROW) {
        mri_abort("only the callback of mr_transform may call mr_emit");
    }
    mri_add_row(mri_step.outputs);
    mri_add_origin(mri_row);
    mri_seal_if_full();
}

static bool transform_next(wit_output *output) {
    while (has_work()) {
        mri_row = mri_step.done++;
        each(mri_row);
        // What was set but not emitted must not show in a row made from the next.
        mri_clear_row();
    }
    return mri_take_chunk(output);
}

void mr_transform(void (*callback)(mr_row row)) {
    mri_choose_kind(WIT_TRANSFORM, NULL, transform_next);
    each = callback;
}
