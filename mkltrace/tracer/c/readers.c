#include "readers.h"

#include "facts.h"

#include <fcntl.h>
#include <stdlib.h>

enum { CONTROL_VERSION = 1 };

Reader readers[MAX_READERS];
_Atomic size_t reader_count;

static THREAD_LOCAL bool is_muted;

/* At `place` if that is not NULL: other threads may still be looking at the control that was there. */
static Control *map_control(const char *folder, Control *place)
{
    char buffer[MAX_PATH];
    Text path = TEXT_IN(buffer);
    add_raw(&path, folder);
    add_raw(&path, "/control");
    int file = open(as_string(&path), O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    int flags = MAP_SHARED | (place ? MAP_FIXED : 0);
    Control *control = mmap(place, sizeof(Control), PROT_READ | PROT_WRITE, flags, file, 0);
    close(file);
    return control == MAP_FAILED ? NULL : control;
}

static void look_up_variables(Reader *reader)
{
    Text fields = TEXT_IN(reader->variables);
    char names[MAX_VARIABLES], *rest = names;
    memcpy(names, reader->control->variable_names, MAX_VARIABLES);
    for (const char *name; (name = strsep(&rest, " "));) {
        const char *value = getenv(name);
        if (value) {
            add_field(&fields, name);
            add_field(&fields, value);
        }
    }
    as_string(&fields);
}

/* The reader with that folder, else one that has gone, else the next free place, which may be past the last. */
static size_t place_for(const char *folder)
{
    for (size_t i = 0; i < reader_count; i++)
        if (equal(readers[i].folder, folder))
            return i;
    for (size_t i = 0; i < reader_count; i++)
        if (!readers[i].control->version)
            return i;
    return reader_count;
}

static bool take_place(size_t index, const char *folder)
{
    Control *control = map_control(folder, NULL);
    if (!control)
        return false;
    bool can_serve = control->version == CONTROL_VERSION && index < MAX_READERS;
    control->missed_calls += !can_serve;
    munmap(control, sizeof(Control));
    if (!can_serve)
        return false;

    Reader *reader = &readers[index];
    strcpy(reader->folder, folder);
    if (!(control = map_control(folder, reader->control)))
        return false;
    reader->control = control;
    reader->announced_epoch = 0;
    look_up_variables(reader);
    reader_count += index == reader_count;
    return true;
}

bool join_reader(const char *name, size_t length)
{
    char folder[MAX_FOLDER] = "";
    if (length >= MAX_FOLDER)
        return false;
    memcpy(folder, name, length);

    size_t index = place_for(folder);
    bool has_joined = index < reader_count && equal(readers[index].folder, folder);
    if (!has_joined && !take_place(index, folder))
        return false;
    announce_process(&readers[index]);
    return true;
}

void mute_this_thread(bool mute)
{
    is_muted = mute;
}

bool is_anyone_reading(void)
{
    for (size_t i = 0; i < reader_count && !is_muted; i++)
        if (epoch_of(&readers[i]))
            return true;
    return false;
}

bool does_anyone_want(uint64_t extra)
{
    for (size_t i = 0; i < reader_count && !is_muted; i++)
        if (epoch_of(&readers[i]) && readers[i].control->extras & extra)
            return true;
    return false;
}

void add_epoch_folder(Text *path, const Reader *reader, uint64_t epoch)
{
    add_raw(path, reader->folder);
    add_raw(path, "/");
    add_digits(path, (int64_t)epoch);
    add_raw(path, "/");
}

void count_missed_call(void)
{
    for (size_t i = 0; i < reader_count; i++)
        if (epoch_of(&readers[i]))
            readers[i].control->missed_calls++;
}
