#include "sight.h"

enum { ROWS_PER_DIAGONAL = 8 };    /* at least, for a band to be narrow */
enum { ELEMENTS_PER_NONZERO = 20 }; /* at least, for a matrix to be sparse */
enum { MILLION = 1000000 };

void add_sight(Text *line, const Sight *sight)
{
    add_field(line, "sight");
    add_field(line, sight->form ? sight->structured_operand : "");
    add_field(line, sight->passage ? sight->non_finite_operand : "");
    int32_t numbers[] = {
        sight->is_whole, sight->proven, sight->suspected, sight->refuted, sight->has_share ? sight->nonzero_ppm : -1,
        sight->form, sight->below, sight->above,
        sight->passage, sight->is_nan, sight->is_surely_first,
    };
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        add_number(line, numbers[i]);
}

/* Every figure that differs makes a new kind of call, so they are coarse. */

static int32_t rounded_width(int64_t diagonals)
{
    int64_t unit = 1;
    while (diagonals > 16 * unit)
        unit *= 2;
    return (int32_t)((diagonals + unit - 1) / unit * unit);
}

static int32_t rounded_ppm(const Summary *summary)
{
    int64_t ppm = (int64_t)((unsigned __int128)summary->nonzero * MILLION / (uint64_t)summary->count), unit = 1;
    while (ppm >= 100 * unit)
        unit *= 10;
    return (int32_t)most_of((ppm + unit / 2) / unit * unit, summary->nonzero > 0);
}

static bool is_square(const Operand *operand)
{
    return operand->rows == operand->columns;
}

static bool looks_triangular(const Operand *operand, const Summary *summary)
{
    return is_square(operand) && is_rectangle(operand) && !(summary->below && summary->above);
}

static Form form_of(const Operand *operand, const Summary *summary, int64_t diagonals)
{
    bool has_unit_diagonal = operand->below < 0 || operand->above < 0;
    if (diagonals == 1)
        return summary->nonzero || has_unit_diagonal ? DIAGONAL : SPARSE;
    if (diagonals * ROWS_PER_DIAGONAL <= least_of(operand->rows, operand->columns))
        return BANDED;
    if (summary->nonzero * ELEMENTS_PER_NONZERO <= summary->count)
        return SPARSE;
    return looks_triangular(operand, summary) ? TRIANGULAR : NO_FORM;
}

/* Of several matrices, one with a form comes first, and then the sparsest. */
static void note_matrix(Sight *sight, const Operand *operand, const Summary *summary)
{
    int64_t below = operand->is_transposed ? summary->above : summary->below;
    int64_t above = operand->is_transposed ? summary->below : summary->above;
    if (operand->flags & IS_SYMMETRIC)
        below = above = most_of(below, above);
    Form form = may_have_structure(operand) ? form_of(operand, summary, below + above + 1) : NO_FORM;
    int32_t ppm = rounded_ppm(summary);
    bool is_in_the_same_class = !form == !sight->form;
    if (sight->has_share && (is_in_the_same_class ? ppm >= sight->nonzero_ppm : !form))
        return;
    sight->has_share = true;
    sight->nonzero_ppm = ppm;
    sight->form = form;
    sight->structured_operand = form ? operand->name : NULL;
    sight->below = form == BANDED ? rounded_width(below) : 0;
    sight->above = form == BANDED ? rounded_width(above) : 0;
}

static bool may_be_the_identity(const Operand *operand)
{
    return operand->flags & IS_RIGHT_SIDE && is_square(operand) && operand->rows > 1;
}

/* A whole look proves these in the same way in which a glance suggests them. */
static unsigned traits_of_the_numbers(const Operands *operands, const Summary *summaries)
{
    bool has_complex_array = false, has_imaginary_part = false, has_subnormal = false;
    for (size_t i = 0; i < operands->count; i++) {
        const Operand *operand = &operands->items[i];
        if (!is_data(operand))
            continue;
        has_complex_array |= is_complex(operand->element) && !(operand->flags & IS_SCALAR);
        has_imaginary_part |= summaries[i].has_imaginary_part;
        has_subnormal |= summaries[i].has_subnormal;
    }
    return (has_complex_array && !has_imaginary_part ? REAL : 0) | (has_subnormal ? SUBNORMAL : 0);
}

unsigned traits_at_a_glance(const Operands *operands, const Summary *summaries)
{
    unsigned traits = traits_of_the_numbers(operands, summaries);
    for (size_t i = 0; i < operands->count; i++) {
        const Operand *operand = &operands->items[i];
        const Summary *summary = &summaries[i];
        if (!is_data(operand))
            continue;
        bool looks_sparse = summary->nonzero_off_diagonal * 6 <= summary->count;
        if (may_have_structure(operand) && (looks_sparse || looks_triangular(operand, summary)))
            traits |= STRUCTURED;
        if (may_be_the_identity(operand) && !summary->nonzero_off_diagonal && has_ones_on_its_diagonal(operand))
            traits |= IDENTITY;
    }
    return traits;
}

void prove_traits(Sight *sight, const Operands *operands, const Summary *summaries)
{
    sight->proven |= traits_of_the_numbers(operands, summaries);
    for (size_t i = 0; i < operands->count; i++) {
        const Operand *operand = &operands->items[i];
        const Summary *summary = &summaries[i];
        if (!is_data(operand))
            continue;
        if (operand->flags & IS_MATRIX && summary->count)
            note_matrix(sight, operand, summary);
        if (may_be_the_identity(operand) && summary->nonzero == operand->rows && has_ones_on_its_diagonal(operand))
            sight->proven |= IDENTITY;
    }
    if (sight->form)
        sight->proven |= STRUCTURED;
}
