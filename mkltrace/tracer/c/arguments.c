#include "arguments.h"

enum { BEST_SIZE_QUERY = -1, LEAST_SIZE_QUERY = -2, WORDS_IN_A_DIM = 3 };

typedef struct {
    const Call *call;
    const Argument *arguments;
    unsigned hidden_words; /* before the first argument */
    const uint8_t *sizes;  /* by Type */
} Source;

static inline Source source_of(const Call *call, const Hook *hook, int interface)
{
    static const uint8_t NARROW[] = {[LETTER] = 1, [INT32] = 4, [INT64] = 8, [INTEGER] = 4};
    static const uint8_t WIDE[] = {[LETTER] = 1, [INT32] = 4, [INT64] = 8, [INTEGER] = 8};
    const Symbol *symbol = hook->symbol;
    bool has_hidden_result = RARELY(symbol->returns_complex) && interface & RESULT_COMES_FIRST;
    bool is_wide = hook->is_wide || interface & WIDE_INTEGERS;
    return (Source){call, symbol->arguments, has_hidden_result, is_wide ? WIDE : NARROW};
}

static inline int64_t load(const void *place, size_t size)
{
    int32_t narrow;
    int64_t wide;
    if (USUALLY(size == 4))
        return *(int32_t *)memcpy(&narrow, place, 4);
    if (size == 1)
        return *(const unsigned char *)place;
    return *(int64_t *)memcpy(&wide, place, 8);
}

/* An argument that the routine does not read may be a null pointer. */
static inline int64_t read_single(const Source *source, const Argument *argument)
{
    if (argument->passing == CONSTANT)
        return argument->constant;
    size_t size = source->sizes[argument->type];
    if (argument->passing == RESULT)
        return load(&source->call->results[0], size);

    uint64_t passed = word(source->call, source->hidden_words + argument->position);
    if (argument->passing == SAME)
        return passed == word(source->call, (unsigned)argument->other_position);
    if (argument->passing == POINTER)
        return passed ? load((const void *)passed, size) : 0;
    return load(&passed, size);
}

static void read_list(Values *values, const Source *source, const Argument *argument)
{
    int64_t length = read_single(source, &source->arguments[argument->length_index]);
    if (argument->passing == VALUE_OR_LIST && length == 1) {
        add_value(values, argument->name, read_single(source, argument));
        return;
    }
    const char *elements = pointer(source->call, argument->position);
    size_t size = source->sizes[argument->type];
    size_t step = argument->passing == LIST_OF_DIMS ? WORDS_IN_A_DIM * size : size;
    for (int64_t i = 0; elements && i < length && i < MAX_LIST; i++)
        add_value(values, argument->name, load(elements + (size_t)i * step, size));
}

static void read_input(Values *values, const Source *source, const Argument *argument)
{
    Passing passing = argument->passing;
    if (passing == LIST || passing == VALUE_OR_LIST || passing == LIST_OF_DIMS) {
        read_list(values, source, argument);
        return;
    }
    int64_t number = read_single(source, argument);
    if (argument->role == SHAPE)
        add_value(values, argument->name, number);
    else if (number == BEST_SIZE_QUERY || number == LEAST_SIZE_QUERY)
        add_value(values, "query", true);
}

static const Argument *inputs_of(const Symbol *symbol)
{
    return symbol->arguments + has_output(symbol);
}

uint8_t count_plain_inputs(const Symbol *symbol)
{
    if (!symbol->arguments)
        return 0;
    const Argument *first = inputs_of(symbol), *argument = first;
    if (first->passing == VALUE || first->passing == POINTER)
        while (argument->name && argument->role == SHAPE && argument->passing == first->passing)
            argument++;
    return (uint8_t)(argument - first);
}

static INLINE uint64_t read_plain_inputs(Value *values, const Source *source, const Argument *arguments, size_t count,
                                         Passing passing)
{
    uint64_t key = 0;
    for (size_t i = 0; i < count; i++) {
        const void *place = place_of_word(source->call, source->hidden_words + arguments[i].position);
        place = passing == POINTER ? *(const void *const *)place : place;
        int64_t number = passing == VALUE || USUALLY(place) ? load(place, source->sizes[arguments[i].type]) : 0;
        values[i] = (Value){arguments[i].name, number};
        key = chain(key, NULL, (uint64_t)number); /* the hook tells their names */
    }
    return key;
}

APART static void read_other_inputs(Values *values, const Call *call, const Hook *hook, int interface)
{
    Source source = source_of(call, hook, interface);
    for (const Argument *argument = inputs_of(hook->symbol) + hook->plain_input_count; argument->name; argument++)
        read_input(values, &source, argument);
}

/* This aligns the hot section to a page. It wastes no room as long as setup.py links this file first, by its name. */
HOT __attribute__((aligned(LEAST_PAGE_SIZE))) void read_inputs(Values *values, const Call *call, const Hook *hook,
                                                               int interface)
{
    Source source = source_of(call, hook, interface);
    size_t count = values->count = hook->plain_input_count;
    values->key = 0;
    if (RARELY(!source.arguments))
        return;
    const Argument *inputs = inputs_of(hook->symbol);
    if (inputs->passing == POINTER)
        values->key = read_plain_inputs(values->items, &source, inputs, count, POINTER);
    else
        values->key = read_plain_inputs(values->items, &source, inputs, count, VALUE);
    if (RARELY(inputs[count].name))
        read_other_inputs(values, call, hook, interface);
}

int64_t read_output(const Call *call, const Hook *hook, int interface)
{
    if (!has_output(hook->symbol))
        return 0;
    Source source = source_of(call, hook, interface);
    return read_single(&source, hook->symbol->arguments);
}

bool are_arguments_readable(const Call *call, const Hook *hook, int interface)
{
    Source source = source_of(call, hook, interface);
    for (const Argument *argument = source.arguments; argument && argument->name; argument++) {
        if (argument->passing != POINTER && argument->passing != LIST)
            continue;
        const char *place = pointer(call, source.hidden_words + argument->position);
        if (place && !(is_readable(place) && is_readable(place + source.sizes[argument->type] - 1)))
            return false;
    }
    return true;
}
