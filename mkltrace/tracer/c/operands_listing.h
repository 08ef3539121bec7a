/* The words in which a Lister reads a call's arguments and states its operands.
 *
 * An invalid argument marks the whole listing, and reads as zero, so a Lister simply runs to its end. Each letter and
 * size that it reads goes into the options. Matrices are stated as the caller sees them, in either layout.
 * No floating-point instruction may run here, as it could raise a flag of the program's.
 */
#ifndef MKLTRACE_OPERANDS_LISTING_H
#define MKLTRACE_OPERANDS_LISTING_H

#include "operands_form.h"

#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define MAX_ELEMENTS (INT64_C(1) << 44) /* that an array may span. No address space has room for many more. */

struct Listing {
    Operands *operands;
    const Call *call;
    const Form *form;
    unsigned hidden_words; /* before the first argument */
    bool is_double, is_wide, is_row_major, is_valid;
};

enum {
    UNLISTED = 0, /* only its leading dimension is checked */
    DESTROYED = IS_INPUT | IS_OVERWRITTEN,
    UPDATED = IS_INPUT | IS_OVERWRITTEN | IS_RESULT,
    ADDED_TO = UPDATED | IS_ELEMENTWISE,
    SETTING = IS_INPUT | IS_SETTING,
};

/* A band of a block of a matrix in full storage. */
typedef struct {
    int64_t rows, columns, below, above, first_row, first_column;
} Part;

static inline int64_t min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

/* A product of sizes, which stops growing before it overflows. */
static inline int64_t times(int64_t a, int64_t b)
{
    const int64_t most = INT64_C(1) << 60;
    int64_t product;
    return __builtin_mul_overflow(a, b, &product) ? most : min(product, most);
}

static inline void require(Listing *call, bool condition)
{
    if (!condition)
        call->is_valid = false;
}

static inline bool has(const Listing *call, Parameter parameter)
{
    return call->form->places[parameter].location != ABSENT;
}

static inline bool is_complex(const Listing *call, Parameter parameter)
{
    return call->form->places[parameter].element == COMPLEX64;
}

static inline void add_option(Listing *call, int64_t option)
{
    call->operands->options = mix(call->operands->options + 1, (uint64_t)option);
}

static inline void set_work(Listing *call, int64_t a, int64_t b, int64_t c)
{
    call->operands->work = times(times(a, b), c);
}

ALWAYS_INLINE uint64_t argument_at(const Listing *call, unsigned position)
{
    return word(call->call, call->hidden_words + position);
}

ALWAYS_INLINE int64_t integer_at(Listing *call, unsigned position)
{
    uint64_t passed = argument_at(call, position);
    if (call->form->convention == FORTRAN) {
        const void *place = (const void *)passed;
        require(call, place);
        if (place && call->is_wide)
            memcpy(&passed, place, sizeof(int64_t));
        else if (place)
            passed = (uint32_t)*(int32_t *)memcpy(&(int32_t){0}, place, sizeof(int32_t));
    }
    int64_t number = call->is_wide ? (int64_t)passed : (int32_t)passed;
    bool fits = number > -MAX_ELEMENTS && number < MAX_ELEMENTS;
    require(call, fits);
    return fits ? number : 0;
}

ALWAYS_INLINE int64_t integer(Listing *call, Parameter parameter)
{
    return integer_at(call, call->form->places[parameter].position);
}

/* The leading dimension or the increment of an array. It is 1 for a vector that has none. */
ALWAYS_INLINE int64_t step_of(Listing *call, Parameter array)
{
    unsigned position = call->form->places[array].step_position;
    return position ? integer_at(call, position) : 1;
}

ALWAYS_INLINE int64_t integer_between(Listing *call, Parameter parameter, int64_t least, int64_t most)
{
    int64_t number = integer(call, parameter);
    bool is_in_range = least <= number && number <= most;
    require(call, is_in_range);
    if (parameter != NRHS) /* a driver factors the same matrix again, however many right-hand sides it gets */
        add_option(call, number);
    return is_in_range ? number : 0;
}

ALWAYS_INLINE int64_t size(Listing *call, Parameter parameter)
{
    return integer_between(call, parameter, 1, MAX_ELEMENTS);
}

ALWAYS_INLINE int64_t size_or_zero(Listing *call, Parameter parameter)
{
    return integer_between(call, parameter, 0, MAX_ELEMENTS);
}

/* The letter that an enumeration of cblas stands for. */
ALWAYS_INLINE char letter_of_cblas(Parameter parameter, uint32_t number)
{
    if (parameter == UPLO)
        return number == 121 ? 'U' : number == 122 ? 'L' : 0;
    if (parameter == DIAG)
        return number == 131 ? 'N' : number == 132 ? 'U' : 0;
    if (parameter == SIDE)
        return number == 141 ? 'L' : number == 142 ? 'R' : 0;
    return number == 111 ? 'N' : number == 112 ? 'T' : number == 113 ? 'C' : 0;
}

ALWAYS_INLINE char any_letter(Listing *call, Parameter parameter)
{
    uint64_t passed = argument_at(call, call->form->places[parameter].position);
    char found = (char)passed;
    if (call->form->convention == CBLAS)
        found = letter_of_cblas(parameter, (uint32_t)passed);
    else if (call->form->convention == FORTRAN && passed)
        found = *(const char *)passed;
    if (found >= 'a' && found <= 'z')
        found -= 'a' - 'A';
    require(call, found);
    add_option(call, found);
    return found;
}

/* In upper case. It is 0 if the routine has no such parameter. */
ALWAYS_INLINE char letter(Listing *call, Parameter parameter, const char *allowed)
{
    if (!has(call, parameter))
        return 0;
    char found = any_letter(call, parameter);
    while (*allowed && *allowed != found)
        allowed++;
    require(call, *allowed);
    return *allowed;
}

/* The name under which the routine takes its matrix. */
static inline Parameter array_a(const Listing *call)
{
    return has(call, AP) ? AP : has(call, AB) ? AB : A;
}

/* Whether an orthogonal or unitary matrix, or a system of least squares, is taken as it is. */
static inline bool is_untransposed(Listing *call, Parameter matrix)
{
    return letter(call, TRANS, is_complex(call, matrix) ? "NC" : "NT") != (is_complex(call, matrix) ? 'C' : 'T');
}

typedef enum { OTHER_NUMBER, ZERO, ONE, MINUS_ONE } Number;

Number number_in(const Listing *call, Parameter scalar);

/* Each of these adds an operand, unless it is empty. */
void scalar(Listing *call, Parameter parameter, int flags);
Number coefficient(Listing *call, Parameter parameter); /* an input scalar */
void vector(Listing *call, Parameter array, int64_t length, int flags);
void elements(Listing *call, Parameter array, int64_t first, int64_t count, int64_t step, int flags);
void general(Listing *call, Parameter array, int64_t rows, int64_t columns, int flags);
void part(Listing *call, Parameter array, Part part, int flags);
/* In band storage, after as many rows as an LU factorization needs to fill in. */
void band(Listing *call, Parameter array, int64_t m, int64_t n, int64_t kl, int64_t ku, int64_t spare_rows, int flags);
/* As uplo and diag say, in the routine's storage: full, band or packed. */
void triangle(Listing *call, Parameter array, int64_t n, int flags);
void symmetric(Listing *call, Parameter array, int64_t n, int flags); /* or Hermitian */
void tridiagonal(Listing *call, int64_t n, int flags);

/* An output that a job letter may turn off. Its leading dimension must be 1 or more even then. */
static inline void optional_result(Listing *call, Parameter array, bool is_wanted, int64_t rows, int64_t columns)
{
    if (has(call, array))
        general(call, array, is_wanted ? rows : 0, is_wanted ? columns : 0, IS_RESULT);
}

/* The elements in a column of the routine's matrix, roughly, for an estimate of work. */
static inline int64_t column_length(Listing *call, int64_t rows)
{
    if (call->form->storage == TRIDIAGONAL)
        return 1;
    if (call->form->storage != BAND)
        return rows;
    return min(rows, 1 + max(0, has(call, KD) ? integer(call, KD) : integer(call, KL) + integer(call, KU)));
}

#endif
