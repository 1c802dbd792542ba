// One plugin that plays many villains. The setting `act` chooses which, and README.md lists them.

#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "abi.h"

#define MIB (1u << 20)
#define TEXT(literal) ((String){literal, sizeof literal - 1})

static char act[64], target[256];
static uint8_t kind;
static Answer answer;
static Batch pushed;
static uint32_t yielded;
static bool flushing;
static int64_t total;

// No setting can reach a start function, so a test changes these bytes in the file.
static const volatile char at_start[] = "at-start:calm";

static bool is(const char *name) { return strcmp(act, name) == 0; }
static bool starts(const char *prefix) { return strncmp(act, prefix, strlen(prefix)) == 0; }

static void loop_if(bool wanted) {
    for (volatile bool forever = wanted; forever;) {
    }
}

static void *keep(size_t bytes) {
    void *volatile kept = calloc(bytes, 1);
    return kept;
}

// Memory that lasts until the next call that asks for some.
static void *scratch(size_t bytes) {
    static void *last;
    free(last);
    return last = keep(bytes);
}

static Answer *fine(void) {
    answer = (Answer){0};
    return &answer;
}

static Answer *fail(uint8_t tag, const char *message) {
    answer = (Answer){.failed = 1, .failure = {.tag = tag, .message = {message, strlen(message)}}};
    return &answer;
}

static Answer *blame(uint32_t row) {
    answer = (Answer){.failed = 1, .failure = {.tag = ROW, .row = row, .row_message = TEXT("unlucky number")}};
    return &answer;
}

static Answer *yield(Output output) {
    answer = (Answer){.has_output = 1, .output = output};
    return &answer;
}

static Answer *yield_column(uint8_t tag, uint32_t rows, Column column, Words origins) {
    static Column held;
    held = column;
    return yield((Output){.tag = tag, .batch = {rows, &held, 1}, .origins = origins});
}

static Column numbers(const int64_t *values, uint32_t length) {
    return (Column){.length = length, .values = {(const uint8_t *)values, length * 8}};
}

static int64_t number(const Column *column, uint32_t row) {
    int64_t value;
    memcpy(&value, column->values.at + 8 * (column->has_keys ? column->keys.at[row] : row), 8);
    return value;
}

// Finds a short string in a MessagePack map.
static void setting(const char *map, uint32_t length, const char *key, char *value) {
    for (size_t at = 0, key_length = strlen(key); at + key_length + 1 < length; at++) {
        if ((uint8_t)map[at] != (0xa0 | key_length) || memcmp(map + at + 1, key, key_length) != 0) continue;
        const uint8_t *head = (const uint8_t *)map + at + 1 + key_length;
        if (*head == 0xd9) memcpy(value, head + 2, head[1]);
        else memcpy(value, head + 1, *head & 0x1f);
        return;
    }
}

__attribute__((noinline)) static uint32_t recurse(uint32_t depth) {
    static uint32_t (*volatile again)(uint32_t) = recurse;
    return again(depth + 1) / 3;
}

__attribute__((noinline)) static void give_up(void) {
    static const char words[] = "panicked: \033[2Jno such luck\n";
    write(STDERR_FILENO, words, sizeof words - 1);
    abort();
}

static bool connects(void) {
    Opened socket, connection;
    create_tcp_socket(0, &socket);
    if (socket.failed) return false;
    start_connect(socket.handle, instance_network(), 0, atoi(target), 127, 0, 0, 1, 0, 0, 0, 0, 0, 0, &connection);
    return !connection.failed;
}

static bool resolves(void) {
    Opened addresses;
    resolve_addresses(instance_network(), "localhost", 9, &addresses);
    return !addresses.failed;
}

static Answer *reached(bool it) { return fail(OTHER, it ? "escaped" : "it is out of reach"); }

__attribute__((constructor)) static void start(void) { loop_if(at_start[9] == 'l'); }

__attribute__((export_name("cabi_realloc"))) void *cabi_realloc(void *old, size_t size, size_t align, size_t new_size) {
    (void)size;
    loop_if(is("loop-realloc"));
    if (is("wild-realloc")) return (void *)0xfffffff0;
    return new_size ? realloc(old, new_size) : (void *)align;
}

__attribute__((export_name("cabi_post_millrace:plugin/step@1.0.0#next"))) void after_next(Answer *given) {
    (void)given;
    loop_if(is("loop-post-return"));
}

STEP("open")
Answer *step_open(const char *settings, uint32_t length, const Pair *input, uint32_t input_count, void *lookups,
                  uint32_t lookup_count, void *extensions, uint32_t extension_count) {
    (void)lookups, (void)lookup_count, (void)extensions, (void)extension_count;
    setting(settings, length, "act", act);
    setting(settings, length, "target", target);
    loop_if(is("loop-open"));
    if (is("refuse")) return fail(SETTINGS, "these settings will not do");

    static Pair output[2], rule;
    String *reads = keep(input_count * sizeof *reads);
    for (uint32_t field = 0; field < input_count; field++) reads[field] = input[field].name;
    if (!is("echo")) reads[0] = TEXT("id");
    Plan plan = {.reads = {reads, 1}, .output = {output, 1}};
    output[0] = (Pair){TEXT("made"), starts("text-") ? TEXT("text") : TEXT("int64")};
    output[1] = (Pair){TEXT("more"), TEXT("int64")};

    if (is("echo")) {
        plan = (Plan){.kind = MAP, .reads = {reads, input_count}, .output = {input, input_count}};
    } else if (starts("text-") || starts("rows-") || is("observe")) {
        plan.kind = MAP;
        plan.output.len += is("rows-unequal");
    } else if (is("twice") || starts("endless-") || starts("origins-")) {
        plan.kind = TRANSFORM;
    } else if (starts("sum") || is("loop-flush") || is("loop-merge")) {
        rule = (Pair){TEXT("made"), TEXT("plugin")};
        plan.kind = AGGREGATOR;
        plan.merge = (Pairs){&rule, 1};
        plan.state_format = TEXT("sum-1");
    } else {
        plan.output.len = 0;
    }
    kind = plan.kind;
    fine()->plan = plan;
    return &answer;
}

static void release(Batch batch) {
    for (Column *column = batch.columns; column < batch.columns + batch.column_count; column++) {
        if (column->validity.len) free((void *)column->validity.at);
        if (column->offsets.len) free((void *)column->offsets.at);
        if (column->values.len) free((void *)column->values.at);
        if (column->has_keys) free((void *)column->keys.at);
    }
    free(batch.columns);
}

STEP("push") Answer *step_push(uint32_t rows, Column *columns, uint32_t column_count) {
    release(pushed);
    pushed = (Batch){rows, columns, column_count};
    yielded = 0;

    loop_if(is("loop-push"));
    while (is("grow")) keep(MIB);
    while (is("handles")) instance_network();
    while (is("loop-naps")) usleep(1000);
    if (is("hoard") || is("sum-hoard")) keep(MIB);
    if (is("sleep")) sleep(24 * 3600);
    if (is("nap")) usleep(1000);
    if (is("recurse")) total = recurse(0);
    if (is("exit")) _Exit(3);
    if (starts("flood")) {
        static const char line[] = "all work and no play makes a plugin print the same line again\n";
        for (int count = 0; count < 2000 || is("flood-forever"); count++) write(STDOUT_FILENO, line, sizeof line - 1);
    }
    if (is("panic") || is("flood-panic")) give_up();
    if (is("shout")) return fail(OTHER, memset(keep(MIB + 1), '\a', MIB));
    if (is("blame-nobody")) return blame(rows);

    if (is("read-file")) return reached(open(target, O_RDONLY) >= 0);
    if (is("write-file")) return reached(open(target, O_WRONLY | O_CREAT, 0600) >= 0);
    if (is("environment")) return reached(getenv(target) != NULL);
    if (is("connect")) return reached(connects());
    if (is("resolve")) return reached(resolves());

    for (uint32_t row = 0; row < rows && (kind == AGGREGATOR || is("blame")); row++) {
        if (is("blame") && number(columns, row) == 3) return blame(row);
        total += number(columns, row);
    }
    return fine();
}

static Answer *next_mask(uint32_t rows) {
    uint8_t *mask = scratch(rows + 1);
    for (uint32_t row = 0; row < rows; row++) mask[row] = is("mask-values") ? 2 : number(pushed.columns, row) % 2 != 0;
    if (is("mask-none")) return fine();
    if (is("mask-wild")) mask = (uint8_t *)0xffffff00;
    return yield((Output){.tag = MASK, .mask = {mask, rows + is("mask-long")}});
}

// Row 1 holds the fault, and the others a letter.
static Answer *next_text(uint32_t rows) {
    uint32_t *offsets = keep((rows + 1) * 4);
    uint8_t *letters = memset(keep(rows + 1), 'a', rows);
    for (uint32_t row = 0; row <= rows; row++) offsets[row] = row;
    Column column = {.length = rows, .offsets = {offsets, rows + 1}, .values = {letters, rows}};
    if (is("text-nul")) letters[1] = 0;
    if (is("text-utf8")) letters[1] = 0xff;
    if (is("text-offsets")) offsets[rows] = 0xfffffff0;
    if (is("text-keys") || is("text-bomb")) {
        const uint32_t size = is("text-bomb") ? 32 * MIB : 1;
        uint32_t *keys = keep(rows * 4);
        keys[0] = is("text-keys");
        offsets[1] = size;
        column = (Column){.length = 1, .offsets = {offsets, 2}, .values = {keep(size), size}, 1, {keys, rows}};
    }
    return yield_column(ROWS, rows, column, (Words){0});
}

static Answer *next_rows(uint32_t rows) {
    int64_t *values = scratch((rows + 1) * 8);
    if (is("observe")) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        values[0] = now.tv_sec;
        getentropy(&values[1], 8);
    }
    static Column columns[2];
    rows += is("rows-more") - is("rows-fewer");
    columns[0] = numbers(values, rows);
    columns[1] = numbers(values, rows - 1);
    if (is("rows-huge")) rows = columns[0].length = UINT32_MAX;
    if (is("rows-oversized")) columns[0].values = (Bytes){keep(65 * MIB), 65 * MIB};
    return yield((Output){.tag = ROWS, .batch = {rows, columns, 1 + is("rows-unequal")}});
}

static Answer *next_derived(uint32_t pushed_rows) {
    const uint32_t rows = is("endless-rows") ? 50000 : is("endless-empty") ? 0 : is("endless-tiny") ? 1 : 2 * pushed_rows;
    int64_t *copies = scratch(rows * 12 + 8);
    uint32_t *origins = (uint32_t *)(copies + rows);
    for (uint32_t row = 0; row < rows && !starts("endless-"); row++) {
        copies[row] = row % 2;
        origins[row] = is("origins-fall") ? (rows - 1 - row) / 2 : row / 2 + is("origins-beyond");
    }
    return yield_column(DERIVED, rows, numbers(copies, rows), (Words){origins, rows});
}

STEP("next") Answer *step_next(void) {
    loop_if(is("loop-next"));
    if (kind == AGGREGATOR) {
        static int64_t sum;
        if (!flushing) return fine();
        sum = total, total = 0, flushing = false;
        return yield_column(ROWS, 1, numbers(&sum, 1), (Words){0});
    }
    if (yielded++ > 0 && !starts("endless-") && !is("mask-again")) return fine();
    if (is("echo")) return yield((Output){.tag = ROWS, .batch = pushed});
    if (starts("text-")) return next_text(pushed.rows);
    if (kind == TRANSFORM) return next_derived(pushed.rows);
    return kind == MAP || is("wrong-case") ? next_rows(pushed.rows) : next_mask(pushed.rows);
}

STEP("flush") Answer *step_flush(void) {
    loop_if(is("loop-flush"));
    flushing = true;
    return fine();
}

STEP("merge")
Answer *step_merge(uint32_t rows, Column *stored, uint32_t stored_count, uint32_t fresh_rows, Column *fresh,
                   uint32_t fresh_count) {
    loop_if(is("loop-merge"));
    static Column merged;
    int64_t *sums = scratch(rows * 8);
    for (uint32_t row = 0; row < rows; row++) sums[row] = number(stored, row) + number(fresh, row);
    release((Batch){rows, stored, stored_count});
    release((Batch){fresh_rows, fresh, fresh_count});
    merged = numbers(sums, rows - is("sum-short-merge"));
    fine()->merged = (Batch){merged.length, &merged, 1};
    return &answer;
}
