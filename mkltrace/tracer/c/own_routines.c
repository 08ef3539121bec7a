#include "own_routines.h"

#include "table.h"

enum { MAX_SEARCHED_CODE = 256 << 20 };
enum { NAMESAKE_WORDS = 32 }; /* a function that only shares a routine's name may take more arguments */

THREAD_LOCAL EnteredCall entered_routine;

/* DLAMCH and its like have no size. Many packages bring a copy, and it does no work. */
static bool has_a_size(const Symbol *symbol)
{
    for (const Argument *argument = symbol->arguments; argument && argument->name; argument++)
        if (argument->role == SHAPE && argument->type != LETTER)
            return true;
    return false;
}

bool is_trusted_name(const Symbol *symbol, const char *spelling)
{
    return symbol && symbol->routine && has_a_size(symbol) && strchr(spelling, '_'); /* a bare dswap is anyone's */
}

static bool is_own_routine(const Definition *function, void *unused)
{
    (void)unused;
    return is_trusted_name(symbol_named(function->name), function->name);
}

bool has_own_routines(const Image *image)
{
    return any_function(image, is_own_routine, NULL);
}

typedef struct {
    const Image *image;
    Table entries; /* of the routines */
    uintptr_t lowest, highest;
    bool may_be_inlined; /* one is protected, so the compiler knew that no other could take its place */
} Routines;

/* Returns false, so that any_function visits them all. */
static bool collect_routine(const Definition *function, void *context)
{
    Routines *routines = context;
    if (!is_own_routine(function, NULL))
        return false;
    table_put(&routines->entries, mix(0, function->start), true);
    routines->lowest = function->start < routines->lowest ? function->start : routines->lowest;
    routines->highest = function->start > routines->highest ? function->start : routines->highest;
    routines->may_be_inlined |= function->is_protected;
    return false;
}

static bool is_routine_around(const Definition *function, void *address)
{
    return (uintptr_t)address - function->start < function->size && is_own_routine(function, NULL);
}

static bool leads_into_a_routine(uintptr_t source, uintptr_t target, void *context)
{
    Routines *routines = context;
    uint64_t unused;
    if (target < routines->lowest || target > routines->highest)
        return false;
    if (!table_get(&routines->entries, mix(0, target), &unused))
        return false;
    return !any_function(routines->image, is_routine_around, (void *)source);
}

/* The linker binds such calls in an executable, and under -Bsymbolic. */
bool may_bypass_its_slots(const Image *image)
{
    if (image->end - image->start > MAX_SEARCHED_CODE)
        return true;
    Routines routines = {image, .lowest = UINTPTR_MAX};
    any_function(image, collect_routine, &routines);
    bool may_bypass = routines.may_be_inlined || any_direct_reference(image, leads_into_a_routine, &routines);
    table_clear(&routines.entries);
    return may_bypass;
}

void forward_to_own_routine(Call *call, const Hook *hook)
{
    size_t word_count = hook->symbol->word_count;
    entered_routine = (EnteredCall){call->return_slot, *call->return_slot, true};
    forward_words(call, hook, word_count > NAMESAKE_WORDS ? word_count : NAMESAKE_WORDS);
    entered_routine.return_slot = NULL;
}
