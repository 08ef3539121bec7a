#include "python_frames.h"

enum { MAX_NAME = 400, NO_OFFSET = INT32_MIN };

/* In bytes, from the start of the code. */
static long instruction_offset(const Layout *layout, const void *frame, const void *code)
{
    if (layout->code_bytecode == ABSENT)
        return CODE_UNIT * (long)FIELD(int, frame, layout->frame_instruction);
    const char *bytecode = (const char *)code + layout->code_bytecode;
    if (layout->code_bytecodes != ABSENT) { /* a copy for each thread, listed after their number */
        const uintptr_t *copies = FIELD(const uintptr_t *, code, layout->code_bytecodes);
        unsigned index = FIELD(unsigned, frame, layout->frame_bytecode_index);
        if (index >= copies[0])
            return NO_OFFSET;
        bytecode = (const char *)copies[1 + index];
    }
    return FIELD(const char *, frame, layout->frame_instruction) - bytecode;
}

/* Python 3.10 has pairs of bytes: how much code, and how the line changes. */
static int line_in_pairs(const uint8_t *table, long size, int line, long offset)
{
    enum { WITHOUT_LINE = -128 };
    for (long i = 0; i + 1 < size; i += 2) {
        int8_t change = (int8_t)table[i + 1];
        line += change == WITHOUT_LINE ? 0 : change;
        offset -= table[i];
        if (offset < 0)
            return change == WITHOUT_LINE ? NO_LINE : line;
    }
    return NO_LINE;
}

static int read_signed_varint(const uint8_t *bytes)
{
    enum { PAYLOAD = 63, CONTINUES = 64 };
    unsigned value = *bytes & PAYLOAD;
    for (unsigned shift = 6; *bytes & CONTINUES && shift < 32; shift += 6)
        value |= (unsigned)(*++bytes & PAYLOAD) << shift;
    return value & 1 ? -(int)(value >> 1) : (int)(value >> 1);
}

/* Later versions have entries that start with the bits 1 ffff lll: their form, and how much code less one unit. */
static int line_in_locations(const uint8_t *table, long size, int line, long offset)
{
    enum { STARTS_ENTRY = 128, SAME_LINE = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };
    for (long i = 0; i < size; i++) {
        if (!(table[i] & STARTS_ENTRY))
            continue;
        int form = table[i] >> 3 & 15;
        if (form == NO_COLUMNS || form == LONG_FORM)
            line += read_signed_varint(&table[i + 1]);
        else if (form > SAME_LINE && form < NO_COLUMNS)
            line += form - SAME_LINE;
        offset -= CODE_UNIT * ((table[i] & 7) + 1);
        if (offset < 0)
            return form == NO_LOCATION ? NO_LINE : line;
    }
    return NO_LINE;
}

/* PyCode_Addr2Line would do, but some versions of it take a lock that needs the GIL. */
int line_at(const Layout *layout, const void *code, long offset)
{
    const void *line_table = FIELD(void *, code, layout->code_line_table);
    const uint8_t *table = (const uint8_t *)line_table + layout->bytes_data;
    long size = FIELD(long, line_table, layout->bytes_size);
    int first_line = FIELD(int, code, layout->code_first_line);
    if (offset < -CODE_UNIT) /* up to 3.12, a frame that has yet to start stands one unit before its code */
        return NO_LINE;
    if (layout->minor_version == 10)
        return line_in_pairs(table, size, first_line, offset);
    return line_in_locations(table, size, first_line, offset);
}

static void add_utf_8(Text *text, uint32_t character)
{
    enum { ESCAPED_BYTES = 0xDC00 }; /* where Python keeps the bytes of a file name that were no UTF-8 */
    static const uint8_t LEADS[] = {0, 0x00, 0xC0, 0xE0, 0xF0};
    bool is_one_byte = character < 0x80 || (character & ~0xFFu) == ESCAPED_BYTES;
    size_t size = is_one_byte ? 1 : character < 0x800 ? 2 : character < 0x10000 ? 3 : 4;
    char bytes[4];
    for (size_t i = size - 1; i > 0; i--, character >>= 6)
        bytes[i] = (char)(0x80 | (character & 0x3F));
    bytes[0] = (char)(LEADS[size] | character);
    add_escaped(text, bytes, size);
}

void add_string(Text *line, const Layout *layout, const void *string)
{
    unsigned state = FIELD(unsigned, string, layout->string_state) / layout->kind_unit;
    add_field(line, state & IS_COMPACT ? "" : "?"); /* else it is of a subclass, and its text is elsewhere */
    if (!(state & IS_COMPACT))
        return;
    const void *data = (const char *)string + (state & IS_ASCII ? layout->ascii_data : layout->unicode_data);
    unsigned width = state & WIDTH;
    long length = FIELD(long, string, layout->string_length);
    for (long i = 0; i < length && i < MAX_NAME; i++)
        add_utf_8(line, width == 1 ? ((uint8_t *)data)[i] : width == 2 ? ((uint16_t *)data)[i] : ((uint32_t *)data)[i]);
}

void add_frames(Text *line, const Layout *layout, const void *frame)
{
    for (int depth = 0; frame && depth < MAX_FRAMES; depth++, frame = FIELD(void *, frame, layout->frame_previous)) {
        const void *code = code_of(layout, frame);
        int line_number = code ? line_at(layout, code, instruction_offset(layout, frame, code)) : NO_LINE;
        if (line_number <= 0) /* one of the interpreter's own shims */
            continue;
        add_string(line, layout, FIELD(void *, code, layout->code_file));
        add_number(line, line_number);
        add_string(line, layout, FIELD(void *, code, layout->code_name));
    }
}
