// The records of wit/plugin.wit as the canonical ABI lays them out in 32-bit memory. They do not change within a major
// version. A list or a string is an address and a length; a variant is its case's number and then its payload.

#ifndef MILLRACE_CONTRACT_H
#define MILLRACE_CONTRACT_H

#include "../millrace.h"

#define WIT_LIST(type) \
    struct {           \
        type *at;      \
        size_t count;  \
    }

typedef struct {
    mr_text first;
    mr_text second;
} wit_pair;

typedef struct {
    mr_text name;
    mr_text type_name;
} wit_field;

typedef WIT_LIST(uint8_t) wit_bytes;
typedef WIT_LIST(uint32_t) wit_numbers;
typedef WIT_LIST(mr_text) wit_texts;
typedef WIT_LIST(wit_pair) wit_pairs;
typedef WIT_LIST(wit_field) wit_fields;

typedef struct {
    uint32_t length;
    wit_bytes validity;
    wit_numbers offsets;
    wit_bytes values;
    bool has_keys;
    wit_numbers keys;
} wit_column;

typedef struct {
    uint32_t rows;
    WIT_LIST(wit_column) columns;
} wit_batch;

typedef struct {
    mr_text name;
    wit_fields fields;
    wit_batch data;
} wit_lookup;

typedef WIT_LIST(wit_lookup) wit_lookups;

enum { WIT_FILTER, WIT_MAP, WIT_TRANSFORM, WIT_AGGREGATOR };

typedef struct {
    uint8_t kind;
    wit_texts reads;
    wit_fields output;
    wit_texts drops;
    wit_texts key;
    wit_pairs merge;
    bool has_time;
    struct {
        mr_text column;
        mr_text grain;
        mr_text zone;
        mr_text source;
    } time;
    mr_text state_format;
    wit_texts older_state_formats;
    mr_text behaviour;
    wit_pairs extensions;
} wit_plan;

enum { WIT_MASK, WIT_ROWS, WIT_DERIVED };

typedef struct {
    uint8_t tag;
    union {
        wit_bytes mask;
        struct {
            wit_batch data;
            wit_numbers origins;
        };
    };
} wit_output;

enum { WIT_BAD_SETTINGS, WIT_BAD_ROW, WIT_OTHER };

typedef struct {
    uint8_t tag;
    union {
        mr_text message;
        struct {
            uint32_t row;
            mr_text message;
        } bad_row;
    };
} wit_failure;

// The result of any of the five functions.
typedef struct {
    bool failed;
    union {
        wit_failure failure;
        wit_plan plan;
        struct {
            bool has_output;
            wit_output output;
        };
        wit_batch merged;
    };
} wit_result;

_Static_assert(sizeof(wit_column) == 40 && sizeof(wit_result) == 116, "a plugin must be compiled for wasm32");

#endif
