#include "facts.h"

#include <fcntl.h>
#include <limits.h>
#include <sys/stat.h>

enum { MAX_FACT = 2048, MAX_LASTING_FACTS = 32 };

static struct {
    _Atomic uint64_t key;
    _Atomic size_t size; /* 0 until the line is whole */
    char line[MAX_FACT];
} lasting_facts[MAX_LASTING_FACTS];

static _Atomic bool is_library_loaded;

static bool append_to_file(const char *path, const char *line, size_t size)
{
    int file = open(path, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (file < 0)
        return false;
    struct stat status;
    bool has_room = fstat(file, &status) == 0 && may_grow_a_file_to((size_t)status.st_size + size);
    bool is_written = has_room && write(file, line, size) == (ssize_t)size;
    close(file);
    return is_written;
}

static bool append_to_spare(Control *control, const char *line, size_t size)
{
    uint64_t start = atomic_fetch_add(&control->spare_size, size);
    bool has_room = start + size <= MAX_SPARE_FACTS;
    if (has_room)
        memcpy(control->spare_facts + start, line, size);
    return has_room;
}

static void append_to_facts(Reader *reader, const char *line, size_t size)
{
    uint64_t epoch = epoch_of(reader);
    if (!epoch)
        return;
    char buffer[MAX_PATH];
    Text path = TEXT_IN(buffer);
    add_epoch_folder(&path, reader, epoch);
    add_raw(&path, "facts");

    int cancellation = hold_cancellation();
    if (!append_to_file(as_string(&path), line, size) && !append_to_spare(reader->control, line, size))
        count_unwritten_call(reader, errno); /* it may have been the reason why some are missing */
    restore_cancellation(cancellation);
}

static void write_fact(Text *line, const char *topic, const char *subject, const char *detail)
{
    add_raw(line, topic);
    add_field(line, subject);
    add_field(line, detail);
    end_line(line);
}

void announce_process(Reader *reader)
{
    uint64_t epoch = epoch_of(reader);
    if (atomic_exchange(&reader->announced_epoch, epoch) == epoch)
        return;
    char buffer[MAX_FACT];
    Text line = TEXT_IN(buffer);
    add_raw(&line, "process");
    add_raw(&line, reader->variables);
    end_line(&line);
    append_to_facts(reader, line.data, line.size);

    for (size_t i = 0; i < MAX_LASTING_FACTS; i++)
        if (lasting_facts[i].size)
            append_to_facts(reader, lasting_facts[i].line, lasting_facts[i].size);
}

void report_child(Reader *reader, const Child *child)
{
    char buffer[4 * PATH_MAX], folder[PATH_MAX];
    Text line = TEXT_IN(buffer);
    add_raw(&line, "child");
    add_field(&line, child->program);
    add_field(&line, child->program[0] != '/' && getcwd(folder, sizeof folder) ? folder : "");
    add_number(&line, child->has_tracer);
    add_number(&line, child->error);
    add_field(&line, child->stdout_kind);
    add_variables(&line, reader, child->environment);
    end_line(&line);
    append_to_facts(reader, line.data, line.size);
}

/* Returns false if it is kept already. */
static bool keep_fact(const Text *line)
{
    uint64_t key = 0;
    for (size_t i = 0; i < line->size; i++)
        key = mix(key, (unsigned char)line->data[i]) | 1;

    for (size_t i = 0; i < MAX_LASTING_FACTS; i++) {
        uint64_t found = 0;
        if (atomic_compare_exchange_strong(&lasting_facts[i].key, &found, key)) {
            memcpy(lasting_facts[i].line, line->data, line->size);
            lasting_facts[i].size = line->size;
            return true;
        }
        if (found == key)
            return false;
    }
    return true;
}

void report_lasting_fact(const char *topic, const char *subject, const char *detail)
{
    char buffer[MAX_FACT];
    Text line = TEXT_IN(buffer);
    write_fact(&line, topic, subject, detail);
    if (keep_fact(&line))
        for (size_t i = 0; i < reader_count; i++)
            append_to_facts(&readers[i], line.data, line.size);
}

void report_fact_once(_Atomic uint64_t *reported_epochs, const char *topic, const char *subject, const char *detail)
{
    uint64_t epochs = 0;
    for (size_t i = 0; i < reader_count; i++)
        epochs = mix(epochs, wants(&readers[i], WANTS_CALLS) ? epoch_of(&readers[i]) : 0) | 1;
    if (atomic_exchange(reported_epochs, epochs) == epochs)
        return;
    char buffer[MAX_FACT];
    Text line = TEXT_IN(buffer);
    write_fact(&line, topic, subject, detail);
    for (size_t i = 0; i < reader_count; i++)
        if (wants(&readers[i], WANTS_CALLS))
            append_to_facts(&readers[i], line.data, line.size);
}

void report_switch(const char *outcome, const char *subject, const char *path)
{
    char buffer[MAX_FACT];
    Text line = TEXT_IN(buffer);
    add_raw(&line, "switch\t");
    write_fact(&line, outcome, subject, path);
    for (size_t i = 0; i < reader_count; i++)
        append_to_facts(&readers[i], line.data, line.size);
}

void report_library(const char *path)
{
    if (!atomic_exchange(&is_library_loaded, true))
        report_lasting_fact("library", path, "");
}

bool has_library(void)
{
    return is_library_loaded;
}
