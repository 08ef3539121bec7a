#include "image.h"

#ifdef __x86_64__
enum { PLT_SLOT = R_X86_64_JUMP_SLOT, GOT_SLOT = R_X86_64_GLOB_DAT, DATA_WORD = R_X86_64_64 };
enum { OWN_ADDRESS = R_X86_64_RELATIVE };
#else
enum { PLT_SLOT = R_AARCH64_JUMP_SLOT, GOT_SLOT = R_AARCH64_GLOB_DAT, DATA_WORD = R_AARCH64_ABS64 };
enum { OWN_ADDRESS = R_AARCH64_RELATIVE };
#endif

static uintptr_t dynamic_value(const Image *image, Elf64_Sxword tag)
{
    for (const Elf64_Dyn *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    return 0;
}

/* The loader adds the base to these addresses, except where it cannot write them, as in the vDSO. */
static const void *dynamic_address(const Image *image, Elf64_Sxword tag)
{
    uintptr_t address = dynamic_value(image, tag);
    return (const void *)(address && address < image->start ? image->base + address : address);
}

static Relocations relocations_of(const Image *image, Elf64_Sxword address_tag, Elf64_Sxword size_tag)
{
    return (Relocations){dynamic_address(image, address_tag), dynamic_value(image, size_tag) / sizeof(Elf64_Rela)};
}

Image image_of(const struct dl_phdr_info *info)
{
    Image image = {info->dlpi_addr, UINTPTR_MAX, .segments = info->dlpi_phdr, .segment_count = info->dlpi_phnum};
    for (size_t i = 0; i < image.segment_count; i++) {
        const Elf64_Phdr *segment = &image.segments[i];
        uintptr_t start = image.base + segment->p_vaddr, end = start + segment->p_memsz;
        if (segment->p_type == PT_DYNAMIC)
            image.dynamic = (const Elf64_Dyn *)start;
        if (segment->p_type == PT_LOAD) {
            image.start = start < image.start ? start : image.start;
            image.end = end > image.end ? end : image.end;
        }
    }
    image.symbols = dynamic_address(&image, DT_SYMTAB);
    image.strings = dynamic_address(&image, DT_STRTAB);
    image.gnu_hash = dynamic_address(&image, DT_GNU_HASH);
    image.sysv_hash = dynamic_address(&image, DT_HASH);
    image.versions = dynamic_address(&image, DT_VERSYM);
    image.relocations[0] = relocations_of(&image, DT_JMPREL, DT_PLTRELSZ);
    image.relocations[1] = relocations_of(&image, DT_RELA, DT_RELASZ);
    return image;
}

static const Elf64_Sym *symbol_if_named(const Image *image, uint32_t index, const char *name)
{
    enum { OLD_VERSION = 0x8000 };
    const Elf64_Sym *symbol = &image->symbols[index];
    bool is_it = symbol->st_shndx != SHN_UNDEF && equal(image->strings + symbol->st_name, name);
    return is_it && !(image->versions && image->versions[index] & OLD_VERSION) ? symbol : NULL;
}

static const Elf64_Sym *find_by_gnu_hash(const Image *image, const char *name)
{
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = 33 * hash + (unsigned char)*letter;

    uint32_t bucket_count = image->gnu_hash[0], first_index = image->gnu_hash[1], bloom_words = image->gnu_hash[2];
    const uint32_t *buckets = image->gnu_hash + 4 + 2 * bloom_words, *chains = buckets + bucket_count;
    uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0;
    if (!index)
        return NULL;
    for (;; index++) {
        uint32_t link = chains[index - first_index]; /* the symbol's hash, whose last bit ends the chain */
        const Elf64_Sym *symbol = (link | 1) == (hash | 1) ? symbol_if_named(image, index, name) : NULL;
        if (symbol || link & 1)
            return symbol;
    }
}

static const Elf64_Sym *find_by_sysv_hash(const Image *image, const char *name)
{
    uint32_t hash = 0;
    for (const char *letter = name; *letter; letter++) {
        hash = (hash << 4) + (unsigned char)*letter;
        hash = (hash ^ (hash >> 24 & 0xf0)) & 0x0fffffff;
    }

    uint32_t bucket_count = image->sysv_hash[0];
    const uint32_t *buckets = image->sysv_hash + 2, *chains = buckets + bucket_count;
    for (uint32_t index = bucket_count ? buckets[hash % bucket_count] : 0; index; index = chains[index]) {
        const Elf64_Sym *symbol = symbol_if_named(image, index, name);
        if (symbol)
            return symbol;
    }
    return NULL;
}

static const Elf64_Sym *find_symbol(const Image *image, const char *name)
{
    if (image->gnu_hash)
        return find_by_gnu_hash(image, name);
    return image->sysv_hash ? find_by_sysv_hash(image, name) : NULL;
}

void *find_definition(const Image *image, const char *name)
{
    const Elf64_Sym *symbol = find_symbol(image, name);
    return symbol ? (void *)(image->base + symbol->st_value) : NULL;
}

void *find_plain_definition(const Image *image, const char *name)
{
    const Elf64_Sym *symbol = find_symbol(image, name);
    int type = symbol ? ELF64_ST_TYPE(symbol->st_info) : STT_TLS;
    return type == STT_TLS || type == STT_GNU_IFUNC ? NULL : (void *)(image->base + symbol->st_value);
}

/* Only the hash tables tell it. In GNU's, the chain that starts last ends with the last symbol. */
static size_t symbol_count_of(const Image *image)
{
    if (!image->gnu_hash)
        return image->sysv_hash ? image->sysv_hash[1] : 0;
    uint32_t bucket_count = image->gnu_hash[0], first_index = image->gnu_hash[1], bloom_words = image->gnu_hash[2];
    const uint32_t *buckets = image->gnu_hash + 4 + 2 * bloom_words, *chains = buckets + bucket_count;
    uint32_t last = 0;
    for (uint32_t i = 0; i < bucket_count; i++)
        last = buckets[i] > last ? buckets[i] : last;
    while (last && !(chains[last - first_index] & 1))
        last++;
    return last + 1;
}

bool any_function(const Image *image, bool (*test)(const Definition *function, void *context), void *context)
{
    for (size_t i = 1, count = symbol_count_of(image); i < count; i++) {
        const Elf64_Sym *symbol = &image->symbols[i];
        int type = ELF64_ST_TYPE(symbol->st_info);
        if (symbol->st_shndx == SHN_UNDEF || (type != STT_FUNC && type != STT_GNU_IFUNC))
            continue;
        bool is_protected = ELF64_ST_VISIBILITY(symbol->st_other) == STV_PROTECTED;
        const char *name = image->strings + symbol->st_name;
        if (test(&(Definition){name, image->base + symbol->st_value, symbol->st_size, is_protected}, context))
            return true;
    }
    return false;
}

#ifdef __x86_64__
enum { INSTRUCTION_STEP = 1, LONGEST_REFERENCE = 6 };

/* Of a call, a jump or a lea, each with an offset of 32 bits from its end. 0 for anything else. */
static inline uintptr_t target_of(const uint8_t *code)
{
    enum { CALL = 0xe8, JUMP = 0xe9, LEA = 0x8d, ADDRESSING = 0xc7, FROM_ITS_END = 0x05 };
    bool is_lea = code[0] == LEA && (code[1] & ADDRESSING) == FROM_ITS_END;
    if (code[0] != CALL && code[0] != JUMP && !is_lea)
        return 0;
    int32_t offset;
    memcpy(&offset, code + 1 + is_lea, sizeof offset);
    return (uintptr_t)(code + 1 + is_lea + sizeof offset) + (uintptr_t)offset;
}
#else
enum { INSTRUCTION_STEP = 4, LONGEST_REFERENCE = 4 };

/* Of a b or a bl, each with an offset of 26 bits in instructions. 0 for anything else. */
static inline uintptr_t target_of(const uint8_t *code)
{
    enum { OPERATION = 0x7c000000, BRANCH = 0x14000000 };
    uint32_t instruction = *(const uint32_t *)code;
    return (instruction & OPERATION) == BRANCH ? (uintptr_t)code + (uintptr_t)((int32_t)(instruction << 6) / 16) : 0;
}
#endif

__attribute__((no_sanitize("address", "thread"))) bool
any_direct_reference(const Image *image, bool (*test)(uintptr_t from, uintptr_t to, void *context), void *context)
{
    for (size_t i = 0; i < image->relocations[1].count; i++) {
        const Elf64_Rela *pointer = &image->relocations[1].entries[i];
        if (ELF64_R_TYPE(pointer->r_info) == OWN_ADDRESS)
            if (test(image->base + pointer->r_offset, image->base + (uintptr_t)pointer->r_addend, context))
                return true;
    }
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        if (segment->p_type != PT_LOAD || (segment->p_flags & (PF_R | PF_X)) != (PF_R | PF_X))
            continue;
        const uint8_t *code = (const uint8_t *)(image->base + segment->p_vaddr), *end = code + segment->p_filesz;
        for (; code + LONGEST_REFERENCE <= end; code += INSTRUCTION_STEP) {
            uintptr_t target = target_of(code);
            if (target && test((uintptr_t)code, target, context))
                return true;
        }
    }
    return false;
}

bool needs(const Image *image, const char *file_name)
{
    for (const Elf64_Dyn *entry = image->dynamic; entry && entry->d_tag != DT_NULL; entry++)
        if (entry->d_tag == DT_NEEDED && equal(image->strings + entry->d_un.d_val, file_name))
            return true;
    return false;
}

const char *own_name_of(const Image *image)
{
    uintptr_t offset = dynamic_value(image, DT_SONAME);
    return offset ? image->strings + offset : NULL;
}

static bool has_constant(const Image *image, const char *bytes, size_t size)
{
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        bool is_constant = segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R;
        const void *start = (void *)(image->base + segment->p_vaddr);
        if (is_constant && memmem(start, segment->p_filesz, bytes, size))
            return true;
    }
    return false;
}

bool has_constant_string(const Image *image, const char *string)
{
    return has_constant(image, string, strlen(string) + 1);
}

bool has_constant_text(const Image *image, const char *text)
{
    return has_constant(image, text, strlen(text));
}

/* `ld -z mark-plt` notes in a PLT slot's addend where the jump through it is. glibc can make that a direct one. */
static bool is_bypassed(const Image *image, const Elf64_Rela *relocation)
{
#ifdef __x86_64__
    enum { INDIRECT_JUMP = 0xff, WITH_BOUNDS = 0xf2, END_BRANCH = 0xf3 };
    const uint8_t *jump = (const uint8_t *)(image->base + (uintptr_t)relocation->r_addend);
    if (ELF64_R_TYPE(relocation->r_info) != PLT_SLOT || !relocation->r_addend || !image_holds(image, jump))
        return false;
    return *jump != INDIRECT_JUMP && *jump != WITH_BOUNDS && *jump != END_BRANCH;
#else
    (void)image, (void)relocation;
    return false;
#endif
}

static bool is_a_slot(const Image *image, const Elf64_Rela *relocation)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    if (type == PLT_SLOT)
        return !is_bypassed(image, relocation);
    bool is_aligned = relocation->r_offset % sizeof(void *) == 0;
    return (type == GOT_SLOT || type == DATA_WORD) && !relocation->r_addend && is_aligned;
}

/* A function is called through the PLT, through the GOT (-fno-plt), or through a pointer in the program's data. */
static bool imports_a_function(const Image *image, const Elf64_Rela *relocation)
{
    if (!is_a_slot(image, relocation))
        return false;
    const Elf64_Sym *symbol = &image->symbols[ELF64_R_SYM(relocation->r_info)];
    uintptr_t slot = image->base + relocation->r_offset; /* outside the image after bind_elsewhere */
    bool is_data = ELF64_ST_TYPE(symbol->st_info) == STT_OBJECT;
    return !is_data && image_holds(image, (void *)slot);
}

static Import import_of(const Image *image, const Elf64_Rela *relocation)
{
    const Elf64_Sym *symbol = &image->symbols[ELF64_R_SYM(relocation->r_info)];
    void **slot = (void **)(image->base + relocation->r_offset);
    Import import = {image->strings + symbol->st_name, slot, false, relocation};
    if (ELF64_R_TYPE(relocation->r_info) == PLT_SLOT) { /* until it is bound, it leads back into the image's own PLT */
        bool is_own_function = symbol->st_shndx != SHN_UNDEF && (uintptr_t)*slot == image->base + symbol->st_value;
        import.is_unbound = image_holds(image, *slot) && !is_own_function;
    }
    return import;
}

void for_each_import(const Image *image, void (*visit)(const Import *import, void *context), void *context)
{
    for (size_t table = 0; table < COUNT_OF(image->relocations); table++)
        for (size_t i = 0; i < image->relocations[table].count; i++) {
            const Elf64_Rela *relocation = &image->relocations[table].entries[i];
            if (imports_a_function(image, relocation)) {
                Import import = import_of(image, relocation);
                visit(&import, context);
            }
        }
}

bool imports(const Image *image, const char *name)
{
    for (size_t i = 1, count = symbol_count_of(image); i < count; i++)
        if (image->symbols[i].st_shndx == SHN_UNDEF && equal(image->strings + image->symbols[i].st_name, name))
            return true;
    return false;
}

bool has_constructors(const Image *image)
{
    return dynamic_value(image, DT_INIT) || dynamic_value(image, DT_INIT_ARRAYSZ);
}

void for_each_fixed_import(const Image *image, void (*visit)(const char *name, void *context), void *context)
{
    for (size_t table = 0; table < COUNT_OF(image->relocations); table++)
        for (size_t i = 0; i < image->relocations[table].count; i++) {
            const Elf64_Rela *relocation = &image->relocations[table].entries[i];
            if (ELF64_R_SYM(relocation->r_info) && !is_a_slot(image, relocation))
                visit(image->strings + image->symbols[ELF64_R_SYM(relocation->r_info)].st_name, context);
        }
}

static int protection_of(const Image *image, uintptr_t page, uintptr_t page_size)
{
    int protection = PROT_NONE;
    for (size_t i = 0; i < image->segment_count; i++) {
        const Elf64_Phdr *segment = &image->segments[i];
        uintptr_t start = image->base + segment->p_vaddr, end = start + segment->p_memsz;
        if (page + page_size <= start || page >= end)
            continue;
        if (segment->p_type == PT_GNU_RELRO && page + page_size <= end) /* its last, partial page stays writable */
            return PROT_READ;
        if (segment->p_type == PT_LOAD)
            protection = PROT_READ | (segment->p_flags & PF_W ? PROT_WRITE : 0)
                         | (segment->p_flags & PF_X ? PROT_EXEC : 0);
    }
    return protection;
}

bool overwrite(const Image *image, const void *place, uintptr_t value)
{
    uintptr_t page_size = (uintptr_t)getpagesize(), page = (uintptr_t)place & -page_size;
    int protection = protection_of(image, page, page_size);
    bool is_locked = !(protection & PROT_WRITE);
    if (is_locked && mprotect((void *)page, page_size, protection | PROT_WRITE) != 0)
        return false;
    atomic_store((_Atomic uintptr_t *)place, value); /* other threads may be calling through it */
    if (is_locked)
        mprotect((void *)page, page_size, protection);
    return true;
}

static void rebind_one(const Image *image, const Elf64_Rela *relocation,
                       void *(*choose)(const char *name, const void *bound_to, void *context), void *context)
{
    uint32_t type = ELF64_R_TYPE(relocation->r_info);
    if ((type != PLT_SLOT && type != GOT_SLOT && type != DATA_WORD) || relocation->r_offset % sizeof(void *))
        return;
    Import import = import_of(image, relocation);
    uintptr_t addend = type == DATA_WORD ? (uintptr_t)relocation->r_addend : 0;
    const void *bound_to = import.is_unbound ? NULL : (void *)((uintptr_t)*import.slot - addend);
    void *chosen = bound_to || import.is_unbound ? choose(import.name, bound_to, context) : NULL;
    if (!chosen || chosen == bound_to)
        return;
    if (image_holds(image, import.slot))
        overwrite(image, import.slot, (uintptr_t)chosen + addend);
    else /* after bind_elsewhere */
        atomic_store((void *_Atomic *)import.slot, chosen);
}

void rebind(const Image *image, void *(*choose)(const char *name, const void *bound_to, void *context), void *context)
{
    for (size_t table = 0; table < COUNT_OF(image->relocations); table++)
        for (size_t i = 0; i < image->relocations[table].count; i++)
            rebind_one(image, &image->relocations[table].entries[i], choose, context);
}

bool bind_elsewhere(const Image *image, const Import *import, void *place)
{
    return overwrite(image, &import->relocation->r_offset, (uintptr_t)place - image->base);
}
