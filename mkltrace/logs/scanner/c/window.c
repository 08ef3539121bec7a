/* Move a small window over a chunk. What the last read left unfinished moves to its front, before the next. */
#include "scanner.h"

#include <errno.h>

enum { READ_SIZE = 128 << 10 }; /* with the columns that it gives, this fits any second-level cache */
enum { SHORTEST_ROW = sizeof "MKLTRACE_END" - 1 };

static bool make_room(Rows *rows, size_t more)
{
    if (rows->count + more <= rows->capacity)
        return true;
    size_t expected = rows->count > rows->last_count ? 2 * rows->count : rows->last_count + rows->last_count / 4;
    size_t capacity = expected + more;
    for (int i = 0; i < DENSE_COLUMNS; i++) {
        int64_t *column = realloc(rows->columns[i], capacity * sizeof *column);
        if (!column)
            return false;
        rows->columns[i] = column;
    }
    rows->capacity = capacity;
    return true;
}

static void start_rows(Rows *rows)
{
    rows->last_count = rows->count;
    rows->count = rows->stamps_ns.size = 0;
}

static bool start_chunk(Scanner *scanner, int64_t no_records_from)
{
    if (++scanner->chunk_number == 0) { /* the count has wrapped, and old tags would pass for this chunk's */
        release_patterns(&scanner->patterns);
        scanner->chunk_number = 1;
    }
    scanner->line_offset = 0;
    scanner->no_records_from = no_records_from;
    scanner->continuations = FOLLOWING; /* the previous chunk may have ended in a wrapped line */
    scanner->prefix = NULL;
    scanner->is_out_of_memory = false;
    clear_interner(&scanner->seen_records);
    clear_interner(&scanner->tags);
    start_rows(&scanner->calls);
    start_rows(&scanner->markers);
    scanner->record_offsets.size = scanner->other_lines.size = scanner->other_bytes.size = 0;
    scanner->window.size = 0;
    return prepare_patterns(&scanner->patterns);
}

static bool take_window(Scanner *scanner, bool is_last)
{
    Buffer *bytes = &scanner->window;
    size_t most_rows = bytes->size / SHORTEST_ROW + 1;
    if (!make_room(&scanner->calls, most_rows) || !make_room(&scanner->markers, most_rows))
        return false;

    char *end = bytes->data + bytes->size;
    memset(end, 0, is_last ? LOOKAHEAD : PADDING);
    Window window = {.stop = is_last ? end : end - LOOKAHEAD, .end = end, .is_last = is_last};
    const char *rest = take_lines(scanner, bytes->data, window);

    bytes->size = (size_t)(end - rest);
    memmove(bytes->data, rest, bytes->size);
    return !scanner->is_out_of_memory;
}

int scan_chunk(Scanner *scanner, ReadMore *read_more, void *source, int64_t no_records_from)
{
    Buffer *bytes = &scanner->window;
    if (!start_chunk(scanner, no_records_from))
        return ENOMEM;
    for (bool is_last = false; !is_last;) {
        if (!reserve(bytes, READ_SIZE + LOOKAHEAD))
            return ENOMEM;
        ptrdiff_t size = read_more(source, bytes->data + bytes->size, READ_SIZE);
        if (size == NONE)
            return errno;
        bytes->size += (size_t)size;
        is_last = size == 0;
        if ((is_last || bytes->size > LOOKAHEAD) && !take_window(scanner, is_last))
            return ENOMEM;
    }
    return 0;
}

static void release_rows(Rows *rows)
{
    for (int i = 0; i < DENSE_COLUMNS; i++)
        free(rows->columns[i]);
    free(rows->stamps_ns.data);
}

void release_scanner(Scanner *scanner)
{
    release_patterns(&scanner->patterns);
    release_rows(&scanner->calls);
    release_rows(&scanner->markers);
    clear_interner(&scanner->seen_records);
    clear_interner(&scanner->tags);
    free(scanner->window.data);
    free(scanner->record_offsets.data);
    free(scanner->other_lines.data);
    free(scanner->other_bytes.data);
}
