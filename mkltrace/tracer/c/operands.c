/* Turn what a Lister states of a routine's arrays into operands: addresses, steps and bands. */
#include "operands_listing.h"

#include "library.h"

enum { ROW_MAJOR = 101, COLUMN_MAJOR = 102, VECTOR_BYTES = 16, WORDS_IN_A_VECTOR = 2 };

ALWAYS_INLINE Element element_of(const Listing *call, Parameter parameter)
{
    Element narrow = call->form->places[parameter].element;
    return narrow + (narrow == INTEGER32 ? call->is_wide : call->is_double);
}

ALWAYS_INLINE const char *address_of(const Listing *call, Parameter parameter)
{
    Place place = call->form->places[parameter];
    if (place.location == POINTED_TO)
        return (const char *)argument_at(call, place.position);
    if (place.location == IN_A_VECTOR)
        return (const char *)&call->call->vectors[WORDS_IN_A_VECTOR * place.position];
    if (place.location == IN_THE_RESULT)
        return call->hidden_words ? pointer(call->call, 0) : (const void *)call->call->result_vectors;
    return NULL;
}

/* Returns the new operand, a single element until the caller says more, or NULL if the listing is invalid. */
ALWAYS_INLINE Operand *add(Listing *call, Parameter parameter, const char *address, int64_t offset, int flags)
{
    Operands *operands = call->operands;
    require(call, address && operands->count < MAX_OPERANDS);
    if (!call->is_valid)
        return NULL;
    Operand *operand = &operands->items[operands->count++];
    operand->name = PARAMETER_NAMES[parameter];
    operand->element = element_of(call, parameter);
    operand->origin = address + offset * (int64_t)bytes_of(operand->element);
    operand->rows = operand->columns = operand->row_step = operand->column_step = 1;
    operand->below = operand->above = 0;
    operand->flags = (uint16_t)flags;
    operand->packing = NOT_PACKED;
    operand->is_transposed = false;
    return operand;
}

/* `along` is the step within a column of a column-major matrix, or within a row of a row-major one. */
ALWAYS_INLINE Operand *add_matrix(
    Listing *call, Parameter array, Part part, int64_t offset, int64_t along, int64_t across, int flags)
{
    int64_t below = min(part.below, part.rows - 1), above = min(part.above, part.columns - 1);
    if (flags == UNLISTED || part.rows <= 0 || part.columns <= 0 || below + above < 0)
        return NULL;
    if (call->form->storage != FULL)
        flags &= ~IS_MATRIX;
    Operand *operand = add(call, array, address_of(call, array), offset, flags);
    if (!operand)
        return NULL;
    bool is_transposed = operand->is_transposed = call->is_row_major;
    operand->rows = is_transposed ? part.columns : part.rows;
    operand->columns = is_transposed ? part.rows : part.columns;
    operand->below = is_transposed ? above : below;
    operand->above = is_transposed ? below : above;
    operand->row_step = along;
    operand->column_step = across;
    return operand;
}

/* The leading dimension of an array that has `count` columns of `length` elements, or rows if it is row-major. */
ALWAYS_INLINE int64_t leading_dimension(Listing *call, Parameter array, int64_t length, int64_t count)
{
    int64_t step = step_of(call, array);
    require(call, step >= max(length, 1) && times(step, max(count, 0)) < MAX_ELEMENTS);
    return step;
}

ALWAYS_INLINE void add_part(Listing *call, Parameter array, Part part, int flags)
{
    bool by_rows = call->is_row_major;
    int64_t rows = part.first_row + part.rows, columns = part.first_column + part.columns;
    int64_t step = leading_dimension(call, array, by_rows ? columns : rows, by_rows ? rows : columns);
    if (!call->is_valid)
        return;
    int64_t offset = by_rows ? part.first_row * step + part.first_column : part.first_column * step + part.first_row;
    add_matrix(call, array, part, offset, 1, step, flags);
}

void part(Listing *call, Parameter array, Part part, int flags)
{
    add_part(call, array, part, flags);
}

void general(Listing *call, Parameter array, int64_t rows, int64_t columns, int flags)
{
    add_part(call, array, (Part){rows, columns, rows, columns}, flags);
}

/* Fortran keeps each column of a band together, and row-major cblas each row. Row-major LAPACKE keeps each diagonal. */
static void add_band(Listing *call, Parameter array, Part part, int64_t kl, int64_t ku, int flags)
{
    bool by_diagonals = call->is_row_major && call->form->convention == LAPACKE;
    int64_t diagonals = kl + ku + 1, lines = call->is_row_major && !by_diagonals ? part.rows : part.columns;
    int64_t step = leading_dimension(call, array, by_diagonals ? lines : diagonals, by_diagonals ? diagonals : lines);
    if (!call->is_valid)
        return;
    if (by_diagonals)
        add_matrix(call, array, part, ku * step, 1 - step, step, flags);
    else
        add_matrix(call, array, part, call->is_row_major ? kl : ku, 1, step - 1, flags);
}

void band(Listing *call, Parameter array, int64_t m, int64_t n, int64_t kl, int64_t ku, int64_t spare_rows, int flags)
{
    add_band(call, array, (Part){m, n, kl, ku}, kl, ku + spare_rows, flags);
}

static void add_packed(Listing *call, Parameter array, Part part, bool is_upper, int flags)
{
    require(call, times(part.rows, part.rows) < MAX_ELEMENTS);
    Operand *operand = add_matrix(call, array, part, 0, 1, 0, flags);
    if (operand)
        operand->packing = is_upper != call->is_row_major ? PACKED_UPPER : PACKED_LOWER;
}

void triangle(Listing *call, Parameter array, int64_t n, int flags)
{
    Storage storage = call->form->storage;
    bool is_upper = letter(call, UPLO, "UL") == 'U';
    int64_t inward = letter(call, DIAG, "NU") == 'U' ? -1 : 0;
    int64_t outward = storage == BAND ? size_or_zero(call, array == BB ? KB : KD) : n;
    Part half = {n, n, is_upper ? inward : outward, is_upper ? outward : inward};
    if (storage == BAND)
        add_band(call, array, half, is_upper ? 0 : outward, is_upper ? outward : 0, flags);
    else if (storage == PACKED)
        add_packed(call, array, half, is_upper, flags);
    else
        part(call, array, half, flags);
}

void symmetric(Listing *call, Parameter array, int64_t n, int flags)
{
    bool is_hermitian = call->form->structure != SYMMETRIC && is_complex(call, array);
    int symmetry = IS_SYMMETRIC | (is_hermitian ? HAS_REAL_DIAGONAL : 0);
    triangle(call, array, n, flags == UNLISTED ? UNLISTED : flags | symmetry);
}

void tridiagonal(Listing *call, int64_t n, int flags)
{
    vector(call, D, n, flags);
    vector(call, has(call, E) ? E : DL, n - 1, flags);
    if (has(call, DU))
        vector(call, DU, n - 1, flags);
}

ALWAYS_INLINE void add_elements(Listing *call, Parameter array, int64_t first, int64_t count, int64_t step, int flags)
{
    if (count <= 0)
        return;
    require(call, times(count, step) < MAX_ELEMENTS);
    Operand *operand = add(call, array, address_of(call, array), first, flags);
    if (operand) {
        operand->rows = count;
        operand->below = count - 1;
        operand->row_step = step;
    }
}

void elements(Listing *call, Parameter array, int64_t first, int64_t count, int64_t step, int flags)
{
    add_elements(call, array, first, count, step, flags);
}

/* A negative increment takes the same elements, last first. One of zero takes the first one again and again. */
void vector(Listing *call, Parameter array, int64_t length, int flags)
{
    int64_t step = step_of(call, array);
    if (step <= 0)
        add_option(call, step < 0 ? array : PARAMETER_COUNT + array);
    add_elements(call, array, 0, step ? length : min(length, 1), max(max(step, -step), 1), flags);
}

/* Whether the parts of a complex scalar each have a vector register of their own. */
ALWAYS_INLINE bool is_split(const Listing *call, Parameter parameter)
{
#ifdef __x86_64__
    if (!call->is_double) /* two floats share one */
        return false;
#endif
    Location location = call->form->places[parameter].location;
    bool is_in_registers = location == IN_A_VECTOR || (location == IN_THE_RESULT && !call->hidden_words);
    return is_in_registers && is_complex(call, parameter);
}

void scalar(Listing *call, Parameter parameter, int flags)
{
    Operand *operand = add(call, parameter, address_of(call, parameter), 0, flags | IS_SCALAR);
    if (operand && is_split(call, parameter)) {
        operand->element = call->is_double ? REAL64 : REAL32;
        operand->rows = 2;
        operand->below = 1;
        operand->row_step = VECTOR_BYTES / (int64_t)bytes_of(operand->element);
    }
}

/* The bits of a real number, with its sign in the highest. */
ALWAYS_INLINE uint64_t bits_of_real_at(const char *place, bool is_double)
{
    if (is_double)
        return *(uint64_t *)memcpy(&(uint64_t){0}, place, sizeof(double));
    return (uint64_t)*(uint32_t *)memcpy(&(uint32_t){0}, place, sizeof(float)) << 32;
}

Number number_in(const Listing *call, Parameter parameter)
{
    const uint64_t sign = UINT64_C(1) << 63, one = (uint64_t)(call->is_double ? 0x3FF00000 : 0x3F800000) << 32;
    const char *address = address_of(call, parameter);
    if (!address || !call->is_valid)
        return OTHER_NUMBER;
    size_t to_imaginary = is_split(call, parameter) ? VECTOR_BYTES : call->is_double ? sizeof(double) : sizeof(float);
    if (is_complex(call, parameter) && bits_of_real_at(address + to_imaginary, call->is_double) & ~sign)
        return OTHER_NUMBER;
    uint64_t bits = bits_of_real_at(address, call->is_double);
    return !(bits & ~sign) ? ZERO : bits == one ? ONE : bits == (one | sign) ? MINUS_ONE : OTHER_NUMBER;
}

Number coefficient(Listing *call, Parameter parameter)
{
    scalar(call, parameter, IS_INPUT);
    return number_in(call, parameter);
}

static void read_layout(Listing *call)
{
    int32_t layout = (int32_t)argument_at(call, call->form->places[LAYOUT].position);
    require(call, layout == ROW_MAJOR || layout == COLUMN_MAJOR);
    call->is_row_major = layout == ROW_MAJOR;
    call->operands->options = call->is_row_major;
}

static void refuse_a_query(Listing *call)
{
    for (Parameter length = LWORK; length <= LRWORK; length++)
        if (has(call, length))
            require(call, integer(call, length) > 0);
}

/* A program's own function may only share the name of a routine, and take a number where that takes a pointer. */
static void refuse_a_namesake(Listing *call)
{
    for (Parameter parameter = 0; parameter < PARAMETER_COUNT; parameter++) {
        const char *address = call->form->places[parameter].location == POINTED_TO ? address_of(call, parameter) : NULL;
        require(call, !address || is_readable(address));
    }
}

bool list_operands(Operands *operands, const Call *call, const Hook *hook, int interface)
{
    const Symbol *symbol = hook->symbol;
    if (!symbol->form)
        return false;
    Listing listing = {
        .operands = operands,
        .call = call,
        .form = &FORMS[symbol->form],
        .hidden_words = symbol->returns_complex && interface & RESULT_COMES_FIRST,
        .is_double = symbol->is_double,
        .is_wide = hook->is_wide || interface & WIDE_INTEGERS,
        .is_valid = true,
    };
    operands->purpose = COMPUTES;
    operands->options = operands->count = 0;
    operands->work = 1;
    const Module *library = hook->library;
    if (library && library->library.is_part_of_a_caller)
        refuse_a_namesake(&listing);
    if (has(&listing, LAYOUT))
        read_layout(&listing);
    if (listing.is_valid && has(&listing, LWORK))
        refuse_a_query(&listing);
    if (listing.is_valid)
        listing.form->list(&listing);

    for (size_t i = 0; listing.is_valid && i < operands->count; i++)
        if (operands->items[i].flags & IS_INPUT)
            return true;
    return false;
}
