/* FlexiBLAS and libblastrampoline pass each call on to a library that the user chooses, and may change at any time. */
#ifndef MKLTRACE_FORWARDERS_H
#define MKLTRACE_FORWARDERS_H

#include "hooks.h"

Library *backend_of_forwarder(Hook *hook, Library *library);

/* The library that does the work of a call of `library`. That is itself, unless it names another. */
static inline Library *backend_of(Hook *hook, Library *library)
{
    if (RARELY(library->trampoline_settings || library->copy_backend_name))
        return backend_of_forwarder(hook, library);
    Library *below = hook->backend; /* a layer's, under a switch */
    return below ? below : library;
}

#endif
