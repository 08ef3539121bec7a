/* Build a line of tab-separated fields in a buffer of the caller's. What does not fit is cut. */
#ifndef MKLTRACE_TEXT_H
#define MKLTRACE_TEXT_H

#include "base.h"

typedef struct {
    char *data;
    size_t size, capacity;
} Text;

#define TEXT_IN(buffer) ((Text){(buffer), 0, sizeof(buffer)})

void add_raw(Text *text, const char *string);
void add_bytes(Text *text, const char *bytes, size_t size);
void add_digits(Text *text, int64_t number);
void add_escaped(Text *text, const char *bytes, size_t size); /* control characters and backslashes as \x09 */

/* These start a new field. */
void add_field(Text *text, const char *string);
void add_number(Text *text, int64_t number);

void end_line(Text *text);
const char *as_string(Text *text);

#endif
