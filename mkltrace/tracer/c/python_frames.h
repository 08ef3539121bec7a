/* Read Python's frames by the offsets of a layout. This includes none of Python's headers, as one build must serve
 * whatever Python the program runs, and it calls nothing of Python's, as it runs without the GIL. */
#ifndef MKLTRACE_PYTHON_FRAMES_H
#define MKLTRACE_PYTHON_FRAMES_H

#include "text.h"

enum { MAX_FRAMES = 256, NO_LINE = -1, ABSENT = -1, CODE_UNIT = 2, REFERENCE_TAGS = 3 };
enum { WIDTH = 7, IS_COMPACT = 8, IS_ASCII = 16 }; /* in a string's state, in units of `kind_unit` */

/* Offsets in the interpreter's structures. sampler/python_stacks.py mirrors the integers, by position. */
typedef struct {
    int minor_version;
    int code_size; /* of the type, without bytecode */
    int object_type, type_size, type_dealloc;
    int state_cframe, current_frame;
    int frame_previous, frame_code, frame_instruction, frame_bytecode_index;
    int code_bytecode, code_bytecodes, code_file, code_name, code_first_line, code_line_table;
    int bytes_size, bytes_data;
    int string_length, string_state, ascii_data, unicode_data;
    unsigned kind_unit;                          /* the lowest of the three bits for the width, in a string's state */
    int state_thread, frame_locals, tuple_items; /* only for the sampler */
    const void *code_type;
} Layout;

#define FIELD(type, object, offset) (*(type *)((char *)(object) + (offset)))

static inline const void *executable_of(const Layout *layout, const void *frame)
{
    return (const void *)(FIELD(uintptr_t, frame, layout->frame_code) & ~(uintptr_t)REFERENCE_TAGS);
}

/* NULL for the frames that stand for C code. */
static inline const void *code_of(const Layout *layout, const void *frame)
{
    const void *code = executable_of(layout, frame);
    return code && FIELD(void *, code, layout->object_type) == layout->code_type ? code : NULL;
}

/* The offset is in bytes, from the start of the code. */
int line_at(const Layout *layout, const void *code, long offset);

void add_string(Text *line, const Layout *layout, const void *string);

/* The file, line and function of each frame, the innermost first. */
void add_frames(Text *line, const Layout *layout, const void *frame);

#endif
