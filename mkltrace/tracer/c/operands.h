/* Which elements a call reads, and which it gives back. Any other may be unmapped, or hold a NaN. */
#ifndef MKLTRACE_OPERANDS_H
#define MKLTRACE_OPERANDS_H

#include "hooks.h"

enum { MAX_OPERANDS = 12 };

typedef enum { REAL32, REAL64, COMPLEX64, COMPLEX128, INTEGER32, INTEGER64 } Element;

typedef enum {
    IS_INPUT = 1,
    IS_RESULT = 2,          /* all of it is defined once the call has succeeded */
    IS_OVERWRITTEN = 4,     /* an input that the call may change */
    IS_SETTING = 8,         /* an input that only tells calls apart, as pivots do, or a bound that may be infinite */
    IS_SCALAR = 16,         /* such as alpha */
    IS_MATRIX = 32,         /* of the problem, in dense storage: no factors of LU, reflectors or right-hand sides */
    IS_RIGHT_SIDE = 64,     /* of a system to be solved */
    IS_BESIDE_REPEATS = 128, /* a call repeats another even if this differs, as a driver's right-hand side may */
    IS_SYMMETRIC = 256,     /* the triangle stands for the whole matrix */
    HAS_REAL_DIAGONAL = 512, /* the imaginary parts there are not read */
    IS_ELEMENTWISE = 1024,   /* it is only scaled or added to, so a NaN in it stays where it is */
} OperandFlag;

typedef enum { NOT_PACKED, PACKED_UPPER, PACKED_LOWER } Packing;

/* A matrix; a vector is one of a single column. Its element (i, j) belongs to it if -above <= i - j <= below. So an
 * upper triangle has 0 below, and -1 if its diagonal is taken to be ones. The element lies
 * `i * row_step + j * column_step` elements after `origin`, unless the triangle is packed, column by column. */
typedef struct {
    const char *name; /* a literal: the Fortran parameter's, in lower case */
    const char *origin;
    int64_t rows, columns;
    int64_t below, above;          /* at most rows - 1 and columns - 1 */
    int64_t row_step, column_step; /* a look is quickest where `row_step` is 1 */
    uint16_t flags;
    uint8_t element, packing;
    bool is_transposed; /* the caller's matrix is row-major, and this is its transpose */
} Operand;

typedef enum {
    COMPUTES,
    MOVES,            /* it copies or swaps, so to repeat it wastes no arithmetic */
    APPLIES_A_MATRIX, /* GEMV. The first operand is the matrix, and the second the vector. */
} Purpose;

typedef struct {
    Purpose purpose;
    uint64_t options; /* a hash of the letters and integers that matter to the result, and that no operand shows */
    int64_t work;     /* multiply-adds of elements that it needs at least, roughly */
    size_t count;
    Operand items[MAX_OPERANDS];
} Operands;

static inline size_t bytes_of(Element element)
{
    static const uint8_t bytes[] = {4, 8, 8, 16, 4, 8};
    return bytes[element];
}

/* Lists the operands, none of them empty. False if the routine is unknown, or reads nothing: in a workspace query,
 * with an invalid argument, or with a size of zero. It reads only scalar arguments. `interface` is as in library.h.
 *
 * A value that the routine returns, as DDOT does, is a result named "result". It lies in `call`, as do scalars that
 * are passed by value. */
bool list_operands(Operands *operands, const Call *call, const Hook *hook, int interface);

#endif
