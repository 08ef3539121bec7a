/* One thread's scanner. It turns a chunk of lines into columns, and needs no GIL. Twin: twin.py.
 *
 *     window.c     reads the chunk a little at a time, so that its bytes stay in the cache
 *     lines.c      decides for each line whether it becomes a row, or is handed over to Python
 *     forms/       say what a line is
 *     texts.h      numbers the texts for all threads
 *     module.h     leads to what Python sees
 *     search.h     finds and copies bytes, and says how they must be padded
 *
 * These only spare the forms their work, and change no result:
 *
 *     predict.h    takes the lines that their predecessors predict, which is nearly all
 *     outline.h    a cheap hash of a line, which suggests patterns where the prediction fails
 *     learning.h   looks up the pattern of any other line, or learns it
 *     sketch.h     makes a pattern of a line
 *     patterns.h   keeps them */
#ifndef MKLTRACE_SCANNER_H
#define MKLTRACE_SCANNER_H

#include "forms/forms.h"
#include "patterns.h"
#include "texts.h"

enum { FOLLOWING = 12 }; /* a wrapped line continues on at most this many more */
enum { MAX_OWN_LINE = 1 << 14 }; /* of a line without a keyword; the rest is not handed over */
enum { TEXT_NUMBERS, TIMES_NS, LINE_OFFSETS, TAG_IDS, DENSE_COLUMNS };

/* Calls or markers. Before lines are taken there is room for a row from each, so adding one needs no check. */
typedef struct {
    int64_t *columns[DENSE_COLUMNS];
    size_t count, capacity; /* the capacity is 0 once Python has been given a column */
    size_t last_count;      /* in the chunk before, as a guess for this one */
    bool has_line_offsets;  /* until then each row is on the line of its own number, and that column is not written */
    Buffer stamps_ns;       /* int64; goes only as far as the last row that has one */
} Rows;

/* Record the line offsets of the rows from `first` on, which are on consecutive lines. */
static inline void note_lines(Rows *rows, size_t first, int64_t first_offset)
{
    int64_t *offsets = rows->columns[LINE_OFFSETS];
    if (!rows->has_line_offsets && first_offset != (int64_t)first) {
        rows->has_line_offsets = true;
        for (size_t row = 0; row < first; row++)
            offsets[row] = (int64_t)row;
    }
    if (rows->has_line_offsets)
        for (size_t row = first, end = rows->count; row < end; row++)
            offsets[row] = first_offset + (int64_t)(row - first);
}

typedef struct {
    int64_t offset;
    size_t end; /* in `other_bytes` */
} OtherLine;

/* Starts as all zeros, but for the settings. */
typedef struct {
    /* Settings. */
    Keywords keywords;
    bool every_line;
    Texts *texts;

    /* Kept from chunk to chunk, only to be quick. */
    Patterns patterns;
    Buffer window;
    uint32_t chunk_number; /* from 1 */
    unsigned surprise;     /* see predict.h */

    /* Where it is in the chunk. */
    int64_t line_offset;     /* and so in the end the number of newlines */
    int64_t no_records_from; /* from this line on, a record of several lines is handed over */
    int continuations;       /* how many of the next lines may be the rest of one that was handed over */
    Pattern *prefix;         /* of the last row, so its tag is numbered in this chunk; or NULL */
    Interner seen_records;
    bool is_out_of_memory;

    /* What it has found in the chunk. */
    Rows calls, markers;
    Interner tags;
    Buffer record_offsets; /* int64 */
    Buffer other_lines, other_bytes;
} Scanner;

/* Whether the chunk has several tags. Until it does, the hot loop does not write their column. */
static inline bool has_tag_ids(const Scanner *scanner) { return interned_count(&scanner->tags) > 1; }

/* These two pass a result on, or append an item, and note when memory has run out, which ends the scan. */
static inline int64_t checked(Scanner *scanner, int64_t number)
{
    scanner->is_out_of_memory |= number == NONE;
    return number;
}

static inline void add_to(Scanner *scanner, Buffer *buffer, const void *item, size_t size)
{
    scanner->is_out_of_memory |= !append(buffer, item, size);
}

/* In window.c. A chunk is started, and given either piece by piece or as one span of a file. The result is in the
 * scanner until the next chunk. Each returns 0, or an errno. */
int start_chunk(Scanner *scanner, int64_t no_records_from);
int scan_piece(Scanner *scanner, Bytes piece);
int scan_file(Scanner *scanner, int descriptor, int64_t *position, int64_t end); /* stops early where the file does */
int finish_chunk(Scanner *scanner);
void release_scanner(Scanner *scanner);

/* Lines are taken if they start before `stop`. After it are LOOKAHEAD more bytes: of the chunk, or else zeros.
 * So a regular line or record lies whole in the window, with all that a form or a step of `matches` looks at beyond it.
 * That is why the hot loop checks no bounds, and why no result depends on where a read ended. */
enum { LOOKAHEAD = MAX_PREFIX + MAX_REGULAR + 2 * PADDING };

typedef struct {
    const char *stop, *end;
    bool is_last; /* the chunk ends at `end` */
} Window;

/* In lines.c. Takes the window's lines, and returns the start of the first line that it has not taken. */
const char *take_lines(Scanner *scanner, const char *p, Window window);

/* In predict.h. These stop at the first line that was not predicted, and return its start.
 * The second is for AVX2, and exists only under HAS_WIDE_VECTORS. */
const char *take_predicted_lines(Scanner *scanner, const char *p, const char *stop);
const char *take_predicted_lines_wide(Scanner *scanner, const char *p, const char *stop);

#endif
