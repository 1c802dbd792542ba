// Text that has a length in place of a NUL.

#include "internal.h"

#include <string.h>

mr_text mr_text_of(const char *string) { return (mr_text){string, string ? strlen(string) : 0}; }

bool mr_equals(mr_text text, mr_text other) { return text.length == other.length && mr_starts_with(text, other); }

bool mr_starts_with(mr_text text, mr_text prefix) {
    if (text.length < prefix.length) {
        return false;
    }
    // The C library's memcmp goes a byte at a time; with a fixed size it becomes one comparison.
    size_t at = 0;
    for (; at + 8 <= prefix.length; at += 8) {
        if (memcmp(text.data + at, prefix.data + at, 8) != 0) {
            return false;
        }
    }
    while (at < prefix.length && text.data[at] == prefix.data[at]) {
        at++;
    }
    return at == prefix.length;
}

mr_text mr_trim(mr_text text) {
    while (text.length && text.data[0] == ' ') {
        text.data++;
        text.length--;
    }
    while (text.length && text.data[text.length - 1] == ' ') {
        text.length--;
    }
    return text;
}

bool mr_split(mr_text *rest, mr_text separator, mr_text *piece) {
    if (!rest->data) {
        return false;
    }
    for (size_t at = 0; separator.length && at < rest->length; at++) {
        mr_text tail = {rest->data + at, rest->length - at};
        if (tail.data[0] == separator.data[0] && mr_starts_with(tail, separator)) {
            *piece = (mr_text){rest->data, at};
            *rest = (mr_text){tail.data + separator.length, tail.length - separator.length};
            return true;
        }
    }
    *piece = *rest;
    *rest = (mr_text){NULL, 0};
    return true;
}

// The length of the character that starts with a byte of 0x80 or more, or 0 if it is not valid.
static size_t character_length(const uint8_t *bytes, size_t available) {
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[0] << 24));
    if (length < 2 || length > 4 || length > available) {
        return 0;
    }
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80) {
            return 0;
        }
        code = code << 6 | (bytes[i] & 0x3f);
    }
    return code >= least[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff) ? length : 0;
}

size_t mri_utf8_prefix(mr_text text) {
    const uint8_t *bytes = (const uint8_t *)text.data;
    size_t at = 0;
    for (size_t length = 1; length && at < text.length; at += length) {
        length = bytes[at] < 0x80 ? 1 : character_length(bytes + at, text.length - at);
    }
    return at;
}
