/* The regular forms of a line. Twin: forms.py.
 * A reader that returns false leaves the line to the dialects, which know every form. */
#ifndef MKLTRACE_FORMS_H
#define MKLTRACE_FORMS_H

#include "../keywords.h"

enum { MAX_PREFIX = 512 };   /* bytes before a line's first keyword */
enum { MAX_REGULAR = 4096 }; /* and from there on; a record of several lines has no more in all */

/* A line within those limits. A newline, a zero or the M of another call stands at its end. */
typedef struct {
    const char *start, *keyword, *end;
    const char *readable_end; /* the chunk's end, or a place further on than any form looks */
    const Keywords *keywords;
} Line;

typedef enum { ONE_CALL, SPARSE_RECORD, CUBLAS_RECORD, MARKER } Form;

typedef struct {
    Form form;
    Bytes prefix;
    int64_t time_ns, stamp_ns; /* NONE where there is none */
    const char *rest;          /* of an MKL line, after the call */
    const char *end;           /* of the last line */
    int more_lines;            /* of a record, after the first */
    size_t size;
    char text[MAX_REGULAR + 2 * PADDING]; /* the lines without what changes from call to call, so never longer */
} Reading;

static inline Bytes text_of(const Reading *reading) { return (Bytes){reading->text, reading->text + reading->size}; }

/* Finish a reading whose text has been written up to `text_end`. Returns true. */
static inline bool complete(Reading *reading, Form form, const Line *line, const char *text_end)
{
    reading->form = form;
    reading->prefix = (Bytes){line->start, line->keyword};
    reading->time_ns = reading->stamp_ns = NONE;
    reading->end = line->end;
    reading->more_lines = 0;
    reading->size = (size_t)(text_end - reading->text);
    return true;
}

static inline bool starts_argument(char before) { return before == ',' || before == '(' || before == ' '; }

/* Whether `p` is the x of a 0x that starts an argument. At least two bytes of the line must precede it. */
static inline bool is_x_of_a_pointer(const char *p) { return p[0] == 'x' && p[-1] == '0' && starts_argument(p[-2]); }

bool read_mkl(const Line *line, Reading *reading);
bool read_glued_calls(const Line *line, Reading readings[2]);
bool read_onednn(const Line *line, Reading *reading);
bool read_sparse(const Line *line, Reading *reading);
bool read_cublas(const Line *line, Reading *reading);
bool read_marker(const Line *line, Reading *reading);

/* In forms.c. */
bool read_form(const Line *line, Reading *reading);
bool needs_a_dialect(Bytes text, const Keywords *keywords);
bool is_plain(const char *p, const char *end);
bool next_line_of_record(const Line *first, Bytes prefix, Bytes *line);
bool copy_but_for_ranks(Bytes prefix, char *out, int8_t filler);

#endif
