/* A hook ties a stub of trampoline.c to a real function, and to what the tracer does around it. */
#ifndef MKLTRACE_HOOKS_H
#define MKLTRACE_HOOKS_H

#include "modules.h"
#include "symbols.h"

struct Hook {
    const Symbol *symbol;
    char spelling[MAX_SYMBOL]; /* of the symbol, as it was imported */
    bool is_wide;              /* its name asks for integers of 64 bits */
    uint8_t plain_input_count; /* see arguments.h */
    void *_Atomic function;
    /* While an import is unbound, `function` is this address in the caller's PLT. The loader then replaces it. */
    void *_Atomic unbound;
    Module *_Atomic library; /* that defines the function, or that is expected to; NULL if none does */
    const Module *_Atomic importer; /* the only module that has its stub; NULL if there are several */
    _Atomic bool is_in_use;
    Library *_Atomic backend; /* that does the work, if that is another: see forwarders.h */
    _Atomic uint64_t backend_choice;
    Hook *_Atomic route;                            /* see switching.h; NULL until it is chosen */
    _Atomic bool may_be_conjugated, was_conjugated; /* such a call cannot take that */
    const void *fft_function;                       /* see pocketfft.h */
    _Atomic uint64_t reported_epochs;               /* see report_fact_once */
};

/* One for each spelling and owner: the function, or the slot of an unbound import. NULL once all are taken. */
Hook *hook_for(const Symbol *symbol, const char *spelling, const void *owner);

void *stub_for(Hook *hook, const Module *importer); /* NULL for one that is unknown */
bool is_stub(const void *address);

/* Under a switch, callers get a jump in place of the stub. It leads there until it is given a function. */
void take_shortcut(const Hook *hook, void *function);
void close_shortcuts(void);
void forget_route(Hook *hook);

RARE void note_binding(Hook *hook); /* if the loader has bound it since the last call */

/* The library that the call goes to. NULL if the function only shares the name of a routine. */
static inline Library *library_of(Hook *hook)
{
    if (hook->unbound)
        note_binding(hook);
    Module *library = hook->library;
    return USUALLY(library) ? &library->library : NULL;
}

/* Make the call. The program's errno goes in and comes out, whatever the tracer does before and after. */
static inline void forward_words(Call *call, const Hook *hook, size_t word_count)
{
    errno = call->program_errno;
    call_through(call, hook->function, word_count > REGISTER_WORDS ? word_count - REGISTER_WORDS : 0);
    call->program_errno = errno;
}

static inline void forward(Call *call, const Hook *hook)
{
    forward_words(call, hook, hook->symbol->word_count);
}

#endif
