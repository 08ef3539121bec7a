/* Read from a call the arguments that its Symbol lists. What they mean is for Python to say: see shapes.py. */
#ifndef MKLTRACE_ARGUMENTS_H
#define MKLTRACE_ARGUMENTS_H

#include "hooks.h"

enum { MAX_LIST = 8, MAX_VALUES = 112 };

typedef struct {
    const char *name; /* the elements of a list each have the list's */
    int64_t number;
} Value;

typedef struct {
    uint64_t key; /* a hash of the values, which identifies the shape within one hook */
    size_t count;
    Value items[MAX_VALUES];
} Values;

static inline void add_value(Values *values, const char *name, int64_t number)
{
    values->key = chain(values->key, name, (uint64_t)number);
    if (values->count < MAX_VALUES)
        values->items[values->count++] = (Value){name, number};
}

/* Nearly all inputs are sizes and options that are passed alike: by pointer in Fortran, and by value in C. Returns how
 * many such the symbol starts with, which a loop then reads without asking what each is. */
uint8_t count_plain_inputs(const Symbol *symbol);

/* `interface` has the flags of library.h. */
void read_inputs(Values *values, const Call *call, const Hook *hook, int interface);
int64_t read_output(const Call *call, const Hook *hook, int interface); /* 0 if it has none */

static inline bool has_output(const Symbol *symbol)
{
    return symbol->arguments && symbol->arguments->name && symbol->arguments->role == OUTPUT; /* it is listed first */
}

/* Whether all of those that should be pointers are. */
bool are_arguments_readable(const Call *call, const Hook *hook, int interface);

#endif
