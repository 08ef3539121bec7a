/* One chunk of lines to flat columns, without the GIL. Twin: twin.py. */
#include "intern.h"
#include "repeat.h"

enum { MAX_KEYWORDS = 32, FOLLOWING = 12, MAX_REMAINDER = 48, ESCAPE = 27 };
enum { IDS, TIMES, LINES, TAG_IDS, STAMPS, COLUMNS };

typedef struct {
    const char *texts[MAX_KEYWORDS];
    size_t sizes[MAX_KEYWORDS];
    uint32_t by_first_byte[256], by_second_byte[256]; /* a bit for each keyword that has it there */
} Keywords;

typedef struct {
    int64_t number;
    const char *start, *end;
} Line;

typedef struct {
    Keywords keywords;
    bool every_line, has_stamps, out_of_memory;
    Interner texts, tags;
    Recent recent;
    int64_t last_tag_id, newlines;
    const char *last_prefix;
    size_t last_prefix_size;
    Buffer rows, other_lines;
} Scanner;

/* The start of the first keyword, or the end of the line. */
static const char *find_keyword(const Keywords *keywords, const char *p, Bounds in)
{
    for (; in.end - p >= 2; p++) {
        uint32_t candidates = keywords->by_first_byte[(uint8_t)p[0]] & keywords->by_second_byte[(uint8_t)p[1]];
        for (; candidates; candidates &= candidates - 1) {
            int k = __builtin_ctz(candidates);
            if ((size_t)(in.end - p) >= keywords->sizes[k] && !memcmp(p, keywords->texts[k], keywords->sizes[k]))
                return p;
        }
    }
    return in.end;
}

/* Whether a text holds a colour code or part of a second line, or is the END of a pair.
 * Asked once for each distinct text. */
static bool needs_grammar(const Call *call)
{
    const char *end = call->text + call->size;
    Bounds in = {end, end};
    int states = 0;
    for (const char *p = call->text + strlen("MKL_"); (p = find_any(p, in, '_', 'C', '[', ESCAPE)) < end; p++) {
        states += STARTS_WITH(p, end, "CNR:");
        bool ends_badly = states > 1 || (states && *p == '[');
        if (*p == ESCAPE || ends_badly || STARTS_WITH(p, end, "_VERBOSE") || STARTS_WITH(p, end, "_verbose"))
            return true;
    }
    if (STARTS_WITH(call->text, end, "_verbose,"))
        return find_any(call->text, in, '\\', '"', '\r', '\r') < end;
    return STARTS_WITH(call->text, end, "MKL_VERBOSE END ");
}

static inline int64_t tag_id(Scanner *scanner, const char *prefix, const char *end, const char *readable)
{
    size_t prefix_size = (size_t)(end - prefix);
    bool is_as_long = scanner->last_prefix && prefix_size == scanner->last_prefix_size;
    if (is_as_long && (!prefix_size || !memcmp(prefix, scanner->last_prefix, prefix_size)))
        return scanner->last_tag_id;
    scanner->last_prefix = prefix;
    scanner->last_prefix_size = prefix_size;

    char tag[MAX_PREFIX + WIDTH];
    size_t size = has_end_of_tag(prefix, (Bounds){end, readable}) ? copy_tag(prefix, end, tag) : 0;
    if (scanner->tags.slots && is_text(&scanner->tags, (size_t)scanner->last_tag_id, tag, size))
        return scanner->last_tag_id;

    memset(tag + size, 0, WIDTH);
    uint64_t hash = hash_text(tag, size);
    int64_t id = look_up(&scanner->tags, tag, size, hash);
    if (id < 0 && (id = insert(&scanner->tags, tag, size, hash)) < 0)
        scanner->out_of_memory = true;
    return scanner->last_tag_id = id;
}

/* Other tools copy oneDNN's form under names of their own. */
static bool is_onednn(const char *start, const char *keyword, Bounds in)
{
    bool has_name = ENDS_WITH(start, keyword, "onednn") || ENDS_WITH(start, keyword, "dnnl")
                    || ENDS_WITH(start, keyword, "mkldnn");
    return has_name && STARTS_WITH(keyword, in.end, "_verbose,");
}

/* Whether the next line is short enough to be the last digits of this one's time, or is not in the chunk. */
static bool may_go_on(Bounds in)
{
    return in.readable - in.end <= MAX_REMAINDER || memchr(in.end + 1, '\n', MAX_REMAINDER);
}

/* The id of the call's text, or NONE if the line is not in regular form. */
static int64_t parse_call(Scanner *scanner, const char *start, const char *keyword, Bounds in, Call *call)
{
    if (in.end - keyword > MAX_REGULAR)
        return NONE;
    bool is_regular = STARTS_WITH(keyword, in.end, "MKL_VERBOSE ")
                          ? read_mkl(keyword, in, call)
                          : is_onednn(start, keyword, in) && !may_go_on(in) && read_onednn(keyword, in, call);
    if (!is_regular)
        return NONE;
    if (call->rest < in.end && find_keyword(&scanner->keywords, call->rest, in) < in.end)
        return NONE;

    memset(call->text + call->size, 0, WIDTH);
    uint64_t hash = hash_text(call->text, call->size);
    int64_t id = look_up(&scanner->texts, call->text, call->size, hash);
    if (id < 0 && !needs_grammar(call) && (id = insert(&scanner->texts, call->text, call->size, hash)) < 0)
        scanner->out_of_memory = true;
    if (id >= 0)
        remember(&scanner->recent, keyword, in.end, call, id);
    return id;
}

/* Record the line if it is a call in regular form. `keyword` is the first one in the line. */
static inline bool take_call(Scanner *scanner, const char *start, const char *keyword, Bounds in)
{
    if (keyword - start > MAX_PREFIX)
        return false;
    Call call;
    call.stamp_ns = NONE;
    int64_t id = recall(&scanner->recent, keyword, in.end, &call.time_ns);
    if (id == NONE && (id = parse_call(scanner, start, keyword, in, &call)) == NONE)
        return false;
    int64_t tag = tag_id(scanner, start, keyword, in.readable);
    int64_t row[COLUMNS] = {id, call.time_ns, scanner->newlines, tag, call.stamp_ns};
    scanner->has_stamps |= call.stamp_ns != NONE;
    if (!append(&scanner->rows, row, sizeof row))
        scanner->out_of_memory = true;
    return true;
}

static void scan_lines(Scanner *scanner, const char *p, const char *end)
{
    int following = FOLLOWING;
    while (p < end && !scanner->out_of_memory) {
        const char *newline = memchr(p, '\n', (size_t)(end - p));
        Bounds in = {newline ? newline : end, end};
        const char *keyword = STARTS_WITH(p, in.end, "MKL_VERBOSE ") ? p : find_keyword(&scanner->keywords, p, in);
        if (keyword < in.end && take_call(scanner, p, keyword, in))
            following = 0;
        else if (keyword < in.end || following || scanner->every_line) {
            following = keyword < in.end ? FOLLOWING : following - (following > 0);
            Line line = {scanner->newlines, p, in.end};
            scanner->out_of_memory = !append(&scanner->other_lines, &line, sizeof line);
        }
        scanner->newlines += newline != NULL;
        p = newline ? newline + 1 : end;
    }
}

static bool read_keywords(PyObject *tuple, Keywords *keywords)
{
    for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(tuple); i++) {
        char *text;
        Py_ssize_t size;
        if (PyBytes_AsStringAndSize(PyTuple_GET_ITEM(tuple, i), &text, &size) < 0)
            return false;
        if (size < 2 || i == MAX_KEYWORDS) {
            PyErr_SetString(PyExc_ValueError, "too many keywords, or one of less than two bytes");
            return false;
        }
        keywords->by_first_byte[(uint8_t)text[0]] |= 1u << i;
        keywords->by_second_byte[(uint8_t)text[1]] |= 1u << i;
        keywords->texts[i] = text;
        keywords->sizes[i] = (size_t)size;
    }
    return true;
}

static PyObject *interned(const Interner *interner, size_t id)
{
    const Text *text = text_at(interner, id);
    return PyBytes_FromStringAndSize(interner->bytes.data + text->offset, (Py_ssize_t)text->size);
}

static PyObject *text_item(const Scanner *scanner, size_t id) { return interned(&scanner->texts, id); }

static PyObject *tag_item(const Scanner *scanner, size_t id) { return interned(&scanner->tags, id); }

static PyObject *line_item(const Scanner *scanner, size_t index)
{
    const Line *line = (const Line *)scanner->other_lines.data + index;
    return Py_BuildValue("Ly#", (long long)line->number, line->start, (Py_ssize_t)(line->end - line->start));
}

static PyObject *list_of(const Scanner *scanner, size_t count, PyObject *(*item)(const Scanner *, size_t))
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *value = item(scanner, i);
        if (value)
            PyList_SET_ITEM(list, i, value);
        else
            Py_CLEAR(list);
    }
    return list;
}

static PyObject *column_at(const Scanner *scanner, int column, bool wanted)
{
    const int64_t(*rows)[COLUMNS] = (const void *)scanner->rows.data;
    size_t count = wanted ? scanner->rows.size / sizeof *rows : 0;
    PyObject *bytes = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(int64_t)));
    for (size_t i = 0; bytes && i < count; i++)
        memcpy(PyBytes_AS_STRING(bytes) + i * sizeof(int64_t), &rows[i][column], sizeof(int64_t));
    return bytes;
}

static PyObject *result_of(const Scanner *scanner)
{
    return Py_BuildValue(
        "NNNL(NNNNN)", list_of(scanner, text_count(&scanner->texts), text_item),
        list_of(scanner, text_count(&scanner->tags), tag_item),
        list_of(scanner, scanner->other_lines.size / sizeof(Line), line_item), (long long)scanner->newlines,
        column_at(scanner, IDS, true), column_at(scanner, TIMES, true), column_at(scanner, LINES, true),
        column_at(scanner, TAG_IDS, text_count(&scanner->tags) > 1), column_at(scanner, STAMPS, scanner->has_stamps));
}

PyObject *scan(PyObject *Py_UNUSED(module), PyObject *args)
{
    Scanner scanner = {0};
    Py_buffer chunk;
    PyObject *keywords, *result = NULL;
    int every_line;
    if (!PyArg_ParseTuple(args, "y*O!p", &chunk, &PyTuple_Type, &keywords, &every_line))
        return NULL;
    if (read_keywords(keywords, &scanner.keywords)) {
        scanner.every_line = every_line;
        scanner.recent.patterns = malloc(sizeof(Pattern) << PATTERN_BITS);
        scanner.out_of_memory = !scanner.recent.patterns;
        Py_BEGIN_ALLOW_THREADS
        scan_lines(&scanner, chunk.buf, (const char *)chunk.buf + chunk.len);
        Py_END_ALLOW_THREADS
        result = scanner.out_of_memory ? PyErr_NoMemory() : result_of(&scanner);
    }
    free(scanner.rows.data);
    free(scanner.other_lines.data);
    free(scanner.recent.patterns);
    release(&scanner.texts);
    release(&scanner.tags);
    PyBuffer_Release(&chunk);
    return result;
}
