#include "pocketfft.h"

#include "calls.h"
#include "facts.h"

enum { MAX_RANK = 32 };

/* As FftCode and UNKNOWN_PARAMETER in shapes.py. The kinds are FFTW's. */
enum { FORWARD = -1, BACKWARD = 1, COMPLEX = 32, REAL = 33, REAL_TO_REAL = 100, REJECTED = -99 };
enum { SINGLE = 35, DOUBLE = 36, LONG_DOUBLE = 101 };
enum { R2HC, HC2R, DHT, REDFT00, RODFT00 = REDFT00 + 4 };

static const FftFunction UFUNCS[] = {
    {"fft", UFUNC_FFT, {"", "", "out", "axes"}},
    {"ifft", UFUNC_IFFT, {"", "", "out", "axes"}},
    {"rfft_n_even", UFUNC_RFFT_EVEN, {"", "", "out", "axes"}},
    {"rfft_n_odd", UFUNC_RFFT_ODD, {"", "", "out", "axes"}},
    {"irfft", UFUNC_IRFFT, {"", "", "out", "axes"}},
};

static const FftFunction FUNCTIONS[] = {
    {"execute", EXECUTE, {"a", "is_real", "forward"}},
    {"c2c", C2C, {"a", "axes", "forward", "inorm", "out", "nthreads"}},
    {"r2c", R2C, {"a", "axes", "forward", "inorm", "out", "nthreads"}},
    {"c2r", C2R, {"a", "axes", "lastsize", "forward", "inorm", "out", "nthreads"}},
    {"r2r_fftpack", HALFCOMPLEX, {"a", "axes", "real2hermitian", "forward", "inorm", "out", "nthreads"}},
    {"dct", DCT, {"a", "type", "axes", "inorm", "out", "nthreads"}},
    {"dst", DST, {"a", "type", "axes", "inorm", "out", "nthreads"}},
};

typedef struct {
    int precision, domain, kind, rank;
    bool is_forward, is_in_place;
    int64_t lengths[MAX_RANK], batch, workers;
} Transform;

typedef struct {
    const FftFunction *function;
    Arguments arguments;
} FftCall;

static THREAD_LOCAL const Transform *next_transform;
static THREAD_LOCAL bool is_transforming;

const FftFunction *fft_ufunc_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(UFUNCS); i++)
        if (equal(UFUNCS[i].name, name))
            return &UFUNCS[i];
    return NULL;
}

/* pybind11 starts a docstring with the signature, as in "c2c(a: numpy.ndarray, axes: object = None, ...". */
static bool has_its_parameters(const FftFunction *function, const char *doc)
{
    for (size_t i = 0; i < MAX_PARAMETERS && function->parameters[i]; i++) {
        const char *name = function->parameters[i], *colon = doc ? strchr(doc, ':') : NULL;
        if (!colon || colon - doc <= (ptrdiff_t)strlen(name) || !starts_with(colon - strlen(name), name))
            return false;
        doc = colon + 1;
    }
    return true;
}

const FftFunction *fft_function_for(const Method *method)
{
    int convention = method->flags & ~TAKES_KEYWORDS;
    if (convention != TAKES_A_TUPLE && method->flags != (TAKES_A_VECTOR | TAKES_KEYWORDS))
        return NULL;
    for (const FftFunction *each = FUNCTIONS; each < FUNCTIONS + COUNT_OF(FUNCTIONS); each++)
        if (equal(each->name, method->name))
            return each->operation == EXECUTE || has_its_parameters(each, method->doc) ? each : NULL;
    return NULL;
}

bool only_chooses_a_length(const char *name)
{
    return equal(name, "good_size") || equal(name, "prev_good_size");
}

static Object *argument_named(const FftCall *call, const char *name)
{
    for (size_t i = 0; i < MAX_PARAMETERS && call->function->parameters[i]; i++)
        if (equal(call->function->parameters[i], name))
            return argument_of(&call->arguments, i, name);
    return NULL;
}

/* Leaves the number alone if the argument was left out. */
static bool read_option(const FftCall *call, const char *name, int64_t *number)
{
    Object *argument = argument_named(call, name);
    return !argument || read_integer(argument, number);
}

static int precision_of(const Array *array)
{
    switch (array->type) {
    case 'f': case 'F': return SINGLE;
    case 'd': case 'D': return DOUBLE;
    case 'g': case 'G': return LONG_DOUBLE;
    default: return 0;
    }
}

/* The axes that are not transformed make the batch. */
static bool take_lengths(Transform *transform, const Array *array, const int64_t *axes, int axis_count)
{
    uint64_t transformed = 0;
    for (int i = 0; i < axis_count; i++) {
        int64_t axis = axes[i] < 0 ? axes[i] + array->rank : axes[i];
        if (axis < 0 || axis >= array->rank)
            return false;
        transform->lengths[i] = array->shape[axis];
        transformed |= UINT64_C(1) << axis;
    }
    transform->rank = axis_count;
    transform->batch = 1;
    for (int axis = 0; axis < array->rank; axis++)
        transform->batch *= transformed >> axis & 1 ? 1 : array->shape[axis];
    return axis_count > 0;
}

/* fft(a, factor, axes=[(axis,), (), (axis,)], out=out) pads or cuts its input to fit the output. */
static bool read_ufunc(Transform *transform, const FftCall *call, Object *out)
{
    enum { AXES_OF_OUTPUT = 2 };
    FftOperation operation = call->function->operation;
    Object *axes = argument_named(call, "axes");
    Array input, output;
    int64_t axis;
    if (!read_array(out, &output) || read_integers(item_of(axes, AXES_OF_OUTPUT), &axis, 1) != 1)
        return false;
    if (!take_lengths(transform, &output, &axis, 1))
        return false;
    if (operation == UFUNC_RFFT_EVEN || operation == UFUNC_RFFT_ODD)
        transform->lengths[0] = 2 * (transform->lengths[0] - 1) + (operation == UFUNC_RFFT_ODD);
    transform->precision = precision_of(&output);
    transform->domain = operation == UFUNC_FFT || operation == UFUNC_IFFT ? COMPLEX : REAL;
    transform->is_forward = operation != UFUNC_IFFT && operation != UFUNC_IRFFT;
    transform->is_in_place = read_array(argument_of(&call->arguments, 0, ""), &input) && input.data == output.data;
    return transform->precision;
}

/* Its input has the transform's length along the last axis, even for an inverse real transform. */
static bool read_execute(Transform *transform, const FftCall *call)
{
    Array input;
    int64_t is_real, is_forward, last_axis = -1;
    if (!read_array(argument_named(call, "a"), &input) || !read_integer(argument_named(call, "is_real"), &is_real)
        || !read_integer(argument_named(call, "forward"), &is_forward))
        return false;
    transform->precision = DOUBLE;
    transform->domain = is_real ? REAL : COMPLEX;
    transform->is_forward = is_forward;
    return take_lengths(transform, &input, &last_axis, 1);
}

static bool read_axes(Transform *transform, const Array *input, Object *sequence)
{
    int64_t axes[MAX_RANK];
    if (!is_none(sequence))
        return take_lengths(transform, input, axes, read_integers(sequence, axes, MAX_RANK));
    for (int i = 0; i < MAX_RANK; i++)
        axes[i] = i;
    return input->rank <= MAX_RANK && take_lengths(transform, input, axes, input->rank);
}

static bool read_kind(Transform *transform, const FftCall *call)
{
    static const int SHIFTS_BY_TYPE[] = {[1] = 0, [2] = 2, [3] = 1, [4] = 3}; /* a DCT-II is REDFT10 */
    FftOperation operation = call->function->operation;
    int64_t number;
    if (!read_integer(argument_named(call, operation == HALFCOMPLEX ? "real2hermitian" : "type"), &number))
        return false;
    if (operation == HALFCOMPLEX)
        transform->kind = number ? R2HC : HC2R;
    else if (number >= 1 && number <= 4)
        transform->kind = (operation == DCT ? REDFT00 : RODFT00) + SHIFTS_BY_TYPE[number];
    else
        return false;
    transform->domain = REAL_TO_REAL;
    return true;
}

static bool read_of_scipy(Transform *transform, const FftCall *call)
{
    FftOperation operation = call->function->operation;
    Array input, output;
    int64_t is_forward = true, last_length = 0;
    if (!read_array(argument_named(call, "a"), &input) || !read_axes(transform, &input, argument_named(call, "axes")))
        return false;
    transform->precision = precision_of(&input);
    transform->is_in_place = read_array(argument_named(call, "out"), &output) && output.data == input.data;
    if (!transform->precision || !read_option(call, "nthreads", &transform->workers))
        return false;
    if (operation == HALFCOMPLEX || operation == DCT || operation == DST)
        return read_kind(transform, call);

    if (!read_option(call, "forward", &is_forward) || !read_option(call, "lastsize", &last_length))
        return false;
    int64_t *last = &transform->lengths[transform->rank - 1];
    if (operation == C2R)
        *last = last_length ? last_length : 2 * *last - 1;
    transform->is_forward = is_forward;
    transform->domain = operation == C2C && strchr("FDG", input.type) ? COMPLEX : REAL; /* c2c mirrors a real one */
    return true;
}

static bool add_transform(Values *values, const Library *library)
{
    (void)library;
    const Transform *transform = next_transform;
    add_value(values, "has_plan", true);
    add_value(values, "precision", transform->precision);
    add_value(values, "domain", transform->domain);
    add_value(values, "in_place", transform->is_in_place);
    add_value(values, "batch", transform->batch);
    if (transform->domain != REAL_TO_REAL)
        add_value(values, "sign", transform->is_forward ? FORWARD : BACKWARD);
    for (int i = 0; i < transform->rank; i++) {
        add_value(values, "lengths", transform->lengths[i]);
        if (transform->domain == REAL_TO_REAL)
            add_value(values, "kinds", transform->kind);
    }
    return true;
}

static int64_t info_of_transform(const Call *call)
{
    return call->results[0] || is_raising_about_numbers() ? 0 : REJECTED;
}

static Arguments arguments_of(const Call *call, const Hook *hook, const FftFunction *function)
{
    const uint64_t COUNT_BITS = UINT64_MAX >> 1; /* the highest is a flag */
    if (hook->symbol->word_count == 4)
        return (Arguments){.vector = pointer(call, 1), .count = word(call, 2) & COUNT_BITS, .names = pointer(call, 3)};
    return (Arguments){.tuple = pointer(call, 1), .keywords = function->operation == EXECUTE ? NULL : pointer(call, 2)};
}

bool trace_transform(Call *call, Hook *hook, const FftFunction *function)
{
    if (!does_anyone_want(WANTS_CALLS))
        return false;
    FftCall fft_call = {function, arguments_of(call, hook, function)};
    Transform transform = {.workers = 1};
    bool is_read;
    if (function->operation < EXECUTE) {
        Object *out = argument_named(&fft_call, "out");
        out = item_of(out, 0) ? item_of(out, 0) : out;
        if (overrides_ufuncs(out) || overrides_ufuncs(argument_of(&fft_call.arguments, 0, "")))
            return false; /* if that computes anything here, it calls again */
        is_read = read_ufunc(&transform, &fft_call, out);
    } else {
        is_read = (function->operation == EXECUTE ? read_execute : read_of_scipy)(&transform, &fft_call);
    }
    if (!is_read)
        return report_unknown_transform(call, hook);

    next_transform = &transform;
    is_transforming = true;
    bool has_made_the_call = trace_with_info(call, hook, add_transform, info_of_transform);
    is_transforming = false;
    return has_made_the_call;
}

bool report_unknown_transform(Call *call, Hook *hook)
{
    forward(call, hook);
    if (call->results[0]) /* else it has refused its arguments too */
        report_fact_once(&hook->reported_epochs, "fft", library_of(hook)->release, hook->spelling);
    return true;
}

int workers_of_transform(void)
{
    int64_t workers = next_transform->workers;
    return workers > 0 && workers <= INT32_MAX ? (int)workers : (int)sysconf(_SC_NPROCESSORS_ONLN);
}

void take_the_gil_off_the_clock(void *thread_state)
{
    if (!is_transforming) {
        take_the_gil(thread_state);
        return;
    }
    int64_t start_ns = now_ns();
    take_the_gil(thread_state);
    leave_out_of_call(now_ns() - start_ns);
}
