#include "executables.h"

#include <elf.h>
#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/stat.h>
#include <sys/xattr.h>

enum { MAX_HEAD = 256, MAX_SCRIPTS = 4 }; /* as in the kernel: of a line with #!, and of scripts that run scripts */

#ifdef __x86_64__
enum { OUR_MACHINE = EM_X86_64 };
#else
enum { OUR_MACHINE = EM_AARCH64 };
#endif

typedef union {
    char text[MAX_HEAD + 1];
    Elf32_Ehdr narrow;
    Elf64_Ehdr wide;
} Head;

static struct stat our_loader;

static int stat_if_loader(struct dl_phdr_info *info, size_t size, void *base)
{
    (void)size;
    return info->dlpi_addr == (uintptr_t)base && stat(info->dlpi_name, &our_loader) == 0;
}

void note_our_loader(void)
{
    void *base = (void *)getauxval(AT_BASE);
    if (base)
        dl_iterate_phdr(stat_if_loader, base);
    else /* the loader was started as a program */
        stat("/proc/self/exe", &our_loader);
}

static bool is_our_loader(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && status.st_dev == our_loader.st_dev && status.st_ino == our_loader.st_ino;
}

/* Returns false for a static program. */
static bool read_name_of_loader(int file, const Head *head, char name[MAX_HEAD + 1])
{
    bool is_wide = head->wide.e_ident[EI_CLASS] == ELFCLASS64;
    off_t table = is_wide ? (off_t)head->wide.e_phoff : (off_t)head->narrow.e_phoff;
    size_t count = is_wide ? head->wide.e_phnum : head->narrow.e_phnum;
    size_t size = is_wide ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr);
    for (size_t i = 0; i < count; i++) {
        union {
            Elf32_Phdr narrow;
            Elf64_Phdr wide;
        } segment;
        if (pread(file, &segment, size, table + (off_t)(i * size)) != (ssize_t)size)
            return false;
        if (segment.wide.p_type == PT_INTERP)
            return pread(file, name, MAX_HEAD, is_wide ? (off_t)segment.wide.p_offset : segment.narrow.p_offset) > 0;
    }
    return false;
}

/* Whether it runs with other rights than ours, so that its loader ignores LD_PRELOAD. As in programs.py. */
static bool changes_user(int file)
{
    struct stat status;
    if (fstat(file, &status) != 0)
        return true;
    bool is_other_user = (status.st_mode & S_ISUID) && status.st_uid != getuid();
    bool is_other_group = (status.st_mode & S_ISGID) && status.st_gid != getgid();
    bool has_capabilities = getuid() != 0 && fgetxattr(file, "security.capability", NULL, 0) > 0;
    return is_other_user || is_other_group || has_capabilities;
}

static Loader loader_of_elf(int file, const Head *head, const char *path)
{
    char name[MAX_HEAD + 1] = "";
    if (!read_name_of_loader(file, head, name))
        return is_our_loader(path) ? OUR_LOADER : UNKNOWN_LOADER;
    if (head->wide.e_ident[EI_CLASS] != ELFCLASS64 || head->wide.e_machine != OUR_MACHINE)
        return FOREIGN_LOADER;
    return is_our_loader(name) && !changes_user(file) ? OUR_LOADER : UNKNOWN_LOADER;
}

/* A script without #! is the shell's. */
static const char *interpreter_of(Head *script)
{
    if (!starts_with(script->text, "#!"))
        return "/bin/sh";
    char *name = script->text + 2 + strspn(script->text + 2, " \t");
    name[strcspn(name, " \t\n")] = '\0';
    return name;
}

Loader loader_of(const char *path)
{
    Head heads[MAX_SCRIPTS + 1] = {0};
    for (Head *head = heads; head < heads + COUNT_OF(heads); head++) {
        int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
        if (file < 0)
            break;
        bool is_elf = read(file, head->text, MAX_HEAD) > 0 && starts_with(head->text, ELFMAG);
        Loader loader = is_elf ? loader_of_elf(file, head, path) : UNKNOWN_LOADER;
        close(file);
        if (is_elf)
            return loader;
        path = interpreter_of(head);
    }
    return UNKNOWN_LOADER;
}

bool find_on_path(Text *path, const char *name)
{
    const char *folders = value_in(environ, "PATH");
    for (folders = folders ? folders : "/bin:/usr/bin";; folders++) {
        size_t length = strcspn(folders, ":");
        path->size = 0;
        add_bytes(path, folders, length);
        add_raw(path, length ? "/" : "./");
        add_raw(path, name);
        struct stat status;
        if (stat(as_string(path), &status) == 0 && S_ISREG(status.st_mode) && access(path->data, X_OK) == 0)
            return true;
        folders += length;
        if (!*folders)
            return false;
    }
}
