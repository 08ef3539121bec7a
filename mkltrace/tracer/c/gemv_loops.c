#include "gemv_loops.h"

#include "scan.h"

#include <sys/syscall.h>
#include <sys/uio.h>

enum { PIECE = 1024 }; /* elements at a time; the kernel takes no more ranges */

typedef struct {
    struct iovec ranges[PIECE];
    uint32_t copy[PIECE * 4];
} Scratch;

static size_t place_for(const Loop *loop, unsigned steps_ahead)
{
    return (loop->step + steps_ahead) % COUNT_OF(loop->foreseen);
}

bool take_step(Loop *loop, uint64_t matrix_at_a_glance, const Operand *vector)
{
    uintptr_t distance = (uintptr_t)vector->origin - loop->vector;
    bool has_the_matrix = matrix_at_a_glance == loop->matrix_at_a_glance;
    bool goes_on = has_the_matrix && distance && distance == loop->distance;
    if (goes_on)
        loop->foreseen[place_for(loop, 0)] = 0;
    else
        memset(loop->foreseen, 0, sizeof loop->foreseen);
    loop->step++;
    loop->matrix_at_a_glance = matrix_at_a_glance;
    loop->vector = (uintptr_t)vector->origin;
    loop->distance = has_the_matrix ? distance : 0;
    return goes_on;
}

void skip_steps(Loop *loop, uint64_t count)
{
    for (unsigned i = 0; i < count && i < COUNT_OF(loop->foreseen); i++)
        loop->foreseen[place_for(loop, i)] = 0;
    loop->step += count;
    loop->vector += count * loop->distance;
}

bool is_foreseen(const Loop *loop)
{
    return loop->foreseen[place_for(loop, 0)] != 0;
}

bool has_foreseen_any(const Loop *loop)
{
    for (size_t i = 0; i < COUNT_OF(loop->foreseen); i++)
        if (loop->foreseen[i])
            return true;
    return false;
}

/* The kernel copies it, as the loop may end before that vector, and nothing be mapped there. Then this is 0. */
static uint64_t hash_of_vector_at(uintptr_t origin, const Operand *vector, Scratch *scratch)
{
    size_t size = bytes_of(vector->element), step = (size_t)vector->row_step * size;
    uint64_t hash = 0;
    for (int64_t done = 0; done < vector->rows; done += PIECE) {
        size_t count = (size_t)least_of(PIECE, vector->rows - done);
        size_t range_count = step == size ? 1 : count, range_size = step == size ? count * size : size;
        for (size_t i = 0; i < range_count; i++)
            scratch->ranges[i] = (struct iovec){(void *)(origin + ((size_t)done + i) * step), range_size};
        struct iovec copy = {scratch->copy, count * size};
        /* The kernel reads whole words, of which an int would fill only half. */
        long copied = syscall(SYS_process_vm_readv, (long)getpid(), &copy, 1L, scratch->ranges, range_count, 0L);
        if (copied != (long)copy.iov_len)
            return 0;
        for (size_t i = 0; i < copy.iov_len / sizeof *scratch->copy; i++)
            hash = mix(hash, scratch->copy[i]);
    }
    return hash | 1;
}

void foresee(Loop *loop, const Operand *vector, unsigned steps_ahead, char *scratch)
{
    uint64_t *foreseen = &loop->foreseen[place_for(loop, steps_ahead)];
    if (loop->distance && !*foreseen)
        *foreseen = hash_of_vector_at(loop->vector + steps_ahead * loop->distance, vector, (Scratch *)scratch);
}

bool is_as_foreseen(const Loop *loop, const Operand *vector, char *scratch)
{
    return loop->foreseen[place_for(loop, 0)] == hash_of_vector_at(loop->vector, vector, (Scratch *)scratch);
}

int64_t foresight_cost_ns(const Operand *vector)
{
    enum { SYSTEM_CALL_NS = 1000, NEIGHBOUR_NS = 4, SCATTERED_NS = 200 };
    return SYSTEM_CALL_NS + vector->rows * (vector->row_step == 1 ? NEIGHBOUR_NS : SCATTERED_NS);
}
