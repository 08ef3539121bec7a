/* Transforms of every sort on FFTW, planned with the flags FLAGS. benchmarks/replay.py traces and replays them. */
#include <fftw3.h>
#include <math.h>
#include <string.h>

enum { SIZE = 1 << 20 };
static double *data, *in, *out;

static void repeat(fftw_plan plan, int times, int count)
{
    for (int i = 0; i < times; i++) {
        memcpy(in, data, count * sizeof *in);
        fftw_execute(plan);
    }
}

int main(void)
{
    data = fftw_alloc_real(SIZE), in = fftw_alloc_real(SIZE), out = fftw_alloc_real(SIZE);
    for (int i = 0; i < SIZE; i++)
        data[i] = sin(i);
    fftw_complex *x = (fftw_complex *)in, *y = (fftw_complex *)out;
    int length = 256;

    repeat(fftw_plan_dft_3d(48, 48, 48, x, x, FFTW_FORWARD, FLAGS), 150, 2 * 48 * 48 * 48);
    repeat(fftw_plan_dft_1d(4099, x, y, FFTW_BACKWARD, FLAGS), 1000, 2 * 4099);
    repeat(fftw_plan_dft_r2c_2d(512, 512, in, y, FLAGS), 150, 512 * 512);
    repeat(fftw_plan_dft_c2r_2d(300, 200, x, in, FLAGS), 500, 300 * 202);
    repeat(fftw_plan_many_dft(1, &length, 100, x, NULL, 1, 256, y, NULL, 1, 256, FFTW_FORWARD, FLAGS), 2000, 51200);
    repeat(fftw_plan_r2r_2d(128, 128, in, out, FFTW_REDFT10, FFTW_RODFT10, FLAGS), 1000, 128 * 128);

    fftwf_complex *single = fftwf_alloc_complex(1 << 16), *result = fftwf_alloc_complex(1 << 16);
    fftwf_plan plan = fftwf_plan_dft_2d(256, 256, single, result, FFTW_FORWARD, FLAGS);
    for (int i = 0; i < 1 << 16; i++)
        single[i][0] = single[i][1] = data[i];
    for (int i = 0; i < 500; i++)
        fftwf_execute(plan);
}
