// Setting the values of the row being made.

#include "internal.h"

#include <string.h>

static mr_output *new_output(const char *name, mr_type type) {
    mr_output *column = mri_zeroed(sizeof *column);
    *column = (mr_output){.name = name, .type = type, .width = mri_width(type)};
    if (type & ARRAY) {
        column->item = new_output(name, type & ~ARRAY);
    }
    return column;
}

mr_output *mri_declare(const char *function, const char *name, mr_type type) {
    mri_only_in_open(function);
    // After a problem, the type may be that of an input column that was not found.
    if ((type & ~ARRAY) == MR_ANY && !mri_failed) {
        mri_abort("column `%s` needs a type; mr_type_of gives that of an input column", name);
    }
    mr_text kept = mri_keep(name);
    mr_output *column = new_output(kept.data, type);
    PUSH(mri_step.outputs, column);
    PUSH(mri_step.plan.output, (wit_field){kept, mr_text_of(mri_type_name(type))});
    return column;
}

mr_output *mr_write(const char *name, mr_type type) { return mri_declare(__func__, name, type); }

void mri_pack(mri_buffer *to, mr_bytes cell) {
    uint32_t length = cell.data ? cell.length : UINT32_MAX;
    mri_append(to, &length, sizeof length);
    mri_append(to, cell.data, cell.length);
}

mr_bytes mri_unpack(const uint8_t **from) {
    uint32_t length;
    memcpy(&length, *from, sizeof length);
    mr_bytes cell = length == UINT32_MAX ? (mr_bytes){NULL, 0} : (mr_bytes){*from + sizeof length, length};
    *from += sizeof length + cell.length;
    return cell;
}

static void close_item(mr_output *array) {
    mr_output *item = array->item;
    mri_pack(&array->cell, item->is_set ? (mr_bytes){item->cell.data, item->cell.length} : (mr_bytes){NULL, 0});
    array->has_item = false;
}

mr_bytes mri_cell(mr_output *column) {
    if (column->has_item) {
        close_item(column);
    }
    return column->is_set ? (mr_bytes){column->cell.data, column->cell.length} : (mr_bytes){NULL, 0};
}

void mr_set_null(mr_output *column) {
    column->is_set = column->has_item = false;
    column->cell.length = 0;
}

void mri_clear_row(void) {
    for (size_t i = 0; i < mri_step.outputs.count; i++) {
        mr_set_null(mri_step.outputs.at[i]);
    }
}

static void set(mr_output *column, const void *data, size_t size) {
    mr_set_null(column);
    mri_append(&column->cell, data, size);
    column->is_set = true;
}

void mri_set_cell(mr_output *column, mr_bytes value) {
    if (value.data) {
        set(column, value.data, value.length);
    } else {
        mr_set_null(column);
    }
}

static void expect(const char *function, const mr_output *column, bool suits) {
    if (!suits) {
        mri_abort("%s cannot set column `%s`, which is %s", function, column->name, mri_type_name(column->type));
    }
}

void mr_set_bool(mr_output *column, bool value) {
    expect(__func__, column, column->type == MR_BOOL);
    set(column, &value, sizeof value);
}

void mr_set_int(mr_output *column, int64_t value) {
    expect(__func__, column, mri_is_one_of(column->type, INTEGERS | TIMES));
    if ((column->width == 2 && value != (int16_t)value) || (column->width == 4 && value != (int32_t)value) ||
        (column->type == MR_TIME && (value < 0 || value > INT64_C(86400000000)))) {
        mri_problem("column `%s`: an integer is out of range for %s", column->name, mri_type_name(column->type));
    }
    set(column, &value, sizeof value);
    column->cell.length = column->width; // The low bytes come first.
}

void mr_set_float(mr_output *column, double value) {
    expect(__func__, column, mri_is_one_of(column->type, FLOATS));
    if (column->type == MR_FLOAT32) {
        set(column, &(float){(float)value}, sizeof(float));
    } else {
        set(column, &value, sizeof value);
    }
}

static void check_text(const char *function, const mr_output *column) {
    expect(function, column, mri_is_one_of(column->type, TEXTS));
    if (mri_utf8_prefix((mr_text){(const char *)column->cell.data, column->cell.length}) < column->cell.length) {
        mri_problem("column `%s`: text is not UTF-8", column->name);
    }
}

void mr_set_text(mr_output *column, mr_text value) {
    set(column, value.data, value.length);
    check_text(__func__, column);
}

void mr_set_string(mr_output *column, const char *value) {
    mri_set_cell(column, (mr_bytes){(const uint8_t *)value, mr_text_of(value).length});
    check_text(__func__, column);
}

void mr_set_format(mr_output *column, const char *format, ...) {
    set(column, NULL, 0);
    va_list arguments;
    va_start(arguments, format);
    mri_vprint(&column->cell, format, arguments);
    va_end(arguments);
    check_text(__func__, column);
}

void mr_set_bytes(mr_output *column, const void *data, size_t length) {
    expect(__func__, column, column->type == MR_BYTES);
    set(column, data, length);
}

void mr_set_bits(mr_output *column, mr_bits value) {
    expect(__func__, column, column->type == MR_BITS);
    uint8_t unused = -value.length % 8;
    set(column, &unused, 1);
    mri_append(&column->cell, value.data, (value.length + unused) / 8);
    column->cell.data[column->cell.length - 1] &= 0xff << unused;
}

void mr_set_interval(mr_output *column, mr_interval value) {
    expect(__func__, column, column->type == MR_INTERVAL);
    set(column, &value, sizeof value);
}

void mr_set_uuid(mr_output *column, mr_uuid value) {
    expect(__func__, column, column->type == MR_UUID);
    set(column, &value, sizeof value);
}

void mr_set_array(mr_output *column) {
    expect(__func__, column, column->item != NULL);
    set(column, NULL, 0);
}

mr_output *mr_append(mr_output *column) {
    expect(__func__, column, column->item != NULL);
    if (column->has_item) {
        close_item(column);
    }
    mr_set_null(column->item);
    column->is_set = column->has_item = true;
    return column->item;
}

void mr_copy(mr_output *column, const mr_input *from, mr_row row) {
    if (column->type != from->type) {
        mri_abort("mr_copy cannot set column `%s`, which is %s, from `%s`, which is %s", column->name,
                  mri_type_name(column->type), from->name, mri_type_name(from->type));
    }
    if (!column->item) {
        mri_set_cell(column, mri_get_cell(from, row));
    } else if (mr_is_null(from, row)) {
        mr_set_null(column);
    } else {
        mr_array array = mr_get_array(from, row);
        mr_set_array(column);
        for (mr_row item = array.first; item < array.end; item++) {
            mri_pack(&column->cell, mri_get_cell(array.items, item));
        }
    }
}
