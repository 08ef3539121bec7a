#include "environment.h"

#define INJECTED_READERS "MKLTRACE_INJECTED_READERS"
#define PRELOAD "LD_PRELOAD"
#define ASAN_OPTIONS "ASAN_OPTIONS" /* folder.py says why */
#define TRACER_NAME "_mkltrace_tracer"

enum { INJECTED_VARIABLES = 3 };

bool leads_to(const Reader *reader, char *const *environment)
{
    const char *libraries = value_in(environment, PRELOAD), *folders = value_in(environment, READERS_VARIABLE);
    return libraries && strstr(libraries, TRACER_NAME) && folders && strstr(folders, reader->folder);
}

bool declines_tracer(char *const *environment)
{
    const char *folders = value_in(environment, READERS_VARIABLE);
    return folders && !*folders;
}

static bool is_full(const Text *space)
{
    return space->size + 1 >= space->capacity;
}

/* Returns the string that began at `start`. */
static char *end_string(Text *space, size_t start)
{
    add_bytes(space, "", 1);
    return space->data + start;
}

static char *extended_list(Text *space, char *const *environment, const char *name, const char *addition)
{
    size_t start = space->size;
    const char *given = value_in(environment, name);
    add_raw(space, name);
    add_raw(space, "=");
    add_raw(space, given ? given : "");
    add_raw(space, given ? ":" : "");
    add_raw(space, addition);
    return end_string(space, start);
}

static void make_injected_entries(char *entries[INJECTED_VARIABLES], char *const *environment, Text *space)
{
    const char *library = "";
    size_t start = space->size;
    add_raw(space, INJECTED_READERS "=");
    for (size_t i = 0; i < reader_count; i++)
        if (epoch_of(&readers[i])) {
            library = readers[i].control->library_path;
            add_raw(space, readers[i].folder);
            add_raw(space, ":");
        }
    entries[0] = end_string(space, start);
    entries[1] = extended_list(space, environment, PRELOAD, library);
    entries[2] = extended_list(space, environment, ASAN_OPTIONS, "verify_asan_link_order=0");
}

/* Makes a copy at the start of `space`, with the entries of these names left out and room for as many new ones.
 * Returns the first of those places, which are all NULL, as is the one after them. */
static char **copy_without(char *const *environment, const char *const *names, size_t name_count, Text *space)
{
    size_t count = 0;
    while (environment && environment[count])
        count++;
    space->size = (count + name_count + 1) * sizeof(char *);
    if (is_full(space))
        return NULL;
    char **next = memset(space->data, 0, space->size);
    for (size_t i = 0; i < count; i++) {
        bool is_left_out = false;
        for (size_t name = 0; name < name_count; name++)
            is_left_out |= is_entry_of(environment[i], names[name]);
        if (!is_left_out)
            *next++ = environment[i];
    }
    return next;
}

char *const *with_tracer(char *const *environment, Text *space)
{
    static const char *const NAMES[INJECTED_VARIABLES] = {INJECTED_READERS, PRELOAD, ASAN_OPTIONS};
    char **new_entries = copy_without(environment, NAMES, INJECTED_VARIABLES, space);
    if (new_entries)
        make_injected_entries(new_entries, environment, space);
    return is_full(space) ? NULL : (char **)space->data;
}

char *const *without_tracer(char *const *environment, Text *space)
{
    const char *libraries = value_in(environment, PRELOAD);
    char **new_entry = copy_without(environment, (const char *const[]){PRELOAD}, 1, space);
    size_t start = space->size;
    while (new_entry && libraries && *libraries) {
        size_t length = strcspn(libraries, ": ");
        if (!memmem(libraries, length, TRACER_NAME, strlen(TRACER_NAME))) {
            add_raw(space, space->size == start ? PRELOAD "=" : ":");
            add_bytes(space, libraries, length);
        }
        libraries += length + (libraries[length] != '\0');
    }
    if (space->size > start)
        *new_entry = end_string(space, start);
    return is_full(space) ? NULL : (char **)space->data;
}

static void add_quoted(Text *command, const char *word)
{
    add_raw(command, " '");
    for (; *word; word++)
        if (*word == '\'')
            add_raw(command, "'\\''");
        else
            add_bytes(command, word, 1);
    add_raw(command, "'");
}

/* The shell that the C library starts has no tracer, so it gives way to one that has. */
const char *command_with_tracer(const char *command, Text *space)
{
    char *entries[INJECTED_VARIABLES];
    make_injected_entries(entries, environ, space);
    if (is_full(space))
        return NULL;
    size_t start = space->size;
    add_raw(space, "export");
    for (size_t i = 0; i < INJECTED_VARIABLES; i++)
        add_quoted(space, entries[i]);
    add_raw(space, "; exec /bin/sh -c");
    add_quoted(space, command);
    add_raw(space, " sh");
    const char *changed = end_string(space, start);
    return is_full(space) ? NULL : changed;
}

/* Not with unsetenv, which bash replaces by a function that works only later. */
static void remove_entry(char **entry)
{
    for (; *entry; entry++)
        entry[0] = entry[1];
}

static void hide_variable(const char *name, bool is_extended_list)
{
    char **entry = environ;
    while (*entry && !is_entry_of(*entry, name))
        entry++;
    char *addition = *entry && is_extended_list ? strrchr(*entry, ':') : NULL;
    if (addition)
        *addition = '\0';
    else
        remove_entry(entry);
}

static void join_all(const char *folders)
{
    while (folders && *folders) {
        size_t length = strcspn(folders, ":");
        join_reader(folders, length);
        folders += length + (folders[length] == ':');
    }
}

void join_inherited_readers(void)
{
    const char *injected = value_in(environ, INJECTED_READERS);
    join_all(value_in(environ, READERS_VARIABLE));
    join_all(injected);
    if (injected) {
        hide_variable(INJECTED_READERS, false);
        hide_variable(PRELOAD, true);
        hide_variable(ASAN_OPTIONS, true);
    }
}
