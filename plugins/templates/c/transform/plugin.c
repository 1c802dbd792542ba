// Makes a row for each tag in a list. sdk/millrace.h describes every call.

#include <millrace.h>

static mr_text separator;
static const mr_input *tags;
static mr_output *tag;

static void split(mr_row row) {
    mr_text rest = mr_get_text(tags, row);
    for (mr_text piece; mr_split(&rest, separator, &piece);) {
        piece = mr_trim(piece);
        if (piece.length) {
            mr_set_text(tag, piece);
            mr_emit();
        }
    }
}

void mr_open(void) {
    separator = mr_text_of(mr_as_string(mr_setting("separator"), ","));
    if (!separator.length) {
        mr_fail("separator is empty");
    }
    tags = mr_read("tags", MR_TEXT);
    tag = mr_write("tag", MR_TEXT);
    mr_drop("tags");
    mr_transform(split);
}
