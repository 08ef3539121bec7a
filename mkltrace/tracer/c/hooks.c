#include "hooks.h"

#include "arguments.h"
#include "facts.h"
#include "switching.h"

/* A hash table that any thread may add to, as dlsym makes hooks too. A hook's place in it is its stub's number. */
static _Atomic uint64_t keys[STUB_COUNT];
static _Atomic bool is_filled_in[STUB_COUNT];
static Hook hooks[STUB_COUNT];

static uint64_t key_of(const char *spelling, const void *owner)
{
    uint64_t key = mix(0, (uintptr_t)owner);
    for (const char *letter = spelling; *letter; letter++)
        key = mix(key, (unsigned char)*letter);
    return key | 1;
}

Hook *hook_for(const Symbol *symbol, const char *spelling, const void *owner)
{
    uint64_t key = key_of(spelling, owner);
    for (size_t probe = 0; probe < STUB_COUNT; probe++) {
        size_t number = ((key >> 8) + probe) % STUB_COUNT;
        Hook *hook = &hooks[number];
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&keys[number], &found, key)) {
            hook->symbol = symbol;
            strcpy(hook->spelling, spelling);
            hook->is_wide = has_wide_name(spelling);
            hook->plain_input_count = count_plain_inputs(symbol);
            is_filled_in[number] = true;
            return hook;
        }
        if (found == key && is_filled_in[number]) /* else take another, rather than wait for that thread */
            return hook;
    }
    report_lasting_fact("full", "functions", "");
    return NULL;
}

void *stub_for(Hook *hook, const Module *importer)
{
    bool was_in_use = atomic_exchange(&hook->is_in_use, true);
    hook->importer = !was_in_use || hook->importer == importer ? importer : NULL;
    size_t number = (size_t)(hook - hooks);
    if (!is_switching)
        return stubs[number];
    atomic_compare_exchange_strong(&jump_targets[number], &(void *){NULL}, stubs[number]);
    return jumps[number];
}

bool is_stub(const void *address)
{
    return (uintptr_t)address - (uintptr_t)stubs < sizeof stubs || (uintptr_t)address - (uintptr_t)jumps < sizeof jumps;
}

void take_shortcut(const Hook *hook, void *function)
{
    jump_targets[hook - hooks] = function;
}

void close_shortcuts(void)
{
    for (size_t number = 0; is_switching && number < STUB_COUNT; number++)
        if (jump_targets[number])
            jump_targets[number] = stubs[number];
}

void forget_route(Hook *hook)
{
    if (!hook->route)
        return;
    take_shortcut(hook, stubs[hook - hooks]);
    hook->route = NULL;
    hook->backend = NULL;
    hook->backend_choice = 0;
}

void note_binding(Hook *hook)
{
    void *unbound = hook->unbound;
    if (!unbound || hook->function == unbound)
        return;
    Module *module = module_at(hook->function);
    Module *library = module && is_routine_of(module, hook->symbol, hook->spelling) ? module : NULL;
    if (library && !hook->library)
        count_missed_call(); /* the one that bound it */
    hook->library = library;
    hook->unbound = NULL;
}

HOT void *dispatch(Call *call)
{
    Hook *hook = &hooks[call->stub_number];
    call->program_errno = errno;
    if (RARELY(is_switching))
        hook = route(call, hook);
    bool has_made_the_call = hook->symbol->handler(call, hook);
    errno = call->program_errno;
    return USUALLY(has_made_the_call) ? NULL : hook->function;
}
