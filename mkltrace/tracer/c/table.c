#include "table.h"

enum { FIRST_CAPACITY = 256, MAX_CAPACITY = 1 << 21 }; /* 32 MB */

static void make_room(Table *table)
{
    size_t capacity = table->capacity ? 2 * table->capacity : FIRST_CAPACITY;
    Table larger = {.capacity = capacity, .used = table->used};
    larger.cells = capacity <= MAX_CAPACITY ? allocate(capacity * sizeof(Cell)) : NULL;
    if (!larger.cells) {
        table_clear(table);
        return;
    }
    for (size_t i = 0; i < table->capacity; i++)
        if (table->cells[i].key)
            *cell_for(&larger, table->cells[i].key) = table->cells[i];
    table_clear(table);
    *table = larger;
}

void table_put(Table *table, uint64_t key, uint64_t value)
{
    if (2 * table->used >= table->capacity)
        make_room(table);
    if (!table->cells)
        return;
    Cell *cell = cell_for(table, key | 1);
    table->used += !cell->key;
    *cell = (Cell){key | 1, value};
}

void table_clear(Table *table)
{
    if (table->cells)
        munmap(table->cells, table->capacity * sizeof(Cell));
    *table = (Table){0};
}
