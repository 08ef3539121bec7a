#include "text.h"

static void add_byte(Text *text, char byte)
{
    if (text->size + 1 < text->capacity) /* the last byte is kept for the end */
        text->data[text->size++] = byte;
}

void add_raw(Text *text, const char *string)
{
    for (; *string; string++)
        add_byte(text, *string);
}

void add_bytes(Text *text, const char *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        add_byte(text, bytes[i]);
}

void add_digits(Text *text, int64_t number)
{
    char digits[20];
    size_t count = 0;
    uint64_t rest = number < 0 ? -(uint64_t)number : (uint64_t)number;
    do {
        digits[count++] = (char)('0' + rest % 10);
        rest /= 10;
    } while (rest);

    if (number < 0)
        add_byte(text, '-');
    while (count)
        add_byte(text, digits[--count]);
}

void add_escaped(Text *text, const char *bytes, size_t size)
{
    static const char HEX[] = "0123456789abcdef";
    for (size_t i = 0; i < size; i++) {
        unsigned char byte = (unsigned char)bytes[i];
        if (byte >= ' ' && byte != '\\')
            add_byte(text, bytes[i]);
        else
            add_raw(text, (char[]){'\\', 'x', HEX[byte / 16], HEX[byte % 16], '\0'});
    }
}

void add_field(Text *text, const char *string)
{
    add_byte(text, '\t');
    add_escaped(text, string, strlen(string));
}

void add_number(Text *text, int64_t number)
{
    add_byte(text, '\t');
    add_digits(text, number);
}

void end_line(Text *text)
{
    text->data[text->size++] = '\n';
}

const char *as_string(Text *text)
{
    text->data[text->size] = '\0';
    return text->data;
}
