// Gathers rows into the buffers that the host takes, a bounded chunk at a time.

#include "internal.h"

#include <stdlib.h>

// A chunk's last row may take it past MAX_BYTES.
enum { MAX_ROWS = 8192, MAX_BYTES = 4 << 20 };

typedef struct {
    uint32_t length;
    mri_buffer validity;
    mri_buffer offsets;
    mri_buffer values;
} builder;

typedef struct chunk {
    struct chunk *next;
    uint32_t rows;
    size_t bytes;
    mri_buffer origins;
    // An array takes two builders, as it takes two columns of a batch.
    size_t used;
    builder builders[];
} chunk;

// Sealed chunks wait in a queue. There is more than one only while a transform makes very many rows from one.
static chunk *filling, *first_sealed, *last_sealed;
// The chunk that the host took last, whose memory serves the next one.
static chunk *taken;

static size_t builder_count(void) { return 2 * mri_step.outputs.count; }

static chunk *start_chunk(void) {
    chunk *fresh = taken ? taken : mri_zeroed(sizeof(chunk) + builder_count() * sizeof(builder));
    taken = fresh->next = NULL;
    fresh->rows = fresh->bytes = fresh->origins.length = 0;
    for (builder *column = fresh->builders; column < fresh->builders + builder_count(); column++) {
        column->length = column->validity.length = column->offsets.length = column->values.length = 0;
    }
    return fresh;
}

static void free_chunk(chunk *old) {
    for (size_t i = 0; old && i < builder_count(); i++) {
        free(old->builders[i].validity.data);
        free(old->builders[i].offsets.data);
        free(old->builders[i].values.data);
    }
    free(old ? old->origins.data : NULL);
    free(old);
}

static void add_bit(mri_buffer *bits, uint32_t index, bool value) {
    if (index % 8 == 0) {
        *mri_extend(bits, 1) = 0;
    }
    bits->data[index / 8] |= value << (index % 8);
}

static void add_offset(builder *to, uint32_t offset) { mri_append(&to->offsets, &offset, sizeof offset); }

// Offsets start with a zero, even where there are no values.
static void start_offsets(builder *to, const mr_output *column) {
    if (!column->width && !to->offsets.length) {
        add_offset(to, 0);
    }
}

static void add_scalar(builder *to, const mr_output *column, mr_bytes cell) {
    static const uint8_t zeros[16];
    if (!column->width) {
        mri_append(&to->values, cell.data, cell.length);
        add_offset(to, to->values.length);
    } else if (column->type == MR_BOOL) {
        add_bit(&to->values, to->length, cell.data && cell.data[0]);
    } else {
        mri_append(&to->values, cell.data ? cell.data : zeros, column->width);
    }
    add_bit(&to->validity, to->length++, cell.data != NULL);
}

static void add_array(builder *to, builder *items, const mr_output *column, mr_bytes cell) {
    start_offsets(items, column->item);
    for (const uint8_t *at = cell.data; at && at < cell.data + cell.length;) {
        add_scalar(items, column->item, mri_unpack(&at));
    }
    add_offset(to, items->length);
    add_bit(&to->validity, to->length++, cell.data != NULL);
}

void mri_add_row(mri_outputs columns) {
    if (!filling) {
        filling = start_chunk();
    }
    builder *to = filling->builders;
    for (size_t i = 0; i < columns.count; i++) {
        mr_output *column = columns.at[i];
        mr_bytes cell = mri_cell(column);
        start_offsets(to, column);
        if (column->item) {
            add_array(to, to + 1, column, cell);
        } else {
            add_scalar(to, column, cell);
        }
        to += column->item ? 2 : 1;
        filling->bytes += cell.length;
    }
    filling->used = (size_t)(to - filling->builders);
    filling->rows++;
    mri_clear_row();
}

void mri_add_origin(mr_row row) { mri_append(&filling->origins, &row, sizeof row); }

static void seal(void) {
    *(first_sealed ? &last_sealed->next : &first_sealed) = filling;
    last_sealed = filling;
    filling = NULL;
}

void mri_seal_if_full(void) {
    if (filling->rows >= MAX_ROWS || filling->bytes >= MAX_BYTES) {
        seal();
    }
}

bool mri_has_sealed_chunk(void) { return first_sealed != NULL; }

static wit_bytes bytes_of(mri_buffer buffer) { return (wit_bytes){buffer.data, buffer.length}; }

static wit_numbers numbers_of(mri_buffer buffer) { return (wit_numbers){(uint32_t *)buffer.data, buffer.length / 4}; }

bool mri_take_chunk(wit_output *output) {
    static mri_buffer columns;
    if (!first_sealed && filling) {
        seal();
    }
    if (!first_sealed) {
        return false;
    }
    free_chunk(taken);
    taken = first_sealed;
    first_sealed = taken->next;

    wit_batch data = {taken->rows, {mri_clear(&columns, taken->used * sizeof(wit_column)), taken->used}};
    for (size_t i = 0; i < taken->used; i++) {
        const builder *from = &taken->builders[i];
        data.columns.at[i] = (wit_column){.length = from->length,
                                          .validity = bytes_of(from->validity),
                                          .offsets = numbers_of(from->offsets),
                                          .values = bytes_of(from->values)};
    }
    *output = (wit_output){
        .tag = taken->origins.length ? WIT_DERIVED : WIT_ROWS, .data = data, .origins = numbers_of(taken->origins)};
    return true;
}
