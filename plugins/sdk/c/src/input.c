// Reading values in place, from the buffers that the host wrote.

#include "internal.h"

#include <stdlib.h>
#include <string.h>

mr_input *mri_new_input(const char *name, mr_type type) {
    mr_input *column = mri_zeroed(sizeof *column);
    *column =
        (mr_input){.name = name, .type = type, .width = mri_width(type), .string = mri_zeroed(sizeof(mri_buffer))};
    if (type & ARRAY) {
        column->items = mri_new_input(name, type & ~ARRAY);
    }
    return column;
}

const wit_column *mri_bind(mr_input *column, const wit_column *data, mr_row rows) {
    column->data = *data;
    column->rows = rows;
    return column->items ? mri_bind(column->items, data + 1, data[1].length) : data + 1;
}

mr_type mr_type_of(const mr_input *column) { return column->type; }

static bool bit(const uint8_t *bits, uint32_t index) { return bits[index / 8] >> (index % 8) & 1; }

// Finds the number of a row's value, and returns false if that is null.
static bool locate(const mr_input *column, mr_row row, uint32_t *index) {
    if (row >= column->rows) {
        if (!column->absent) {
            mri_abort("column `%s` has %u rows here, so it has no row %u", column->name, column->rows, row);
        }
        return false;
    }
    *index = column->data.has_keys ? column->data.keys.at[row] : row;
    return !column->data.validity.count || bit(column->data.validity.at, *index);
}

mr_bytes mri_get_cell(const mr_input *column, mr_row row) {
    static const uint8_t booleans[] = {false, true};
    const wit_column *data = &column->data;
    uint32_t i;
    if (!locate(column, row, &i)) {
        return (mr_bytes){NULL, 0};
    }
    if (!column->width) {
        return (mr_bytes){data->values.at + data->offsets.at[i], data->offsets.at[i + 1] - data->offsets.at[i]};
    }
    if (column->type == MR_BOOL) {
        return (mr_bytes){&booleans[bit(data->values.at, i)], 1};
    }
    return (mr_bytes){data->values.at + i * column->width, column->width};
}

static void expect(const char *function, const mr_input *column, bool suits) {
    if (!suits && !column->absent) {
        mri_abort("%s cannot read column `%s`, which is %s", function, column->name, mri_type_name(column->type));
    }
}

static mr_bytes get(const char *function, const mr_input *column, mr_row row, unsigned types) {
    expect(function, column, mri_is_one_of(column->type, types));
    return mri_get_cell(column, row);
}

// A cell as a value of a type, or zero for a null. Nothing promises that the bytes are aligned.
#define LOAD(type, cell) (*(type *)load(&(type){0}, cell, sizeof(type)))

static void *load(void *to, mr_bytes cell, size_t size) { return cell.data ? memcpy(to, cell.data, size) : to; }

bool mr_is_null(const mr_input *column, mr_row row) { return !locate(column, row, &(uint32_t){0}); }

bool mr_get_bool(const mr_input *column, mr_row row) { return LOAD(bool, get(__func__, column, row, ONE_OF(MR_BOOL))); }

int64_t mr_get_int(const mr_input *column, mr_row row) {
    mr_bytes cell = get(__func__, column, row, INTEGERS | TIMES);
    if (cell.length == 2) {
        return LOAD(int16_t, cell);
    }
    return cell.length == 4 ? LOAD(int32_t, cell) : LOAD(int64_t, cell);
}

double mr_get_float(const mr_input *column, mr_row row) {
    if (mri_is_one_of(column->type, INTEGERS)) {
        return (double)mr_get_int(column, row);
    }
    if (column->type == MR_NUMERIC) {
        return strtod(mr_get_string(column, row), NULL);
    }
    mr_bytes cell = get(__func__, column, row, FLOATS);
    return cell.length == 4 ? LOAD(float, cell) : LOAD(double, cell);
}

mr_text mr_get_text(const mr_input *column, mr_row row) {
    mr_bytes cell = get(__func__, column, row, TEXTS);
    return (mr_text){cell.data ? (const char *)cell.data : "", cell.length};
}

const char *mr_get_string(const mr_input *column, mr_row row) {
    mr_bytes cell = get(__func__, column, row, TEXTS);
    column->string->length = 0;
    mri_append(column->string, cell.data, cell.length);
    *mri_extend(column->string, 1) = '\0';
    return (const char *)column->string->data;
}

mr_bytes mr_get_bytes(const mr_input *column, mr_row row) {
    return get(__func__, column, row, ONE_OF(MR_BYTES) | TEXTS);
}

mr_bits mr_get_bits(const mr_input *column, mr_row row) {
    mr_bytes cell = get(__func__, column, row, ONE_OF(MR_BITS));
    return cell.data ? (mr_bits){cell.data + 1, (cell.length - 1) * 8 - cell.data[0]} : (mr_bits){NULL, 0};
}

mr_interval mr_get_interval(const mr_input *column, mr_row row) {
    return LOAD(mr_interval, get(__func__, column, row, ONE_OF(MR_INTERVAL)));
}

mr_uuid mr_get_uuid(const mr_input *column, mr_row row) {
    return LOAD(mr_uuid, get(__func__, column, row, ONE_OF(MR_UUID)));
}

mr_array mr_get_array(const mr_input *column, mr_row row) {
    expect(__func__, column, column->items != NULL);
    uint32_t i;
    if (!locate(column, row, &i)) {
        return (mr_array){column->items, 0, 0};
    }
    return (mr_array){column->items, column->data.offsets.at[i], column->data.offsets.at[i + 1]};
}
