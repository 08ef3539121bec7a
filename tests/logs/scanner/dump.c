/* The scanner without Python, for other_builds.py:  dump KEYWORD_FILE... -- LOG...
 * It prints what it finds in each log. Meanwhile a second scanner reads the logs backwards, into the same texts. */
#include "../../../mkltrace/logs/scanner/c/scanner.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

static Scanner scanner, rival;
static char **logs;
static int log_count;

static void scan_log(Scanner *reader, const char *path)
{
    int file = open(path, O_RDONLY);
    int64_t position = 0;
    if (start_chunk(reader, INT64_MAX) || scan_file(reader, file, &position, INT64_MAX) || finish_chunk(reader))
        abort();
    close(file);
}

static void *scan_backwards(void *unused)
{
    for (int i = log_count - 1; i >= 0; i--)
        scan_log(&rival, logs[i]);
    return unused;
}

static void print_hex(Bytes bytes)
{
    putchar(' ');
    for (const char *p = bytes.start; p < bytes.end; p++)
        printf("%02x", (uint8_t)*p);
}

static void print_rows(const char *kind, const Rows *rows)
{
    for (size_t row = 0; row < rows->count; row++) {
        Buffer text = {0};
        spell_text(scanner.texts, (size_t)rows->columns[TEXT_NUMBERS][row], &text);
        int64_t offset = rows->has_line_offsets ? rows->columns[LINE_OFFSETS][row] : (int64_t)row;
        printf("%s %" PRId64 " %" PRId64, kind, offset, rows->columns[TIMES_NS][row]);
        print_hex((Bytes){text.data, text.data + text.size});
        print_hex(interned(&scanner.tags, has_tag_ids(&scanner) ? (size_t)rows->columns[TAG_IDS][row] : 0));
        putchar('\n');
        free(text.data);
    }
}

int main(int count, char **arguments)
{
    static Texts texts;
    set_up_texts(&texts);
    scanner.texts = &texts;
    int i = 1;
    for (; strcmp(arguments[i], "--"); i++) {
        char keyword[MAX_KEYWORD];
        ptrdiff_t size = read(open(arguments[i], O_RDONLY), keyword, sizeof keyword);
        add_keyword(&scanner.keywords, (Bytes){keyword, keyword + size});
    }
    logs = arguments + i + 1;
    log_count = count - i - 1;
    rival = scanner;

    pthread_t thread;
    pthread_create(&thread, NULL, scan_backwards, NULL);
    for (i = 0; i < log_count; i++) {
        scan_log(&scanner, logs[i]);
        print_rows("call", &scanner.calls);
        print_rows("marker", &scanner.markers);
        for (size_t other = 0; other < scanner.other_lines.size / sizeof(OtherLine); other++)
            printf("other %" PRId64 "\n", ((OtherLine *)scanner.other_lines.data)[other].offset);
    }
    return pthread_join(thread, NULL);
}
