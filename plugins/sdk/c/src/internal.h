// What the SDK's files share. Their names start with mri_, to stay clear of the plugin's.

#ifndef MILLRACE_INTERNAL_H
#define MILLRACE_INTERNAL_H

#include "contract.h"

#include <stdarg.h>

#define PRINTF(at) __attribute__((format(printf, at, (at) + 1)))

// ---- memory.c ----

typedef struct {
    uint8_t *data;
    size_t length;
    size_t capacity;
} mri_buffer;

// These stop the plugin when there is no more memory.
void *mri_zeroed(size_t size);
void *mri_resize(void *old, size_t size);
// Lengthens the buffer, and returns the new bytes.
uint8_t *mri_extend(mri_buffer *buffer, size_t size);
void mri_append(mri_buffer *buffer, const void *data, size_t size);
// Makes the buffer `size` zeros.
void *mri_clear(mri_buffer *buffer, size_t size);
// Appends text, and leaves a NUL after it.
void mri_vprint(mri_buffer *buffer, const char *format, va_list arguments);
PRINTF(2) void mri_print(mri_buffer *buffer, const char *format, ...);
// Copies that end in a NUL and last as long as the plugin.
const char *mri_string(mr_text text);
mr_text mri_keep(const char *string);

// Appends to a WIT_LIST, while the plugin opens.
#define PUSH(list, ...)                                                                         \
    do {                                                                                        \
        (list).at = mri_resize((list).at, ((list).count + 1) * sizeof(__typeof__(*(list).at))); \
        (list).at[(list).count] = (__VA_ARGS__);                                                \
        (list).count++;                                                                         \
    } while (0)

// ---- failure.c ----

#define NO_ROW UINT32_MAX

// The row that a callback is handling.
extern mr_row mri_row;
extern bool mri_opening;
extern bool mri_failed;

// Fails the call, for something wrong with the settings, the columns or a row.
PRINTF(1) void mri_problem(const char *format, ...);
// Adds one of the names that the last problem could have used.
void mri_choice(size_t index, mr_text name);
// Stops the plugin, for something wrong with its code.
PRINTF(1) _Noreturn void mri_abort(const char *format, ...);
void mri_only_in_open(const char *function);
wit_failure mri_failure(void);

// ---- text.c ----

// How many bytes at the start are valid UTF-8.
size_t mri_utf8_prefix(mr_text text);

// ---- types.c ----

#define ARRAY MR_ARRAY_OF(0U)
#define ONE_OF(type) (1U << (type))
#define INTEGERS (ONE_OF(MR_INT16) | ONE_OF(MR_INT32) | ONE_OF(MR_INT64))
#define TIMES (ONE_OF(MR_DATE) | ONE_OF(MR_TIME) | ONE_OF(MR_TIMESTAMP) | ONE_OF(MR_TIMESTAMPTZ))
#define FLOATS (ONE_OF(MR_FLOAT32) | ONE_OF(MR_FLOAT64))
#define TEXTS (ONE_OF(MR_TEXT) | ONE_OF(MR_JSON) | ONE_OF(MR_NUMERIC))

static inline bool mri_is_one_of(mr_type type, unsigned types) { return type <= MR_BITS && (ONE_OF(type) & types); }

const char *mri_type_name(mr_type type);
// MR_ANY for a name that is not known.
mr_type mri_type_named(mr_text name);
// The bytes that a value takes, or 0 if that varies. A bool takes one until it is in a column.
size_t mri_width(mr_type type);
// Whether a plugin that asks for one type can read the other.
bool mri_accepts(mr_type wanted, mr_type actual);

// ---- settings.c ----

void mri_load_settings(const uint8_t *packed);
void mri_report_unknown_settings(void);

// ---- input.c ----

struct mr_input {
    const char *name;
    mr_type type;
    size_t width;
    // The column was not found, so all its rows are null.
    bool absent;
    mr_row rows;
    wit_column data;
    mr_input *items;
    mri_buffer *string;
};

mr_input *mri_new_input(const char *name, mr_type type);
// Points the column at its buffers, and returns those of the next column.
const wit_column *mri_bind(mr_input *column, const wit_column *data, mr_row rows);
// The bytes of a value that is not an array, as they are in a cell; `data` is NULL for a null.
mr_bytes mri_get_cell(const mr_input *column, mr_row row);

// ---- output.c ----

// A column's value in the row being made is its cell. An array's cell holds its items, packed.
struct mr_output {
    const char *name;
    mr_type type;
    size_t width;
    bool is_set;
    mri_buffer cell;
    // The item that mr_append last returned, which joins the cell when it can no longer change.
    mr_output *item;
    bool has_item;
    // For a column that `merge` combines.
    mr_input *stored;
    mr_input *fresh;
};

typedef WIT_LIST(mr_output *) mri_outputs;

mr_output *mri_declare(const char *function, const char *name, mr_type type);
// The cell's bytes; `data` is NULL for a null.
mr_bytes mri_cell(mr_output *column);
void mri_set_cell(mr_output *column, mr_bytes value);
// Makes every cell null.
void mri_clear_row(void);
// A packed cell is a 32-bit length, or UINT32_MAX for a null, and then the bytes.
void mri_pack(mri_buffer *to, mr_bytes cell);
mr_bytes mri_unpack(const uint8_t **from);

// ---- chunk.c ----

// Moves the cells of the columns into the chunk being filled, and leaves every cell null.
void mri_add_row(mri_outputs columns);
void mri_add_origin(mr_row row);
// Ends the chunk being filled if it has reached its bounds.
void mri_seal_if_full(void);
bool mri_has_sealed_chunk(void);
// Returns false if no row is waiting. The output lasts until the next row is added.
bool mri_take_chunk(wit_output *output);

// ---- step.c ----

typedef struct {
    wit_fields input;
    wit_lookups lookups;
    bool runs_ordered_steps;
    wit_plan plan;
    WIT_LIST(mr_input *) reads;
    mri_outputs outputs;
    // The pushed batch has `rows`, and the kind has handled `done` of them.
    mr_row rows;
    mr_row done;
    // What the kind does after a batch is bound, if anything, and for `next`.
    void (*push)(void);
    bool (*next)(wit_output *output);
} mri_step_state;

extern mri_step_state mri_step;

void mri_choose_kind(uint8_t kind, void (*push)(void), bool (*next)(wit_output *output));
void mri_open(void);

// ---- groups.c ----

// A group's state is followed by its key.
typedef struct mri_group {
    struct mri_group *next;
    uint32_t hash;
    size_t key_length;
    _Alignas(max_align_t) uint8_t state[];
} mri_group;

// Finds a group, or adds it with a state of zeros.
mri_group *mri_find_group(mr_bytes key, size_t state_size);
// Empties the table. Returns the first of its groups, which are linked in the order they came, for the caller to free.
mri_group *mri_take_groups(void);

// ---- bucket.c ----

// The start of the bucket that a row's time is in, in the column's own unit.
int64_t mri_bucket_of(const mr_input *time, mr_row row, mr_grain grain);

// ---- aggregate.c ----

void mri_check_aggregator(void);
void mri_flush(void);
wit_batch mri_merge(wit_batch stored, wit_batch fresh);

// ---- ordered.c ----

bool mri_is_ordered(void);
// Remembers a call of mr_group_by, which may come before the kind is chosen.
void mri_note_group_column(const mr_input *source, mr_output *column);
// Checks what was declared of groups and their order, and adds it to the plan.
void mri_plan_grouping(void);
void mri_emit_in_group(void);
void mri_flush_group(void);

#endif
