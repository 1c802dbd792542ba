// Write a Millrace plugin in C.
//
// Define mr_open. It reads the settings, names the columns, and picks a kind with mr_filter, mr_map, mr_transform,
// mr_aggregate or mr_ordered, whose callback then gets each row:
//
//     static const mr_input *path;
//     static mr_text prefix;
//
//     static bool keep(mr_row row) { return !mr_starts_with(mr_get_text(path, row), prefix); }
//
//     void mr_open(void) {
//         prefix = mr_text_of(mr_as_string(mr_setting("prefix"), "/health"));
//         path = mr_read("path", MR_TEXT);
//         mr_filter(keep);
//     }
//
// No call needs its result checked. A mistake in the settings or the columns is noted, the call returns something
// harmless, and all such mistakes are reported when mr_open returns. A mistake in the code, such as reading text as a
// number, stops the plugin with a message and its stack, as a failed assert does.
//
// The SDK owns all that it returns and copies all that it is given. What a plugin prints goes to the run's log.

#ifndef MILLRACE_H
#define MILLRACE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

// The plugin defines this. It is called once, before any row, and by `millrace check`.
void mr_open(void);

// Fails the run once the callback has returned, and names the row that it was given, if any. Takes printf's arguments.
#define mr_fail(...) mr_fail_at(__func__, __FILE__, __LINE__, __VA_ARGS__)
__attribute__((format(printf, 4, 5))) void mr_fail_at(const char *function, const char *file, int line,
                                                      const char *format, ...);

// Names the version of the plugin's logic. Change it whenever the same rows would give other results: metrics are then
// marked stale. Without it, every new build counts as a change.
void mr_behaviour(const char *version);

// ---- Types ----

// One of the types below, or MR_ARRAY_OF one.
typedef unsigned mr_type;
enum {
    MR_ANY,         // for reading a column of whatever type it has
    MR_BOOL,        // bool
    MR_INT16,       // int
    MR_INT32,       // int
    MR_INT64,       // int
    MR_FLOAT32,     // float
    MR_FLOAT64,     // float
    MR_DATE,        // int: days since 1970-01-01; INT32_MIN and INT32_MAX are the infinities
    MR_TIME,        // int: microseconds since midnight
    MR_TIMESTAMP,   // int: microseconds since 1970-01-01 on a wall clock; INT64_MIN and INT64_MAX are the infinities
    MR_TIMESTAMPTZ, // int: the same, in UTC
    MR_INTERVAL,    // interval
    MR_UUID,        // uuid
    MR_TEXT,        // text or string
    MR_JSON,        // text or string
    MR_NUMERIC,     // text or string, such as -12.50 or NaN; can be read as a float
    MR_BYTES,       // bytes
    MR_BITS,        // bits
};
#define MR_ARRAY_OF(type) ((type) | 0x100U)

// UTF-8 that does not end in a NUL. Print it with "%.*s" and MR_PRINT(text).
typedef struct {
    const char *data;
    size_t length;
} mr_text;
#define MR_PRINT(text) (int)(text).length, (text).data

typedef struct {
    const uint8_t *data;
    size_t length;
} mr_bytes;

// `length` bits, starting at the most significant bit of data[0].
typedef struct {
    const uint8_t *data;
    size_t length;
} mr_bits;

typedef struct {
    int32_t months;
    int32_t days;
    int64_t microseconds;
} mr_interval;

typedef struct {
    uint8_t bytes[16];
} mr_uuid;

mr_text mr_text_of(const char *string);
bool mr_equals(mr_text text, mr_text other);
bool mr_starts_with(mr_text text, mr_text prefix);
// Leaves out the spaces at both ends.
mr_text mr_trim(mr_text text);
// Moves the text before the next separator from `rest` to `piece`. Returns false when there are no more pieces.
bool mr_split(mr_text *rest, mr_text separator, mr_text *piece);

// ---- Settings ----

// A value in the step's `with` table, or NULL for one that is not there. It lasts as long as the plugin.
typedef struct mr_value mr_value;

// A setting that mr_open never asks for is reported as unknown.
const mr_value *mr_setting(const char *name);
const mr_value *mr_required_setting(const char *name);

// Each returns the fallback if the value is not there.
bool mr_as_bool(const mr_value *value, bool fallback);
int64_t mr_as_int(const mr_value *value, int64_t fallback);
double mr_as_float(const mr_value *value, double fallback);
const char *mr_as_string(const mr_value *value, const char *fallback);

// The items of a list.
size_t mr_item_count(const mr_value *list);
const mr_value *mr_item(const mr_value *list, size_t index);

// The members of a table, by name or one after another.
const mr_value *mr_member(const mr_value *table, const char *name);
size_t mr_member_count(const mr_value *table);
const char *mr_member_name(const mr_value *table, size_t index);

// ---- Reading ----

// A column of the input, of a lookup, or of an array's items.
typedef struct mr_input mr_input;
typedef uint32_t mr_row;

// The input columns that there are to read. Only mr_open may ask.
size_t mr_column_count(void);
const char *mr_column_name(size_t index);

// Asks for an input column, in mr_open. A narrower type is accepted too: a smaller integer for an integer, any number
// for MR_FLOAT64, and json or numeric for MR_TEXT.
const mr_input *mr_read(const char *name, mr_type type);
mr_type mr_type_of(const mr_input *column);

// A column of a lookup, and how many rows it has. Its values last as long as the plugin.
const mr_input *mr_lookup_column(const char *lookup, const char *name, mr_type type);
mr_row mr_lookup_rows(const char *lookup);

// The items of an array are the rows of `items` from `first` up to, but not including, `end`.
typedef struct {
    const mr_input *items;
    mr_row first;
    mr_row end;
} mr_array;

// A null reads as zero, or as empty. What points into the input lasts until the callback returns.
bool mr_is_null(const mr_input *column, mr_row row);
bool mr_get_bool(const mr_input *column, mr_row row);
int64_t mr_get_int(const mr_input *column, mr_row row);
double mr_get_float(const mr_input *column, mr_row row);
mr_text mr_get_text(const mr_input *column, mr_row row);
// A copy that ends in a NUL, for the C library. It lasts until the next such call for the column.
const char *mr_get_string(const mr_input *column, mr_row row);
mr_bytes mr_get_bytes(const mr_input *column, mr_row row);
mr_bits mr_get_bits(const mr_input *column, mr_row row);
mr_interval mr_get_interval(const mr_input *column, mr_row row);
mr_uuid mr_get_uuid(const mr_input *column, mr_row row);
mr_array mr_get_array(const mr_input *column, mr_row row);

// ---- Writing ----

// A column that the plugin yields, or an item of one.
typedef struct mr_output mr_output;

// Declares an output column, in mr_open. That of a map or a transform replaces an input column of the same name.
mr_output *mr_write(const char *name, mr_type type);
// Removes an input column from the rows that leave a map or a transform.
void mr_drop(const char *name);

// Each sets the column's value in the row being made, where it starts as a null. A number that is out of range, or
// text that is not UTF-8, fails the row.
void mr_set_null(mr_output *column);
void mr_set_bool(mr_output *column, bool value);
void mr_set_int(mr_output *column, int64_t value);
void mr_set_float(mr_output *column, double value);
void mr_set_text(mr_output *column, mr_text value);
// NULL sets a null.
void mr_set_string(mr_output *column, const char *value);
__attribute__((format(printf, 2, 3))) void mr_set_format(mr_output *column, const char *format, ...);
void mr_set_bytes(mr_output *column, const void *data, size_t length);
void mr_set_bits(mr_output *column, mr_bits value);
void mr_set_interval(mr_output *column, mr_interval value);
void mr_set_uuid(mr_output *column, mr_uuid value);
// Sets an empty array.
void mr_set_array(mr_output *column);
// Adds an item to an array, and returns it to be set: mr_set_int(mr_append(sizes), 7).
mr_output *mr_append(mr_output *column);
// Sets the value, or the null, that a column of the same type has.
void mr_copy(mr_output *column, const mr_input *from, mr_row row);

// ---- Filters, maps and transforms ----

// `keep` and `map` must depend only on the row and on what mr_open prepared: rows that are equal may share one call.
void mr_filter(bool (*keep)(mr_row row));
// `map` sets the output columns.
void mr_map(void (*map)(mr_row row));
// `transform` sets the output columns and calls mr_emit, any number of times.
void mr_transform(void (*transform)(mr_row row));
// Yields the row being made, and starts another. The rows made from one input row must fit in memory together.
void mr_emit(void);

// ---- Aggregators ----

// `add` updates the state that mr_group returns. `finish` sets the columns of mr_write_merged from a state, and frees
// what the state points to. A group is finished many times, each time with only the rows added since.
void mr_aggregate(size_t state_size, void (*add)(mr_row row), void (*finish)(void *state));

// Returns the state of the group that the key columns now name. It starts as zeros and stays where it is.
void *mr_group(void);

// Declares a key column that has the name, the type and the values of an input column.
void mr_group_by(const mr_input *column);
// Declares a key column that `add` sets before it calls mr_group.
mr_output *mr_write_key(const char *name, mr_type type);

// Weeks begin on Monday.
typedef enum { MR_SECOND, MR_MINUTE, MR_HOUR, MR_DAY, MR_WEEK, MR_MONTH, MR_QUARTER, MR_YEAR } mr_grain;

// Declares a key column that has the start, in UTC, of the bucket that a timestamptz, a timestamp or a date is in. A
// time bucket lets a reset or retention cover a range of time.
void mr_group_by_time(const char *name, const mr_input *time, mr_grain grain);
// Declares that a key which `add` sets is a time bucket, for buckets that begin in another IANA zone.
void mr_time_bucket(const mr_output *key, const mr_input *time, mr_grain grain, const char *zone);
// The start of the bucket that a timestamp is in.
int64_t mr_truncate(int64_t microseconds, mr_grain grain);

// How two partial results combine. MR_PLUGIN leaves it to the callback of mr_merge.
typedef enum { MR_SUM, MR_MIN, MR_MAX, MR_BIT_OR, MR_UNION, MR_FIRST, MR_LAST, MR_PLUGIN } mr_rule;

// Declares a column that `finish` sets.
mr_output *mr_write_merged(const char *name, mr_type type, mr_rule rule);

// `merge` reads a row of mr_stored and mr_fresh, and sets the MR_PLUGIN columns; it must be associative and
// commutative. A version that cannot read the stored `state_format` is activated only with a reset.
void mr_merge(void (*merge)(mr_row row), const char *state_format);
// Names another format that `merge` still reads.
void mr_older_state_format(const char *state_format);
const mr_input *mr_stored(const mr_output *column);
const mr_input *mr_fresh(const mr_output *column);

// ---- Ordered steps ----

// `add` is given each group's rows whole and in order, and then `finish` is called unless it is NULL. Both may set the
// columns of mr_write and mr_write_key and call mr_emit. A group's state starts as zeros; `finish` frees what it points
// to. Keep no more of a group than you need: it can be of any size.
//
// mr_group_by names the columns in which a group's rows agree, which are written for you. With none, all rows are one
// group. The columns of mr_write_key identify a row in its group.
void mr_ordered(size_t state_size, void (*add)(void *state, mr_row row), void (*finish)(void *state));

// Adds a column to those that order a group's rows, ascending with nulls last. One is needed.
void mr_order_by(const mr_input *column);
// Leaves out the rows with a null in a column.
void mr_not_null(const mr_input *column);
// Declares that a group gives at most one row, so that the columns of mr_group_by alone are the key.
void mr_one_row_per_group(void);

// Names the column that holds the time of one of the rows that its row was made from. That time is the first column of
// mr_order_by, and rows without it are left out. The next two need it, and spare the host recomputing whole groups.
void mr_time_column(const mr_output *column);
// Promises that consecutive rows further apart in time than this never affect the same output row.
void mr_gap_microseconds(int64_t microseconds);
// Promises instead that an output row has the time of one input row, and depends only on it and so many before it.
void mr_preceding_rows(uint32_t rows);

#ifdef __cplusplus
}
#endif

#endif
