/* Two DGEMMs on one line, whose sizes differ by a short vector of the lattice of the tracer's multiplier. */
#include <stdlib.h>

void dgemm_(char *, char *, int *, int *, int *, double *, double *, int *, double *, int *, double *, double *, int *);

static int sizes[][6] = {{486, 266, 1216, 3000, 3000, 3000}, {100, 100, 100, 2916, 3971, 3777}};
static volatile int count = 2;

int main(void)
{
    double *a = calloc(1 << 22, sizeof *a), *c = calloc(1 << 22, sizeof *c), zero = 0;
    for (int i = 0; i < count; i++) {
        int *size = sizes[i];
        dgemm_("N", "N", size, size + 1, size + 2, &zero, a, size + 3, a, size + 4, &zero, c, size + 5);
    }
}
