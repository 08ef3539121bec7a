/* How a library takes its arguments and returns its results. No name proves that, so a harmless call finds out. */
#ifndef MKLTRACE_CONVENTIONS_H
#define MKLTRACE_CONVENTIONS_H

#include "modules.h"

typedef struct {
    bool is_wide;         /* its integers have 64 bits */
    bool stores_result;   /* a complex one, where a first argument says, as Intel's Fortran and f2c do */
    bool returns_doubles; /* in place of floats, as f2c does */
} Convention;

/* Of a function that the module defines. */
Convention convention_of(Module *module, const Symbol *symbol, const char *spelling);

/* For a function without a 64 in its name. */
bool has_wide_integers(Module *module);

typedef enum { TO_REGISTERS, FROM_REGISTERS } Direction;

/* Between memory and the registers in which a function of that name, such as zdotc, returns it. */
void copy_complex_result(Call *call, void *memory, const char *name, Direction direction);

#endif
