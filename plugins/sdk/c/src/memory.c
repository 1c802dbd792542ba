// Allocation that cannot fail, and buffers that grow.

#include "internal.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *memory) {
    if (!memory) {
        mri_abort("out of memory");
    }
    return memory;
}

void *mri_zeroed(size_t size) { return checked(calloc(1, size ? size : 1)); }

void *mri_resize(void *old, size_t size) { return checked(realloc(old, size ? size : 1)); }

__attribute__((noinline)) static void grow(mri_buffer *buffer, size_t size) {
    if (size > SIZE_MAX / 4 || buffer->length > SIZE_MAX / 4) {
        mri_abort("out of memory");
    }
    buffer->capacity = buffer->length + buffer->length / 2 + size + 64;
    buffer->data = mri_resize(buffer->data, buffer->capacity);
}

uint8_t *mri_extend(mri_buffer *buffer, size_t size) {
    // One byte stays spare, so that `data` is not NULL even after extending by nothing.
    if (size >= buffer->capacity - buffer->length) {
        grow(buffer, size);
    }
    buffer->length += size;
    return buffer->data + buffer->length - size;
}

void mri_append(mri_buffer *buffer, const void *data, size_t size) {
    uint8_t *to = mri_extend(buffer, size);
    if (size) {
        memcpy(to, data, size);
    }
}

void *mri_clear(mri_buffer *buffer, size_t size) {
    buffer->length = 0;
    return memset(mri_extend(buffer, size), 0, size);
}

void mri_vprint(mri_buffer *buffer, const char *format, va_list arguments) {
    va_list again;
    va_copy(again, arguments);
    char *end = (char *)mri_extend(buffer, 0);
    size_t room = buffer->capacity - buffer->length;
    int length = vsnprintf(end, room, format, arguments);
    if (length < 0) {
        mri_abort("cannot format \"%s\"", format);
    }
    end = (char *)mri_extend(buffer, (size_t)length);
    if ((size_t)length >= room) {
        vsnprintf(end, (size_t)length + 1, format, again);
    }
    va_end(again);
}

void mri_print(mri_buffer *buffer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    mri_vprint(buffer, format, arguments);
    va_end(arguments);
}

const char *mri_string(mr_text text) { return memcpy(mri_zeroed(text.length + 1), text.data, text.length); }

mr_text mri_keep(const char *string) {
    mr_text text = mr_text_of(string);
    return (mr_text){mri_string(text), text.length};
}
