/* Distinct texts, numbered. All scanners share it until it is too large, so a number holds for many chunks.
 * Which text gets which number depends on their timing, and so must never show in a result. */
#ifndef MKLTRACE_TEXTS_H
#define MKLTRACE_TEXTS_H

#include "interner.h"

#include <pthread.h>

typedef struct {
    pthread_mutex_t lock;
    Interner skeletons, keys;
} Texts;

void set_up_texts(Texts *texts);
void release_texts(Texts *texts);

int64_t number_text(Texts *texts, Bytes text, bool *is_new); /* NONE when memory runs out; needs no padding */
size_t count_texts(Texts *texts);
size_t bytes_in_texts(Texts *texts);
bool spell_text(Texts *texts, size_t number, Buffer *out); /* the number must be below the count */

#endif
