#include "scan.h"

enum { FEW_ELEMENTS = 16 }; /* that are quicker one by one */
enum { BYTES_PER_NS = 8, COLUMN_NS = 15, SCATTERED_ELEMENT_NS = 5, OPERAND_NS = 30 };

/* Where the elements lie. */

static inline int64_t first_row(const Operand *operand, int64_t column)
{
    return most_of(0, column - operand->above);
}

static inline int64_t end_row(const Operand *operand, int64_t column)
{
    return least_of(operand->rows, column + operand->below + 1);
}

static inline bool belongs(const Operand *operand, int64_t row, int64_t column)
{
    return row - column <= operand->below && column - row <= operand->above;
}

static inline const char *place_of(const Operand *operand, int64_t row, int64_t column)
{
    int64_t index = row * operand->row_step + column * operand->column_step;
    if (operand->packing == PACKED_UPPER)
        index = row + column * (column + 1) / 2;
    else if (operand->packing == PACKED_LOWER)
        index = row + column * (2 * operand->rows - column - 1) / 2;
    return operand->origin + index * (int64_t)bytes_of(operand->element);
}

static inline bool has_solid_columns(const Operand *operand)
{
    return operand->packing != NOT_PACKED || operand->row_step == 1;
}

static inline bool is_one_run(const Operand *operand)
{
    bool is_solid = operand->row_step == 1 && (operand->column_step == operand->rows || operand->columns == 1);
    return is_solid && is_rectangle(operand) && !may_have_structure(operand);
}

static inline int64_t most_elements(const Operand *operand)
{
    return least_of(operand->rows, operand->below + operand->above + 1) * operand->columns;
}

/* One element at a time. */

typedef struct {
    uint64_t real, imaginary;
} Bits;

static inline uint64_t word_at(const char *place)
{
    uint64_t word;
    __builtin_memcpy(&word, place, sizeof word);
    return word;
}

static inline uint32_t half_word_at(const char *place)
{
    uint32_t half;
    __builtin_memcpy(&half, place, sizeof half);
    return half;
}

ALWAYS_INLINE Bits bits_at(const Operand *operand, int64_t row, int64_t column, Element element)
{
    const char *place = place_of(operand, row, column);
    bool is_real = !is_complex(element) || (operand->flags & HAS_REAL_DIAGONAL && row == column);
    if (element == REAL64 || element == COMPLEX128)
        return (Bits){word_at(place), is_real ? 0 : word_at(place + 8)};
    return (Bits){half_word_at(place), is_real ? 0 : half_word_at(place + 4)};
}

ALWAYS_INLINE void take_number(Summary *summary, uint64_t bits, Format format)
{
    uint64_t magnitude = bits & ~format.signs;
    summary->hash = mix(summary->hash, mix(HASH_STEP, bits)); /* twice, or the next could undo a change of sign */
    if (IS_NON_FINITE(magnitude, format) & format.signs) {
        summary->has_non_finite = true;
        summary->has_nan |= (IS_NAN(magnitude, format) & format.signs) != 0;
    } else if (!(IS_NORMAL(magnitude, format) & format.signs) && magnitude) {
        summary->has_subnormal = true;
    }
}

ALWAYS_INLINE void take(Summary *summary, const Operand *operand, int64_t row, int64_t column, Element element)
{
    if (!belongs(operand, row, column))
        return;
    Format format = format_of(element);
    Bits bits = bits_at(operand, row, column, element);
    take_number(summary, bits.real, format);
    if (is_complex(element)) {
        take_number(summary, bits.imaginary, format);
        summary->has_imaginary_part |= (bits.imaginary & ~format.signs) != 0;
    }
    summary->count++;
    if ((bits.real | bits.imaginary) & ~format.signs) {
        summary->nonzero++;
        summary->nonzero_off_diagonal += row != column;
        summary->below = most_of(summary->below, row - column);
        summary->above = most_of(summary->above, column - row);
    }
}

ALWAYS_INLINE void take_all(Summary *summary, const Operand *operand, Element element)
{
    for (int64_t column = 0; column < operand->columns; column++)
        for (int64_t row = first_row(operand, column); row < end_row(operand, column); row++)
            take(summary, operand, row, column, element);
}

static void take_one_by_one(Summary *restrict summary, const Operand *restrict operand)
{
    FOR_ITS_KIND(operand->element, take_all, summary, operand);
}

/* The band. Only what lies outside the band so far is searched, so a dense matrix costs nothing. */

static inline bool is_zero(const Operand *operand, int64_t row, int64_t column)
{
    Bits bits = bits_at(operand, row, column, operand->element);
    return !((bits.real | bits.imaginary) & ~format_of(operand->element).signs);
}

static inline bool is_block_of_zeros(const char *place, uint64_t signs)
{
    typedef uint64_t Pair __attribute__((vector_size(16), aligned(1), may_alias));
    const Pair *pairs = (const Pair *)place;
    Pair any = pairs[0] | pairs[1] | pairs[2] | pairs[3];
    return !((any[0] | any[1]) & ~signs);
}

static void widen_band(Summary *summary, const Operand *operand, int64_t column)
{
    uint64_t signs = format_of(operand->element).signs;
    int64_t size = (int64_t)bytes_of(operand->element), block = BLOCK / size;
    const char *row_0 = place_of(operand, 0, column);
    int64_t top = first_row(operand, column), end = end_row(operand, column);

    int64_t top_of_band = least_of(column - summary->above, end);
    while (top + block <= top_of_band && is_block_of_zeros(row_0 + top * size, signs))
        top += block;
    while (top < top_of_band && is_zero(operand, top, column))
        top++;
    if (top < top_of_band)
        summary->above = column - top;

    int64_t end_of_band = column + summary->below + 1;
    while (end - block >= end_of_band && is_block_of_zeros(row_0 + (end - block) * size, signs))
        end -= block;
    while (end > end_of_band && is_zero(operand, end - 1, column))
        end--;
    if (end > end_of_band)
        summary->below = end - 1 - column;
}

static void add_column(Summary *summary, const Operand *operand, int64_t column, Sums *sums)
{
    int64_t first = first_row(operand, column), end = end_row(operand, column);
    if (operand->flags & HAS_REAL_DIAGONAL) { /* it is a triangle, so the diagonal is at one end */
        take(summary, operand, column, column, operand->element);
        first += first == column;
        end -= end == column + 1;
    }
    if (first < end)
        add_run(sums, place_of(operand, first, column), end - first, operand->element);
}

void scan_whole(Summary *summary, const Operand *operand, Sums *sums)
{
    *summary = (Summary){0};
    if (most_elements(operand) <= FEW_ELEMENTS || !has_solid_columns(operand)) {
        take_one_by_one(summary, operand);
        return;
    }
    start_sums(sums);
    if (is_one_run(operand))
        add_run(sums, operand->origin, operand->rows * operand->columns, operand->element);
    else
        for (int64_t column = 0; column < operand->columns; column++) {
            add_column(summary, operand, column, sums);
            if (may_have_structure(operand))
                widen_band(summary, operand, column);
        }
    add_up(summary, sums, operand->element);
}

int64_t whole_cost_ns(const Operand *operand)
{
    int64_t elements = most_elements(operand);
    if (!is_rectangle(operand) && elements == operand->rows * operand->columns) /* a triangle */
        elements /= 2;
    if (elements <= FEW_ELEMENTS || !has_solid_columns(operand))
        return elements * SCATTERED_ELEMENT_NS;
    int64_t runs = is_one_run(operand) ? 1 : operand->columns;
    return OPERAND_NS + runs * COLUMN_NS + elements * (int64_t)bytes_of(operand->element) / BYTES_PER_NS;
}

/* Parts. */

/* In 256ths of the rows and columns. All lie outside any narrow band, and none is in step with another. */
static const uint8_t BELOW_THE_DIAGONAL[][2] = {
    {253, 2}, {59, 13}, {151, 37}, {227, 71}, {139, 97}, {199, 127}, {241, 163}, {251, 211},
};
static const uint8_t ALONG_A_LINE[] = {0, 41, 73, 107, 149, 181, 223, 255};

static inline int64_t part_of(int64_t size, uint8_t in_256ths)
{
    return size * in_256ths >> 8;
}

ALWAYS_INLINE void take_sample(Summary *summary, const Operand *operand, Element element)
{
    int64_t rows = operand->rows, columns = operand->columns;
    for (size_t i = 0; i < COUNT_OF(ALONG_A_LINE); i++) {
        int64_t index = part_of(columns == 1 ? rows : least_of(rows, columns), ALONG_A_LINE[i]);
        take(summary, operand, index, columns == 1 ? 0 : index, element);
    }
    for (size_t i = 0; columns > 1 && i < COUNT_OF(BELOW_THE_DIAGONAL); i++) {
        const uint8_t *place = BELOW_THE_DIAGONAL[i];
        take(summary, operand, part_of(rows, place[0]), part_of(columns, place[1]), element);
        take(summary, operand, part_of(rows, place[1]), part_of(columns, place[0]), element);
    }
}

void glance_at(Summary *restrict summary, const Operand *restrict operand)
{
    *summary = (Summary){0};
    if (most_elements(operand) <= FEW_ELEMENTS)
        take_one_by_one(summary, operand);
    else
        FOR_ITS_KIND(operand->element, take_sample, summary, operand);
}

ALWAYS_INLINE void take_outer_rows_and_diagonal(Summary *summary, const Operand *operand, Element element)
{
    for (int64_t column = 1; column < operand->columns - 1; column++) {
        take(summary, operand, 0, column, element);
        take(summary, operand, operand->rows - 1, column, element);
        if (column < operand->rows)
            take(summary, operand, column, column, element);
    }
}

static inline int64_t cost_of_lines_ns(const Operand *operand)
{
    int64_t scattered = 2 * operand->columns + least_of(operand->rows, operand->columns);
    return scattered * SCATTERED_ELEMENT_NS + 2 * operand->rows * (int64_t)bytes_of(operand->element) / BYTES_PER_NS;
}

int64_t borders_cost_ns(const Operand *operand)
{
    return least_of(whole_cost_ns(operand), cost_of_lines_ns(operand));
}

void scan_borders(Summary *summary, const Operand *operand, Sums *sums)
{
    if (whole_cost_ns(operand) <= cost_of_lines_ns(operand) || !has_solid_columns(operand)) {
        scan_whole(summary, operand, sums);
        return;
    }
    *summary = (Summary){0};
    start_sums(sums);
    add_column(summary, operand, 0, sums);
    add_column(summary, operand, operand->columns - 1, sums);
    add_up(summary, sums, operand->element);
    FOR_ITS_KIND(operand->element, take_outer_rows_and_diagonal, summary, operand);
}

bool has_ones_on_its_diagonal(const Operand *operand)
{
    Format format = format_of(operand->element);
    for (int64_t index = 0; index < least_of(operand->rows, operand->columns); index++) {
        Bits bits = bits_at(operand, index, index, operand->element);
        if (bits.real != format.one || bits.imaginary & ~format.signs)
            return false;
    }
    return true;
}

bool are_ends_readable(const Operand *operand)
{
    int64_t first_column = most_of(0, -operand->below);
    int64_t last_column = least_of(operand->columns - 1, operand->rows - 1 + operand->above);
    if (first_column > last_column) /* such as a unit triangle of one row */
        return true;
    return is_readable(place_of(operand, first_row(operand, first_column), first_column))
           && is_readable(place_of(operand, end_row(operand, last_column) - 1, last_column));
}
