/* A hash table from a hash to a word, for one thread. It is a cache: when it cannot grow, it forgets everything. */
#ifndef MKLTRACE_TABLE_H
#define MKLTRACE_TABLE_H

#include "base.h"

typedef struct {
    uint64_t key; /* 0 where the cell is free */
    uint64_t value;
} Cell;

typedef struct {
    Cell *cells;
    size_t used, capacity; /* a power of two */
} Table;

/* The key's cell, or the free one where it belongs. */
static inline Cell *cell_for(const Table *table, uint64_t key)
{
    for (size_t index = key >> 8;; index++) {
        Cell *cell = &table->cells[index & (table->capacity - 1)];
        if (USUALLY(cell->key == key) || !cell->key)
            return cell;
    }
}

static inline bool table_get(const Table *table, uint64_t key, uint64_t *value)
{
    if (RARELY(!table->cells))
        return false;
    const Cell *cell = cell_for(table, key | 1);
    *value = cell->value;
    return USUALLY(cell->key);
}

void table_put(Table *table, uint64_t key, uint64_t value);
void table_clear(Table *table);

#endif
