/* FlexiBLAS and libblastrampoline pass each call on to a library that the user chooses, and may change at any time. */
#ifndef MKLTRACE_FORWARDERS_H
#define MKLTRACE_FORWARDERS_H

#include "hooks.h"

/* The library that does the work of a call of `library`. That is itself, unless it names another. */
Library *backend_of(Hook *hook, Library *library);

#endif
