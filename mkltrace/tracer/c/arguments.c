#include "arguments.h"

enum { BEST_SIZE_QUERY = -1, LEAST_SIZE_QUERY = -2, WORDS_IN_A_DIM = 3 };

typedef struct {
    const Call *call;
    const Argument *arguments;
    unsigned hidden_words; /* before the first argument */
    bool is_wide;
} Source;

static Source source_of(const Call *call, const Hook *hook, int interface)
{
    const Symbol *symbol = hook->symbol;
    bool has_hidden_result = symbol->returns_complex && interface & RESULT_COMES_FIRST;
    return (Source){call, symbol->arguments, has_hidden_result, hook->is_wide || interface & WIDE_INTEGERS};
}

static inline size_t size_of(const Source *source, Type type)
{
    if (type == LETTER)
        return 1;
    return type == INT64 || (type == INTEGER && source->is_wide) ? 8 : 4;
}

static inline int64_t load(const void *place, size_t size)
{
    int32_t narrow;
    int64_t wide;
    if (size == 1)
        return *(const unsigned char *)place;
    if (size == 4)
        return *(int32_t *)memcpy(&narrow, place, 4);
    return *(int64_t *)memcpy(&wide, place, 8);
}

/* An argument that the routine does not read may be a null pointer. */
static inline int64_t read_single(const Source *source, const Argument *argument)
{
    if (argument->passing == CONSTANT)
        return argument->constant;
    size_t size = size_of(source, argument->type);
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
    size_t size = size_of(source, argument->type);
    size_t step = argument->passing == LIST_OF_DIMS ? WORDS_IN_A_DIM * size : size;
    for (int64_t i = 0; elements && i < length && i < MAX_LIST; i++)
        add_value(values, argument->name, load(elements + (size_t)i * step, size));
}

static void read_rare_argument(Values *values, const Source *source, const Argument *argument)
{
    Passing passing = argument->passing;
    if (argument->role == OUTPUT)
        return;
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

void read_inputs(Values *values, const Call *call, const Hook *hook, int interface)
{
    Source source = source_of(call, hook, interface);
    const Argument *argument = source.arguments;
    uint64_t key = 0;
    size_t count = 0;
    for (; argument && argument->name && argument->role == SHAPE && argument->passing <= POINTER; argument++) {
        const void *place = place_of_word(call, source.hidden_words + argument->position);
        if (argument->passing == POINTER)
            place = *(const void **)place;
        int64_t number = place ? load(place, size_of(&source, argument->type)) : 0;
        values->items[count++] = (Value){argument->name, number};
        key = chain(key, argument->name, (uint64_t)number);
    }
    values->key = key;
    values->count = count;
    for (; argument && argument->name; argument++)
        read_rare_argument(values, &source, argument);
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
        if (place && !(is_readable(place) && is_readable(place + size_of(&source, argument->type) - 1)))
            return false;
    }
    return true;
}
