/* An executable or a shared library as the dynamic loader has mapped it. Only this file and its .c know ELF. */
#ifndef MKLTRACE_IMAGE_H
#define MKLTRACE_IMAGE_H

#include "base.h"

#include <link.h>

typedef struct {
    const Elf64_Rela *entries;
    size_t count;
} Relocations;

typedef struct {
    uintptr_t base, start, end;
    const Elf64_Phdr *segments;
    size_t segment_count;
    const Elf64_Dyn *dynamic;
    const Elf64_Sym *symbols;
    const char *strings;
    const uint32_t *gnu_hash, *sysv_hash;
    const Elf64_Half *versions; /* of the symbols; NULL if they have none */
    Relocations relocations[2]; /* of the PLT, and of the rest */
} Image;

/* A place in which the loader puts the address of a function. */
typedef struct {
    const char *name;
    void **slot;
    bool is_unbound; /* the loader will look the function up when it is first called */
    const Elf64_Rela *relocation;
} Import;

/* A function that an image exports. */
typedef struct {
    const char *name;
    uintptr_t start;
    size_t size;
    bool is_protected; /* no other image can take its place */
} Definition;

Image image_of(const struct dl_phdr_info *info);

static inline bool image_holds(const Image *image, const void *address)
{
    return (uintptr_t)address >= image->start && (uintptr_t)address < image->end;
}

/* NULL if the image itself does not define it. Unlike dlsym, this takes no lock and leaves dlerror alone. */
void *find_definition(const Image *image, const char *name);

/* Likewise, but also NULL where its address alone does not serve: for a thread's variable, or an indirect function. */
void *find_plain_definition(const Image *image, const char *name);

bool any_function(const Image *image, bool (*test)(const Definition *function, void *context), void *context);

/* Goes through the calls, jumps and pointers that lead from the image into itself without a slot, and through bytes
 * that only look like such. */
bool any_direct_reference(const Image *image, bool (*test)(uintptr_t from, uintptr_t to, void *context), void *context);

/* Whether `image` is linked to a library of that file name. */
bool needs(const Image *image, const char *file_name);

const char *own_name_of(const Image *image); /* its soname; NULL if it has none */

bool has_constant_string(const Image *image, const char *string);
bool has_constant_text(const Image *image, const char *text); /* as a part of a string */

void for_each_import(const Image *image, void (*visit)(const Import *import, void *context), void *context);
bool imports(const Image *image, const char *name);
bool has_constructors(const Image *image);

/* The names that the loader has written into code or between words, where they cannot be replaced. */
void for_each_fixed_import(const Image *image, void (*visit)(const char *name, void *context), void *context);

/* Show `choose` each name that the image refers to, with what that is bound to or else NULL. Bind it to the answer, if
 * there is one. */
void rebind(const Image *image, void *(*choose)(const char *name, const void *bound_to, void *context), void *context);

/* These return false if the system does not allow it. */
bool overwrite(const Image *image, const void *place, uintptr_t value);
bool bind_elsewhere(const Image *image, const Import *import, void *place); /* instead of in the import's slot */

#endif
