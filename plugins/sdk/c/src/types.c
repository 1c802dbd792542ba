// Column types.

#include "internal.h"

#define TYPE(name, width, narrower) {name, name "[]", width, narrower}

static const struct {
    const char *name;
    const char *array_name;
    size_t width;
    // The other types that a plugin which asks for this one can read.
    unsigned narrower;
} types[] = {
    [MR_ANY] = TYPE("any", 0, ~0U),
    [MR_BOOL] = TYPE("bool", 1, 0),
    [MR_INT16] = TYPE("int16", 2, 0),
    [MR_INT32] = TYPE("int32", 4, ONE_OF(MR_INT16)),
    [MR_INT64] = TYPE("int64", 8, INTEGERS),
    [MR_FLOAT32] = TYPE("float32", 4, 0),
    [MR_FLOAT64] = TYPE("float64", 8, INTEGERS | FLOATS | ONE_OF(MR_NUMERIC)),
    [MR_DATE] = TYPE("date", 4, 0),
    [MR_TIME] = TYPE("time", 8, 0),
    [MR_TIMESTAMP] = TYPE("timestamp", 8, 0),
    [MR_TIMESTAMPTZ] = TYPE("timestamptz", 8, 0),
    [MR_INTERVAL] = TYPE("interval", 16, 0),
    [MR_UUID] = TYPE("uuid", 16, 0),
    [MR_TEXT] = TYPE("text", 0, TEXTS),
    [MR_JSON] = TYPE("json", 0, 0),
    [MR_NUMERIC] = TYPE("numeric", 0, 0),
    [MR_BYTES] = TYPE("bytes", 0, 0),
    [MR_BITS] = TYPE("bits", 0, 0),
};

static mr_type scalar(mr_type type) {
    if ((type & ~ARRAY) > MR_BITS) {
        mri_abort("%u is not a column type", type);
    }
    return type & ~ARRAY;
}

const char *mri_type_name(mr_type type) {
    return type & ARRAY ? types[scalar(type)].array_name : types[scalar(type)].name;
}

mr_type mri_type_named(mr_text name) {
    for (mr_type type = MR_BOOL; type <= MR_BITS; type++) {
        if (mr_equals(name, mr_text_of(types[type].name))) {
            return type;
        }
        if (mr_equals(name, mr_text_of(types[type].array_name))) {
            return MR_ARRAY_OF(type);
        }
    }
    return MR_ANY;
}

size_t mri_width(mr_type type) { return type & ARRAY ? 0 : types[scalar(type)].width; }

bool mri_accepts(mr_type wanted, mr_type actual) {
    bool same_shape = wanted == MR_ANY || (wanted & ARRAY) == (actual & ARRAY);
    return actual != MR_ANY &&
           (wanted == actual || (same_shape && mri_is_one_of(scalar(actual), types[scalar(wanted)].narrower)));
}
