// The records of wit/plugin.wit and villain.wit as the canonical ABI lays them out.
// Generated bindings would not let a guest lie about them.
#pragma once

#include <stdint.h>

#define LIST(item)    \
    struct {          \
        item *at;     \
        uint32_t len; \
    }

typedef LIST(const char) String;
typedef LIST(const uint8_t) Bytes;
typedef LIST(const uint32_t) Words;
typedef LIST(const String) Strings;

// A field, a merge rule or an extension.
typedef struct {
    String name, value;
} Pair;
typedef LIST(const Pair) Pairs;

typedef struct {
    uint32_t length;
    Bytes validity;
    Words offsets;
    Bytes values;
    uint8_t has_keys;
    Words keys;
} Column;

typedef struct {
    uint32_t rows;
    Column *columns;
    uint32_t column_count;
} Batch;

enum { FILTER, MAP, TRANSFORM, AGGREGATOR };

typedef struct {
    uint8_t kind;
    Strings reads;
    Pairs output;
    Strings drops, key;
    Pairs merge;
    uint8_t has_time;
    String time[4];
    String state_format;
    Strings older_state_formats;
    String behaviour;
    Pairs extensions;
} Plan;

enum { MASK, ROWS, DERIVED };

typedef struct {
    uint8_t tag;
    union {
        Bytes mask;
        struct {
            Batch batch;
            Words origins;
        };
    };
} Output;

enum { SETTINGS, ROW, OTHER };

typedef struct {
    uint8_t tag;
    union {
        String message;
        struct {
            uint32_t row;
            String row_message;
        };
    };
} Failure;

// What any of the five functions returns.
typedef struct {
    uint8_t failed;
    union {
        Plan plan;
        Batch merged;
        struct {
            uint8_t has_output;
            Output output;
        };
        Failure failure;
    };
} Answer;

typedef struct {
    uint8_t failed;
    uint32_t handle;
} Opened;

#define STEP(name) __attribute__((export_name("millrace:plugin/step@1.0.0#" name)))
#define SOCKETS(interface, name) __attribute__((import_module("wasi:sockets/" interface "@0.2.0"), import_name(name)))

SOCKETS("instance-network", "instance-network") uint32_t instance_network(void);
SOCKETS("ip-name-lookup", "resolve-addresses")
void resolve_addresses(uint32_t network, const char *name, uint32_t length, Opened *result);
SOCKETS("tcp-create-socket", "create-tcp-socket") void create_tcp_socket(uint32_t family, Opened *result);
SOCKETS("tcp", "[method]tcp-socket.start-connect")
void start_connect(uint32_t socket, uint32_t network, uint32_t family, uint32_t port, uint32_t a, uint32_t b,
                   uint32_t c, uint32_t d, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, uint32_t, Opened *result);
