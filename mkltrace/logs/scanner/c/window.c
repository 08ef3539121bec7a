/* Move a small window over a chunk. What the last read left unfinished moves to its front, before the next.
 * A large piece that is in memory already is scanned where it lies. */
#define _POSIX_C_SOURCE 200809L
#include "scanner.h"

#include <errno.h>
#include <unistd.h>

#ifdef _WIN32 /* it has no pread, so files come as pieces there */
#define pread(descriptor, data, size, position) ((void)(descriptor), (void)(size), errno = ENOSYS, -1)
#endif

enum { READ_SIZE = 128 << 10 }; /* with the columns that it gives, this fits any second-level cache */
enum { SEAM = 4 * LOOKAHEAD };  /* bytes of a piece that finish the lines of the one before */
enum { SHORTEST_ROW = sizeof "MKLTRACE_END" - 1 };

static size_t smaller(size_t a, size_t b) { return a < b ? a : b; }

static bool make_room(Rows *rows, size_t more)
{
    if (rows->count + more <= rows->capacity)
        return true;
    size_t capacity = 1; /* a power of two, so that the columns of one chunk fit where those of another have been */
    while (capacity < (rows->count > rows->last_count ? rows->count : rows->last_count) + more)
        capacity *= 2;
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
    rows->has_line_offsets = false;
}

int start_chunk(Scanner *scanner, int64_t no_records_from)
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
    return prepare_patterns(&scanner->patterns) ? 0 : ENOMEM;
}

/* Returns the start of the first line that it has not taken, or NULL when memory has run out. */
static const char *take_bytes(Scanner *scanner, Bytes bytes, bool is_last)
{
    size_t most_rows = size_of(bytes) / SHORTEST_ROW + 1;
    if (!make_room(&scanner->calls, most_rows) || !make_room(&scanner->markers, most_rows))
        return NULL;
    Window window = {.stop = is_last ? bytes.end : bytes.end - LOOKAHEAD, .end = bytes.end, .is_last = is_last};
    const char *rest = take_lines(scanner, bytes.start, window);
    return scanner->is_out_of_memory ? NULL : rest;
}

static int take_window(Scanner *scanner, bool is_last)
{
    Buffer *bytes = &scanner->window;
    if (!is_last && bytes->size <= LOOKAHEAD)
        return 0;
    if (!reserve(bytes, LOOKAHEAD))
        return ENOMEM;
    char *end = bytes->data + bytes->size;
    memset(end, 0, is_last ? LOOKAHEAD : PADDING);
    const char *rest = take_bytes(scanner, (Bytes){bytes->data, end}, is_last);
    if (!rest)
        return ENOMEM;
    bytes->size = (size_t)(end - rest);
    memmove(bytes->data, rest, bytes->size);
    return 0;
}

/* Scan a piece without a copy, up to its last LOOKAHEAD bytes. Returns like `take_bytes`. */
static const char *take_in_place(Scanner *scanner, const char *p, const char *end)
{
    while (p && end - p > LOOKAHEAD + PADDING) {
        const char *rest = take_bytes(scanner, (Bytes){p, p + smaller(READ_SIZE, (size_t)(end - p) - PADDING)}, false);
        if (rest == p) /* an overlong line */
            break;
        p = rest;
    }
    return p;
}

/* The window holds the bytes that have not been taken yet. Once all of those came from this piece, the copy is dropped
 * and they are scanned where they lie. So only the lines where two pieces meet go through the window. */
int scan_piece(Scanner *scanner, Bytes piece)
{
    Buffer *window = &scanner->window;
    for (const char *p = piece.start; p < piece.end;) {
        bool window_is_a_copy = window->size <= (size_t)(p - piece.start);
        bool is_in_a_long_line = window->size > SEAM / 2; /* to step back further would undo the last copy */
        if (window_is_a_copy && !is_in_a_long_line && piece.end - p > SEAM) {
            const char *first_untaken = p - window->size;
            window->size = 0;
            if (!(p = take_in_place(scanner, first_untaken, piece.end)))
                return ENOMEM;
        }
        size_t size = smaller((size_t)(piece.end - p), SEAM + window->size); /* doubles within a long line */
        if (!append(window, p, size) || take_window(scanner, false))
            return ENOMEM;
        p += size;
    }
    return 0;
}

int scan_file(Scanner *scanner, int descriptor, int64_t *position, int64_t end)
{
    Buffer *window = &scanner->window;
    while (*position < end) {
        if (!reserve(window, READ_SIZE + LOOKAHEAD))
            return ENOMEM;
        size_t wanted = smaller(READ_SIZE, (size_t)(end - *position));
        ssize_t size = pread(descriptor, window->data + window->size, wanted, *position);
        if (size < 0 && errno == EINTR)
            continue;
        if (size <= 0)
            return size ? errno : 0;
        *position += size;
        window->size += (size_t)size;
        if (take_window(scanner, false))
            return ENOMEM;
    }
    return 0;
}

int finish_chunk(Scanner *scanner) { return take_window(scanner, true); }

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
