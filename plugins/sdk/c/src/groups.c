// An aggregator's hash table: open addressing, at most half full.

#include "internal.h"

#include <stdlib.h>
#include <string.h>

static struct {
    mri_group **slots;
    size_t slot_count;
    size_t count;
    mri_group *first;
    mri_group *last;
} table;

static uint64_t mix(uint64_t hash, uint64_t word) {
    hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

static uint32_t hash_of(mr_bytes key) {
    uint64_t hash = key.length, word = 0;
    size_t at = 0;
    for (; at + sizeof word <= key.length; at += sizeof word) {
        memcpy(&word, key.data + at, sizeof word);
        hash = mix(hash, word);
    }
    for (word = 0; at < key.length; at++) {
        word = word << 8 | key.data[at];
    }
    return (uint32_t)mix(mix(hash, word), 0);
}

static void grow(void) {
    free(table.slots);
    table.slot_count = table.slot_count ? 2 * table.slot_count : 256;
    table.slots = mri_zeroed(table.slot_count * sizeof(mri_group *));
    for (mri_group *group = table.first; group; group = group->next) {
        size_t slot = group->hash & (table.slot_count - 1);
        while (table.slots[slot]) {
            slot = (slot + 1) & (table.slot_count - 1);
        }
        table.slots[slot] = group;
    }
}

mri_group *mri_find_group(mr_bytes key, size_t state_size) {
    if (2 * table.count >= table.slot_count) {
        grow();
    }
    uint32_t hash = hash_of(key);
    size_t slot = hash & (table.slot_count - 1);
    for (; table.slots[slot]; slot = (slot + 1) & (table.slot_count - 1)) {
        mri_group *group = table.slots[slot];
        mr_text held = {(const char *)group->state + state_size, group->key_length};
        if (group->hash == hash && mr_equals(held, (mr_text){(const char *)key.data, key.length})) {
            return group;
        }
    }

    mri_group *group = mri_zeroed(sizeof(mri_group) + state_size + key.length);
    group->hash = hash;
    group->key_length = key.length;
    memcpy(group->state + state_size, key.data, key.length);
    *(table.first ? &table.last->next : &table.first) = group;
    table.slots[slot] = table.last = group;
    table.count++;
    return group;
}

mri_group *mri_take_groups(void) {
    mri_group *first = table.first;
    free(table.slots);
    memset(&table, 0, sizeof table);
    return first;
}
