#include "switching.h"

#include "binding.h"
#include "conventions.h"
#include "facts.h"
#include "movable.h"
#include "pools.h"
#include "target.h"

static bool pass_on(Call *call, Hook *hook)
{
    (void)call, (void)hook;
    return false;
}

const Symbol INNER_CALL = {.name = "", pass_on};

static void make_call(Call *call, Hook *hook)
{
    if (!hook->symbol->handler(call, hook))
        forward_words(call, hook, REGISTER_WORDS); /* a dot product needs no more */
}

/* The caller expects a complex result in registers, and the target stores it where a first argument says. */
static bool return_stored_result(Call *call, Hook *adapter)
{
    uint64_t parts[2] = {0};
    memmove(call->registers + 1, call->registers, (REGISTER_WORDS - 1) * sizeof *call->registers);
    call->registers[0] = (uintptr_t)parts;
    make_call(call, adapter->route);
    copy_complex_result(call, parts, adapter->spelling, TO_REGISTERS);
    return true;
}

/* The other way round. */
static bool store_returned_result(Call *call, Hook *adapter)
{
    void *place = pointer(call, 0);
    memmove(call->registers, call->registers + 1, (REGISTER_WORDS - 1) * sizeof *call->registers);
    make_call(call, adapter->route);
    copy_complex_result(call, place, adapter->spelling, FROM_REGISTERS);
    call->results[0] = (uintptr_t)place;
    return true;
}

static const Symbol RETURNING_ADAPTER = {.name = "", return_stored_result};
static const Symbol STORING_ADAPTER = {.name = "", store_returned_result};

/* Where a call goes: to `function`, or if that is NULL, nowhere else, for the reason in `outcome`. */
typedef struct {
    const char *outcome; /* switching.py knows these words */
    void *function;
    char spelling[MAX_SYMBOL]; /* of that */
    const Symbol *adapter;
} Move;

static Move move_from(Module *source, const Symbol *symbol, const char *spelling)
{
    if (!source || !source->is_library || source->is_caller)
        return (Move){"linked-in"};
    if (!is_movable(symbol, source->library.copy_mkl_version))
        return (Move){"private"};
    if (!load_target())
        return (Move){"not-loaded"};

    Convention ours = convention_of(source, symbol, spelling);
    Move move = {"moved"};
    void *function = find_in_target(symbol, ours.is_wide, move.spelling);
    if (!function)
        return (Move){find_in_target(symbol, !ours.is_wide, move.spelling) ? "other-width" : "lacking"};
    Convention theirs = convention_of(module_at(function), symbol, move.spelling);
    if (ours.returns_doubles != theirs.returns_doubles)
        return (Move){"other-convention"};
    if (ours.stores_result != theirs.stores_result)
        move.adapter = theirs.stores_result ? &RETURNING_ADAPTER : &STORING_ADAPTER;
    move.function = function;
    return move;
}

static Hook *hook_for_move(Hook *hook, const Move *move)
{
    Hook *moved = hook_for(hook->symbol, move->spelling, hook);
    if (!moved)
        return NULL;
    moved->function = move->function;
    moved->library = module_at(move->function);
    moved->importer = hook->importer;
    Library *as_a_layer = &moved->library->library_on_target;
    moved->backend = as_a_layer->target_below ? as_a_layer : NULL;
    if (!move->adapter)
        return moved;
    Hook *adapter = hook_for(move->adapter, symbol_named(hook->spelling)->name, moved);
    if (adapter)
        adapter->route = moved;
    return adapter;
}

/* For an unbound import the loader has yet to choose among those that define it. The caller was built for its own
 * library, but a program or a preloaded file that defines the routine is meant to get the call. */
static Module *source_of(const Hook *hook)
{
    if (!hook->unbound)
        return hook->library;
    Module *first = first_definer_of(hook->spelling);
    Module *own = hook->importer ? definer_among_needs(hook->importer, hook->spelling) : NULL;
    return !own || (first->came_with_program && first->is_caller) ? first : own;
}

static bool is_on_target_already(const Hook *hook, Module *source)
{
    if (!source || !is_the_target(source))
        return false;
    for (Module *other = next_module(NULL); other && hook->unbound; other = next_module(other))
        if (find_definition(&other->image, hook->spelling) && !is_the_target(other))
            return false;
    return true;
}

/* A call that stays with a layer may still end in the target. Returns the library that does the work then. */
static Library *library_below(Module *layer, const Symbol *symbol)
{
    char spelling[MAX_SYMBOL];
    const Symbol *wrapped = fortran_routine_in(symbol, spelling);
    Module *below = wrapped ? definer_among_needs(layer, spelling) : NULL;
    if (below && below != layer && below->is_library) {
        if (is_the_target(below) && !is_a_layer(below))
            return &below->library;
        Move move = move_from(below, wrapped, spelling);
        if (move.function)
            return &module_at(move.function)->library;
        return is_a_layer(below) ? library_below(below, wrapped) : NULL;
    }
    Module *blas = definer_among_needs(layer, "dgemm_");
    void *dgemm = blas && !is_the_target(blas) ? move_from(blas, symbol_named("dgemm_"), "dgemm_").function : NULL;
    return dgemm ? put_on_target(layer, module_at(dgemm)) : NULL;
}

static Hook *choose_destination(Hook *hook, const Symbol *symbol)
{
    Module *source = source_of(hook);
    Move move = is_on_target_already(hook, source) ? (Move){"in-use"} : move_from(source, symbol, hook->spelling);
    Hook *moved = move.function ? hook_for_move(hook, &move) : NULL;
    if (!moved && source && is_a_layer(source))
        hook->backend = library_below(source, symbol);
    if (!moved && hook->backend && hook->backend->is_of_target)
        move.outcome = "in-use"; /* or else the layer's own call tells that it has moved */
    else if (!moved && move.function)
        move.outcome = "no-room";

    if (hook->symbol != &INNER_CALL)
        report_switch(move.outcome, *symbol->routine ? symbol->routine : hook->spelling, source ? source->path : "");
    else if (moved && hook->importer)
        report_switch("inner", symbol->routine, hook->importer->path);
    hook->may_be_conjugated = moved && hook->symbol == symbol && takes_complex_transposition(symbol);
    return moved ? moved : hook;
}

static Hook *choose_route(Hook *hook)
{
    const Symbol *symbol = hook->symbol == &INNER_CALL ? symbol_named(hook->spelling) : hook->symbol;
    if (!symbol->routine)
        return hook;
    if (hook->library)
        limit_pool_of(hook->library);
    if (!has_target())
        return hook;
    if (symbol->domain != FFT_DOMAIN)
        return choose_destination(hook, symbol);
    report_switch("fft", symbol->routine, "");
    return hook;
}

/* OpenBLAS can also conjugate a matrix without transposing it. Other libraries would compute nothing. */
static bool is_conjugated(const Call *call, const Hook *hook)
{
    enum { CONJUGATE_NO_TRANS = 114, LOWER_CASE = 0x20, LAST_POSITION = 3 };
    const Symbol *symbol = hook->symbol;
    for (const Argument *each = symbol->arguments; each && each->name && each->position <= LAST_POSITION; each++) {
        if (each->name[0] != 't')
            continue;
        uint64_t passed = word(call, each->position);
        if (each->passing == VALUE ? (int)passed == CONJUGATE_NO_TRANS : (*(char *)passed | LOWER_CASE) == 'r')
            return true;
    }
    return false;
}

static Hook *stay_conjugated(Hook *hook)
{
    Module *source = atomic_exchange(&hook->was_conjugated, true) ? NULL : source_of(hook);
    if (source)
        report_switch("conjugated", hook->symbol->routine, source->path);
    return hook;
}

Hook *route(const Call *call, Hook *hook)
{
    Hook *next = hook->route;
    if (!next) {
        if (is_loading_target())
            return hook;
        next = hook->route = choose_route(hook);
    }
    if (hook->may_be_conjugated)
        return is_conjugated(call, hook) ? stay_conjugated(hook) : next;

    bool is_only_passed_on = next->symbol == &INNER_CALL || (next->symbol->routine && is_only_switching());
    if (is_only_passed_on && next->function != next->unbound)
        take_shortcut(hook, next->function);
    return next;
}
