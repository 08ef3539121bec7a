/* A hook ties a stub of trampoline.c to a real function, and to what the tracer does around it. */
#ifndef MKLTRACE_HOOKS_H
#define MKLTRACE_HOOKS_H

#include "modules.h"
#include "symbols.h"

struct Hook {
    const Symbol *symbol;
    char spelling[MAX_SYMBOL]; /* of the symbol, as it was imported */
    bool is_wide;              /* its name asks for integers of 64 bits */
    void *_Atomic function;
    /* While an import is unbound, `function` is this address in the caller's PLT. The loader then replaces it. */
    void *_Atomic unbound;
    Module *_Atomic library; /* that defines the function, or that is expected to; NULL if none does */
};

/* One for each spelling and owner: the function, or the slot of an unbound import. NULL once all are taken. */
Hook *hook_for(const Symbol *symbol, const char *spelling, const void *owner);

void *stub_of(const Hook *hook);
bool is_stub(const void *address);

/* The library that the call goes to. NULL if the function only shares the name of a routine. */
Library *library_of(Hook *hook);

/* Make the call. The program's errno goes in and comes out, whatever the tracer does before and after. */
void forward(Call *call, const Hook *hook);

#endif
