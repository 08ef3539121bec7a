#include "readers.h"

#include "facts.h"

#include <fcntl.h>
#include <sys/stat.h>

enum { CONTROL_VERSION = 5 };

Reader readers[MAX_READERS];
_Atomic size_t reader_count;
Switches switches;
bool is_switching;

const char *control_path(Text *path, const char *folder)
{
    add_raw(path, folder);
    add_raw(path, "/control");
    return as_string(path);
}

/* At `place` if that is not NULL: other threads may still be looking at the control that was there. */
static Control *map_control(const char *folder, Control *place)
{
    char buffer[MAX_PATH];
    int file = open(control_path(&TEXT_IN(buffer), folder), O_RDWR | O_CLOEXEC);
    if (file < 0)
        return NULL;
    int flags = MAP_SHARED | (place ? MAP_FIXED : 0);
    Control *control = mmap(place, sizeof(Control), PROT_READ | PROT_WRITE, flags, file, 0);
    close(file);
    return control == MAP_FAILED ? NULL : control;
}

void add_variables(Text *fields, const Reader *reader, char *const *environment)
{
    for (const char *name = reader->control->variable_names; *name;) {
        size_t length = strcspn(name, " ");
        for (char *const *entry = environment; entry && *entry; entry++)
            if (strncmp(*entry, name, length) == 0 && (*entry)[length] == '=') {
                add_field(fields, "");
                add_escaped(fields, name, length);
                add_field(fields, *entry + length + 1);
            }
        name += length + (name[length] == ' ');
    }
}

/* Another machine shares neither the mapped files nor the clock. Without /proc, the folder must speak for it. */
static bool is_on_this_machine(const Control *control)
{
    char boot_id[BOOT_ID_SIZE];
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return true;
    bool is_known = read(file, boot_id, BOOT_ID_SIZE) == BOOT_ID_SIZE && control->boot_id[0];
    close(file);
    return !is_known || memcmp(boot_id, control->boot_id, BOOT_ID_SIZE) == 0;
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
    can_serve = can_serve && is_on_this_machine(control);
    munmap(control, sizeof(Control));
    if (!can_serve)
        return false;

    Reader *reader = &readers[index];
    strcpy(reader->folder, folder);
    if (!(control = map_control(folder, reader->control)))
        return false;
    reader->control = control;
    reader->announced_epoch = 0;
    if (control->switches.target_paths[0][0] || control->switches.one_thread_files[0]) {
        switches = control->switches;
        is_switching = true;
    }
    Text fields = TEXT_IN(reader->variables);
    add_variables(&fields, reader, environ);
    as_string(&fields);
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

bool is_anyone_reading(void)
{
    return does_anyone_want(WANTS_ANYTHING);
}

bool is_only_switching(void)
{
    return reader_count == 1 && !is_anyone_reading(); /* a second one is a capture, which may only be pausing */
}

bool does_run_want(uint64_t flags)
{
    for (size_t i = 0; i < reader_count; i++)
        if (is_run(&readers[i]) && wants(&readers[i], flags))
            return true;
    return false;
}

bool does_anyone_want_the_whole_log(void)
{
    for (size_t i = 0; i < reader_count; i++)
        if (wants(&readers[i], WANTS_MKL_LOG) && !wants(&readers[i], WANTS_CALLS))
            return true;
    return false;
}

bool is_stdout_of(const Reader *reader)
{
    const Control *control = reader->control;
    struct stat status;
    if (!is_run(reader) || fstat(STDOUT_FILENO, &status) != 0)
        return false;
    return status.st_dev == control->stdout_device && status.st_ino == control->stdout_inode;
}

bool prints_to_run(void)
{
    for (size_t i = 0; i < reader_count; i++)
        if (epoch_of(&readers[i]) && is_stdout_of(&readers[i]))
            return true;
    return false;
}

const char *kind_of_stdout(void)
{
    struct stat status;
    if (fstat(STDOUT_FILENO, &status) != 0)
        return "file";
    return S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || isatty(STDOUT_FILENO) ? "pipe" : "file";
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

void count_unwritten_call(Reader *reader, int error)
{
    reader->control->write_error = error;
    reader->control->unwritten_calls++;
}
