/* A million texts differ only in their sizes. So each is kept as a key: the number of its skeleton, and those sizes.
 *
 *     text       MKL_VERBOSE DDOT(500,0x,1,0x,12) CNR:OFF
 *     skeleton   MKL_VERBOSE DDOT(00,0x,1,0x,00) CNR:OFF       00 stands for each run of several digits
 *     key        <skeleton>500,12,
 *
 * A text that is too long to be split is its own skeleton, and has a key without digits. */
#include "texts.h"

#ifdef __GLIBC__
#include <malloc.h>
#endif

enum { MAX_SPLIT = 1024, SPINS = 200, MANY_TEXTS = 1 << 17 };

typedef uint32_t SkeletonNumber;

typedef struct {
    char skeleton[MAX_SPLIT], key[sizeof(SkeletonNumber) + 2 * MAX_SPLIT];
    char *key_end;
} Split;

void set_up_texts(Texts *texts)
{
    *texts = (Texts){0};
    pthread_mutex_init(&texts->lock, NULL);
}

void release_texts(Texts *texts)
{
    bool was_large = interned_count(&texts->keys) > MANY_TEXTS;
    clear_interner(&texts->skeletons);
    clear_interner(&texts->keys);
    pthread_mutex_destroy(&texts->lock);
#ifdef __GLIBC__
    if (was_large) /* as many tallies are about to be made, and Python takes their memory from the system */
        malloc_trim(0);
#else
    (void)was_large;
#endif
}

/* Spin first, as the lock is held for less time than a thread takes to fall asleep. */
static void lock(Texts *texts)
{
    for (int i = 0; i < SPINS; i++)
        if (pthread_mutex_trylock(&texts->lock) == 0)
            return;
    pthread_mutex_lock(&texts->lock);
}

/* The first of two digits in a row, or `end`. */
static const char *find_run(const char *p, const char *end)
{
    for (; end - p > WIDTH; p += WIDTH) {
        uint32_t pairs = bits_of(decimal_digits(load(p)) & decimal_digits(load(p + 1)));
        if (pairs)
            return p + __builtin_ctz(pairs);
    }
    while (end - p >= 2 && !(is_digit(p[0]) && is_digit(p[1])))
        p++;
    return end - p >= 2 ? p : end;
}

static char *copy_exactly(char *out, const char *p, const char *stop)
{
    return (char *)memcpy(out, p, (size_t)(stop - p)) + (stop - p);
}

static Bytes split_off_digits(Bytes text, Split *split)
{
    char *skeleton = split->skeleton, *key = split->key + sizeof(SkeletonNumber);
    split->key_end = key;
    if (size_of(text) > MAX_SPLIT)
        return text;
    const char *p = text.start;
    for (const char *run; (run = find_run(p, text.end)) < text.end;) {
        skeleton = put(copy_exactly(skeleton, p, run), "00");
        for (p = run; p < text.end && is_digit(*p);)
            *key++ = *p++;
        *key++ = ',';
    }
    split->key_end = key;
    return (Bytes){split->skeleton, copy_exactly(skeleton, p, text.end)};
}

int64_t number_text(Texts *texts, Bytes text, bool *is_new)
{
    Split split;
    Bytes skeleton = split_off_digits(text, &split);

    lock(texts);
    size_t count_before = interned_count(&texts->keys);
    int64_t number = intern(&texts->skeletons, skeleton);
    if (number != NONE) {
        memcpy(split.key, &(SkeletonNumber){(SkeletonNumber)number}, sizeof(SkeletonNumber));
        number = intern(&texts->keys, (Bytes){split.key, split.key_end});
    }
    pthread_mutex_unlock(&texts->lock);

    *is_new = number == (int64_t)count_before;
    return number;
}

size_t count_texts(Texts *texts)
{
    lock(texts);
    size_t count = interned_count(&texts->keys);
    pthread_mutex_unlock(&texts->lock);
    return count;
}

size_t bytes_in_texts(Texts *texts)
{
    lock(texts);
    size_t size = texts->skeletons.bytes.size + texts->keys.bytes.size;
    pthread_mutex_unlock(&texts->lock);
    return size;
}

static char *join_digits(char *out, Bytes skeleton, Bytes digits)
{
    for (const char *p = digits.start; p < digits.end; p++) {
        const char *run = find_run(skeleton.start, skeleton.end);
        out = copy_exactly(out, skeleton.start, run);
        skeleton.start = run + strlen("00");
        while (*p != ',')
            *out++ = *p++;
    }
    return copy_exactly(out, skeleton.start, skeleton.end);
}

bool spell_text(Texts *texts, size_t number, Buffer *out)
{
    lock(texts);
    Bytes key = interned(&texts->keys, number);
    SkeletonNumber skeleton_number;
    memcpy(&skeleton_number, key.start, sizeof skeleton_number);
    Bytes skeleton = interned(&texts->skeletons, skeleton_number);
    Bytes digits = {key.start + sizeof skeleton_number, key.end};

    bool has_room = reserve(out, size_of(skeleton) + size_of(key));
    if (has_room)
        out->size = (size_t)(join_digits(out->data + out->size, skeleton, digits) - out->data);
    pthread_mutex_unlock(&texts->lock);
    return has_room;
}
