/* Take the lines that were not predicted: as a row if they have a regular form, else by handing them over to Python. */
#include "learning.h"

#include "../../../arrays/c/processor.h"

/* Adds a row without a stamp. */
static void add_row(Scanner *scanner, Rows *rows, Bytes prefix, Pattern *prefix_pattern, int64_t number,
                    int64_t time_ns)
{
    bool had_tag_ids = has_tag_ids(scanner);
    int64_t tag_id = tag_id_of(scanner, prefix, prefix_pattern);
    if (!had_tag_ids && has_tag_ids(scanner))
        memset(scanner->calls.columns[TAG_IDS], 0, scanner->calls.count * sizeof tag_id);

    size_t row = rows->count++;
    rows->columns[TEXT_NUMBERS][row] = number;
    rows->columns[TIMES_NS][row] = time_ns;
    rows->columns[TAG_IDS][row] = tag_id;
    note_lines(rows, row, scanner->line_offset);

    if (scanner->prefix && prefix_pattern && prefix_pattern != scanner->prefix)
        note_recent(&scanner->prefix->successors, prefix_pattern);
    scanner->prefix = prefix_pattern;
}

static void stamp_last_row(Scanner *scanner, Rows *rows, int64_t stamp_ns)
{
    const int64_t missing = NONE;
    while (rows->stamps_ns.size / sizeof missing < rows->count - 1 && !scanner->is_out_of_memory)
        add_to(scanner, &rows->stamps_ns, &missing, sizeof missing);
    add_to(scanner, &rows->stamps_ns, &stamp_ns, sizeof stamp_ns);
}

/* Take a call of MKL's commonest form that was not predicted. Returns false to leave it to `take_by_form`. */
static bool take_by_pattern(Scanner *scanner, const Line *line)
{
    Bytes prefix = {line->start, line->keyword};
    Pattern *prefix_pattern = pattern_of_prefix(scanner, prefix);
    Pattern *previous = prefix_pattern ? prefix_pattern->last_call : scanner->patterns.no_call;
    Recent *by_outline = scanner->patterns.by_outline;

    Prediction guess;
    bool was_tried = prefix_pattern && prefix_pattern == scanner->prefix; /* by the hot loop */
    bool is_predicted = !was_tried && predict_call(previous, line->keyword, by_outline, &scanner->surprise, &guess);
    Known call = is_predicted ? known_by(guess.pattern) : look_up_call(scanner, line, &guess.time_ns);
    if (call.number == NONE)
        return false;
    add_row(scanner, &scanner->calls, prefix, prefix_pattern, call.number, guess.time_ns);

    if (call.pattern && !is_predicted) {
        note_recent(recent_with_outline(by_outline, line->keyword), call.pattern);
        note_recent(&previous->successors, call.pattern);
    }
    if (call.pattern && prefix_pattern)
        prefix_pattern->last_call = call.pattern;
    return true;
}

/* Whether a cuBLAS record is new to the chunk. Its dialect must see one of each, as it judges torn ones by those. */
static bool is_first_of_its_kind(Scanner *scanner, Bytes prefix, int64_t number)
{
    char key[sizeof number + MAX_PREFIX + PADDING];
    memcpy(key, &number, sizeof number);
    Bytes kind = {key, copy(key + sizeof number, prefix.start, prefix.end)};
    size_t seen_count = interned_count(&scanner->seen_records);
    return checked(scanner, intern(&scanner->seen_records, kind)) == (int64_t)seen_count;
}

/* Take a line of any regular form. Returns the end of the last line that it took, or NULL. */
static const char *take_by_form(Scanner *scanner, const Line *line)
{
    Reading reading;
    if (!read_form(line, &reading))
        return NULL;
    bool is_record = reading.form == SPARSE_RECORD || reading.form == CUBLAS_RECORD;
    if (is_record && scanner->line_offset >= scanner->no_records_from)
        return NULL;
    int64_t number = look_up_text(scanner, &reading).number;
    if (number == NONE || (reading.form == CUBLAS_RECORD && is_first_of_its_kind(scanner, reading.prefix, number)))
        return NULL;

    Rows *rows = reading.form == MARKER ? &scanner->markers : &scanner->calls;
    int64_t last_line = scanner->line_offset + reading.more_lines;
    if (is_record)
        add_to(scanner, &scanner->record_offsets, &scanner->line_offset, sizeof scanner->line_offset);
    if (reading.form == SPARSE_RECORD) /* like any call, it stands where its time does */
        scanner->line_offset = last_line;
    add_row(scanner, rows, reading.prefix, pattern_of_prefix(scanner, reading.prefix), number, reading.time_ns);
    if (reading.stamp_ns != NONE)
        stamp_last_row(scanner, rows, reading.stamp_ns);
    scanner->line_offset = last_line;
    return reading.end;
}

static bool take_glued_calls(Scanner *scanner, const Line *line)
{
    Reading readings[2];
    if (!read_glued_calls(line, readings))
        return false;
    Bytes prefix = {line->start, line->keyword};
    for (const Reading *call = readings; call < readings + 2; call++) {
        int64_t number = look_up_text(scanner, call).number;
        add_row(scanner, &scanner->calls, prefix, pattern_of_prefix(scanner, prefix), number, call->time_ns);
    }
    return true;
}

static const char *take_regular(Scanner *scanner, const Line *line)
{
    if (line->keyword - line->start > MAX_PREFIX || line->end - line->keyword > MAX_REGULAR)
        return NULL;
    bool is_mkl = starts_with(line->keyword, line->end, "MKL_VERBOSE ");
    if (is_mkl && take_by_pattern(scanner, line))
        return line->end;
    const char *taken_end = take_by_form(scanner, line);
    return !taken_end && is_mkl && take_glued_calls(scanner, line) ? line->end : taken_end;
}

static void hand_over(Scanner *scanner, const Line *line)
{
    size_t size = (size_t)(line->end - line->start);
    if (line->keyword == line->end && size > MAX_OWN_LINE)
        size = MAX_OWN_LINE;
    add_to(scanner, &scanner->other_bytes, line->start, size);
    OtherLine other = {scanner->line_offset, scanner->other_bytes.size};
    add_to(scanner, &scanner->other_lines, &other, sizeof other);
}

/* Make a row of a line, or hand it over to Python. Returns the end of the last line that it took. */
static const char *take_line(Scanner *scanner, const char *start, const char *end, const char *readable_end)
{
    bool starts_a_call = starts_with(start, end, "MKL_VERBOSE ");
    const char *keyword = starts_a_call ? start : find_keyword(&scanner->keywords, start, end);
    Line line = {start, keyword, end, readable_end, &scanner->keywords};

    const char *taken_end = keyword < end ? take_regular(scanner, &line) : NULL;
    if (taken_end) {
        scanner->continuations = 0;
        return taken_end;
    }
    if (keyword < end || scanner->continuations || scanner->every_line)
        hand_over(scanner, &line);
    if (keyword < end)
        scanner->continuations = FOLLOWING;
    else if (scanner->continuations)
        scanner->continuations--;
    return end;
}

static const char *take_predicted(Scanner *scanner, const char *p, const char *stop)
{
#ifdef HAS_WIDE_VECTORS
    if (vector_level() >= HAS_AVX2)
        return take_predicted_lines_wide(scanner, p, stop);
#endif
    return take_predicted_lines(scanner, p, stop);
}

const char *take_lines(Scanner *scanner, const char *p, Window window)
{
    while (!scanner->is_out_of_memory) {
        if (scanner->prefix)
            p = take_predicted(scanner, p, window.stop);
        if (p >= window.stop)
            break;
        const char *newline = memchr(p, '\n', (size_t)(window.end - p));
        if (!newline && !window.is_last)
            break;
        p = take_line(scanner, p, newline ? newline : window.end, window.end);
        if (newline) {
            p++;
            scanner->line_offset++;
        }
    }
    return p;
}
