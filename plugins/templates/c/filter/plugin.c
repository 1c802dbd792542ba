// Ignores requests whose path starts with one of some prefixes. sdk/millrace.h describes every call.

#include <millrace.h>
#include <stdlib.h>

static const mr_input *path;
static mr_text *prefixes;
static size_t prefix_count;

static bool keep(mr_row row) {
    if (mr_is_null(path, row)) {
        return true;
    }
    mr_text text = mr_get_text(path, row);
    for (size_t i = 0; i < prefix_count; i++) {
        if (mr_starts_with(text, prefixes[i])) {
            return false;
        }
    }
    return true;
}

void mr_open(void) {
    const mr_value *list = mr_setting("prefixes");
    prefix_count = list ? mr_item_count(list) : 1;
    prefixes = calloc(prefix_count, sizeof *prefixes);
    for (size_t i = 0; i < prefix_count; i++) {
        prefixes[i] = mr_text_of(mr_as_string(mr_item(list, i), "/health"));
    }
    path = mr_read("path", MR_TEXT);
    mr_filter(keep);
}
