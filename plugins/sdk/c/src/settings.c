// The step's `with` table, which the host writes as MessagePack.

#include "internal.h"

#include <string.h>

typedef enum { NOTHING, BOOLEAN, INTEGER, FLOAT, STRING, LIST, TABLE } shape;

static const char *const shape_names[] = {"nothing",  "a boolean", "an integer", "a float",
                                          "a string", "a list",    "a table"};

struct mr_value {
    shape shape;
    // Its name in its table, and its whole path for messages.
    const char *name;
    const char *path;
    int64_t integer;
    double real;
    const char *string;
    WIT_LIST(mr_value) children;
    // The names that the plugin has looked for in a table.
    wit_texts *asked;
};

static mr_value settings;
static const uint8_t *unread;

static uint64_t take_unsigned(unsigned size) {
    uint64_t number = 0;
    while (size--) {
        number = number << 8 | *unread++;
    }
    return number;
}

static mr_value integer(int64_t number) { return (mr_value){.shape = INTEGER, .integer = number}; }

static mr_value real(double number) { return (mr_value){.shape = FLOAT, .real = number}; }

static mr_value take_string(uint64_t length) {
    mr_text text = {(const char *)unread, (size_t)length};
    unread += length;
    return (mr_value){.shape = STRING, .string = mri_string(text)};
}

static mr_value take_float(unsigned size) {
    union {
        uint64_t bits;
        float narrow;
        double wide;
    } number = {take_unsigned(size)};
    return real(size == 4 ? number.narrow : number.wide);
}

static mr_value take_value(const char *path);

static mr_value take_children(shape shape, uint64_t count, const char *path) {
    mr_value parent = {.shape = shape,
                       .children = {mri_zeroed((size_t)count * sizeof(mr_value)), (size_t)count},
                       .asked = mri_zeroed(sizeof(wit_texts))};
    for (size_t i = 0; i < count; i++) {
        const char *name = shape == TABLE ? take_value("").string : NULL;
        mri_buffer child_path = {0};
        if (name) {
            mri_print(&child_path, "%s%s%s", path, *path ? "." : "", name);
        } else {
            mri_print(&child_path, "%s[%zu]", path, i);
        }
        parent.children.at[i] = take_value((const char *)child_path.data);
        parent.children.at[i].name = name;
        parent.children.at[i].path = (const char *)child_path.data;
    }
    return parent;
}

static mr_value take_value(const char *path) {
    uint8_t tag = *unread++;
    switch (tag) {
    case 0x80 ... 0x8f:
        return take_children(TABLE, tag & 0x0f, path);
    case 0x90 ... 0x9f:
        return take_children(LIST, tag & 0x0f, path);
    case 0xa0 ... 0xbf:
        return take_string(tag & 0x1f);
    case 0xc0:
        return (mr_value){.shape = NOTHING};
    case 0xc2 ... 0xc3:
        return (mr_value){.shape = BOOLEAN, .integer = tag & 1};
    case 0xc4 ... 0xc6:
        return take_string(take_unsigned(1U << (tag - 0xc4)));
    case 0xca ... 0xcb:
        return take_float(4U << (tag - 0xca));
    case 0xcc ... 0xcf: {
        uint64_t number = take_unsigned(1U << (tag - 0xcc));
        return number > INT64_MAX ? real((double)number) : integer((int64_t)number);
    }
    case 0xd0:
        return integer((int8_t)take_unsigned(1));
    case 0xd1:
        return integer((int16_t)take_unsigned(2));
    case 0xd2:
        return integer((int32_t)take_unsigned(4));
    case 0xd3:
        return integer((int64_t)take_unsigned(8));
    case 0xd9 ... 0xdb:
        return take_string(take_unsigned(1U << (tag - 0xd9)));
    case 0xdc ... 0xdd:
        return take_children(LIST, take_unsigned(2U << (tag - 0xdc)), path);
    case 0xde ... 0xdf:
        return take_children(TABLE, take_unsigned(2U << (tag - 0xde)), path);
    case 0x00 ... 0x7f:
    case 0xe0 ... 0xff:
        return integer((int8_t)tag);
    default:
        mri_abort("the settings hold a MessagePack value of unknown type 0x%x", tag);
    }
}

void mri_load_settings(const uint8_t *packed) {
    unread = packed;
    settings = take_value("");
}

// Whether the value is there and has the shape. If it has another, that is a problem.
static bool is(const mr_value *value, shape wanted) {
    if (value && value->shape != wanted) {
        mri_problem("setting `%s` must be %s, not %s", value->path, shape_names[wanted], shape_names[value->shape]);
    }
    return value && value->shape == wanted;
}

static const mr_value *child(const mr_value *parent, size_t index) {
    return index < parent->children.count && parent->children.at[index].shape ? &parent->children.at[index] : NULL;
}

static bool was_asked_for(const mr_value *table, const char *name) {
    for (size_t i = 0; i < table->asked->count; i++) {
        if (strcmp(table->asked->at[i].data, name) == 0) {
            return true;
        }
    }
    return false;
}

const mr_value *mr_member(const mr_value *table, const char *name) {
    if (!is(table, TABLE)) {
        return NULL;
    }
    if (mri_opening && !was_asked_for(table, name)) {
        PUSH(*table->asked, mri_keep(name));
    }
    size_t index = 0;
    while (index < table->children.count && strcmp(table->children.at[index].name, name) != 0) {
        index++;
    }
    return child(table, index);
}

const mr_value *mr_setting(const char *name) { return mr_member(&settings, name); }

const mr_value *mr_required_setting(const char *name) {
    const mr_value *value = mr_setting(name);
    if (!value) {
        mri_problem("setting `%s` is missing", name);
    }
    return value;
}

bool mr_as_bool(const mr_value *value, bool fallback) { return is(value, BOOLEAN) ? value->integer != 0 : fallback; }

int64_t mr_as_int(const mr_value *value, int64_t fallback) { return is(value, INTEGER) ? value->integer : fallback; }

double mr_as_float(const mr_value *value, double fallback) {
    if (value && value->shape == INTEGER) {
        return (double)value->integer;
    }
    return is(value, FLOAT) ? value->real : fallback;
}

const char *mr_as_string(const mr_value *value, const char *fallback) {
    return is(value, STRING) ? value->string : fallback;
}

size_t mr_item_count(const mr_value *list) { return is(list, LIST) ? list->children.count : 0; }

const mr_value *mr_item(const mr_value *list, size_t index) { return is(list, LIST) ? child(list, index) : NULL; }

size_t mr_member_count(const mr_value *table) { return is(table, TABLE) ? table->children.count : 0; }

const char *mr_member_name(const mr_value *table, size_t index) {
    return index < mr_member_count(table) ? table->children.at[index].name : NULL;
}

static void report_unknown(const mr_value *parent) {
    // A nested table that mr_open did not look into may be meant for later.
    bool was_read = parent->shape == TABLE && (parent == &settings || parent->asked->count);
    for (size_t i = 0; i < parent->children.count; i++) {
        const mr_value *value = &parent->children.at[i];
        if (!was_read || was_asked_for(parent, value->name)) {
            report_unknown(value);
            continue;
        }
        mri_problem("unknown setting `%s`", value->path);
        for (size_t choice = 0; choice < parent->asked->count; choice++) {
            mri_choice(choice, parent->asked->at[choice]);
        }
    }
}

void mri_report_unknown_settings(void) { report_unknown(&settings); }
