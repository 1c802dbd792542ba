// How a plugin fails: by answering with a failure, or by trapping, which gives the host its stack.

#include "internal.h"

#include <stdio.h>

mr_row mri_row = NO_ROW;
bool mri_opening;
bool mri_failed;

static mri_buffer message;
static mr_row failed_row;

static void note(const char *format, va_list arguments) {
    if (mri_failed) {
        mri_print(&message, "\n");
    }
    mri_failed = true;
    failed_row = mri_row;
    mri_vprint(&message, format, arguments);
}

void mri_problem(const char *format, ...) {
    // Every problem of mr_open is worth reporting; after that, only the first is a cause.
    if (mri_opening || !mri_failed) {
        va_list arguments;
        va_start(arguments, format);
        note(format, arguments);
        va_end(arguments);
    }
}

void mri_choice(size_t index, mr_text name) {
    mri_print(&message, "%s`%.*s`", index ? ", " : "; the choices are ", MR_PRINT(name));
}

void mr_fail_at(const char *function, const char *file, int line, const char *format, ...) {
    if (mri_opening || !mri_failed) {
        va_list arguments;
        va_start(arguments, format);
        note(format, arguments);
        va_end(arguments);
        if (!mri_opening) {
            mri_print(&message, "\n  at %s (%s:%d)", function, file, line);
        }
    }
}

wit_failure mri_failure(void) {
    mr_text text = {(const char *)message.data, message.length};
    // The host refuses a string that is not UTF-8, which would lose the message.
    for (size_t at = 0; (at += mri_utf8_prefix((mr_text){text.data + at, text.length - at})) < text.length;) {
        message.data[at] = '?';
    }
    if (failed_row != NO_ROW) {
        return (wit_failure){.tag = WIT_BAD_ROW, .bad_row = {failed_row, text}};
    }
    return (wit_failure){.tag = mri_opening ? WIT_BAD_SETTINGS : WIT_OTHER, .message = text};
}

void mri_abort(const char *format, ...) {
    fflush(stdout);
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    if (mri_row != NO_ROW) {
        fprintf(stderr, ", on row %u of the batch", mri_row + 1);
    }
    fputc('\n', stderr);
    __builtin_trap();
}

void mri_only_in_open(const char *function) {
    if (!mri_opening) {
        mri_abort("only mr_open may call %s", function);
    }
}

// `plugin build` points assert here, to name the row. Zig's C library would not let its own function be replaced.
_Noreturn void mri_assert_fail(const char *expression, const char *file, int line, const char *function) {
    mri_abort("assertion `%s` failed in %s (%s:%d)", expression, function, file, line);
}
