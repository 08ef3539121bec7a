#include "conventions.h"

#include "movable.h"

#define ONE_OR_NEGATIVE (1 - (INT64_C(1) << 32)) /* as 32 bits, or as 64 */

typedef enum { UNKNOWN, NARROW, WIDE } Width;

static void *plain_function(const Module *module, const char *name)
{
    char buffer[MAX_SYMBOL] = "scipy_";
    void *function = find_definition(&module->image, name);
    return function ? function : find_definition(&module->image, strcat(buffer, name));
}

static Width probe_width(const Module *module)
{
    int64_t length = ONE_OR_NEGATIVE, step = 1, release[3] = {-1, -1, -1};
    double source = 1, copy = 0;
    void (*dcopy)(int64_t *, double *, int64_t *, double *, int64_t *) = plain_function(module, "dcopy_");
    void (*cblas_dcopy)(int64_t, double *, int64_t, double *, int64_t) = plain_function(module, "cblas_dcopy");
    void (*tell_release)(int64_t *, int64_t *, int64_t *) = plain_function(module, "ilaver_");
    if (!tell_release)
        tell_release = plain_function(module, "LAPACKE_ilaver");

    if (dcopy)
        dcopy(&length, &source, &step, &copy, &step);
    else if (cblas_dcopy)
        cblas_dcopy(length, &source, step, &copy, step);
    else if (tell_release)
        tell_release(release, release + 1, release + 2);
    else
        return UNKNOWN;
    bool is_narrow = dcopy || cblas_dcopy ? copy == source : release[0] < 0;
    return is_narrow ? NARROW : WIDE;
}

/* Its layer tells all, and a probe would appear in its log. */
static bool is_mkl(const Module *module)
{
    return find_definition(&module->image, "MKL_Get_Version_String");
}

static int interface_of_module(Module *module)
{
    thread_limit_of(&module->library, BLAS_DOMAIN);
    return interface_of(&module->library);
}

bool has_wide_integers(Module *module)
{
    Width width = module->integer_width;
    if (width == UNKNOWN && !is_mkl(module))
        width = probe_width(module);
    if (width == UNKNOWN)
        width = interface_of_module(module) & WIDE_INTEGERS ? WIDE : NARROW;
    module->integer_width = width;
    return width == WIDE;
}

/* Whichever argument it takes for the length, that is not positive. So the result is zero, and no vector is read. */
static bool stores_its_result(void (*dot)(void *, void *, void *, void *, void *, void *))
{
    int64_t first[2] = {INT64_MIN}, zero[2] = {0};
    dot(first, zero, zero, zero, zero, zero);
    return first[0] != INT64_MIN;
}

static bool returns_doubles(const Module *module)
{
    int64_t one = 1;
    float two = 2;
    float (*sasum)(int64_t *, float *, int64_t *) = find_decorated(&module->image, "sasum_");
    float (*slamch)(const char *, size_t) = find_decorated(&module->image, "slamch_");
    return sasum ? sasum(&one, &two, &one) != two : slamch && slamch("Base", 4) != two;
}

Convention convention_of(Module *module, const Symbol *symbol, const char *spelling)
{
    Convention convention = {has_wide_name(spelling) || has_wide_integers(module)};
    if (symbol->returns_complex)
        convention.stores_result = is_mkl(module) ? interface_of_module(module) & RESULT_COMES_FIRST
                                                  : stores_its_result(find_definition(&module->image, spelling));
    if (convention.stores_result) /* so that its calls are read rightly too */
        module->library.interface = interface_of_module(module) | RESULT_COMES_FIRST;
    convention.returns_doubles = returns_a_float(symbol) && !is_mkl(module) && returns_doubles(module);
    return convention;
}

void copy_complex_result(Call *call, void *memory, const char *name, Direction direction)
{
    enum { VECTOR_SIZE = 16 };
    size_t part_size = name[0] == 'z' ? sizeof(double) : sizeof(float);
#ifdef __x86_64__
    size_t step = name[0] == 'z' ? VECTOR_SIZE : part_size; /* two floats share a register */
#else
    size_t step = VECTOR_SIZE;
#endif
    for (size_t part = 0; part < 2; part++) {
        char *in_register = (char *)call->result_vectors + part * step, *in_memory = (char *)memory + part * part_size;
        if (direction == TO_REGISTERS)
            memcpy(in_register, in_memory, part_size);
        else
            memcpy(in_memory, in_register, part_size);
    }
}
