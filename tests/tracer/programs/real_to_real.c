/* Every planner of FFTW for real-to-real transforms. With -DMPI, every sort of planner of FFTW-MPI instead. */
#include <stdio.h>
#ifdef MPI
#include <fftw3-mpi.h>
#else
#include <fftw3.h>
#endif

static double in[1 << 14], out[1 << 14];
static fftw_r2r_kind kinds[] = {FFTW_REDFT00, FFTW_R2HC, FFTW_DHT};

#ifdef MPI

fftw_plan fftw_mpi_plan_dft_r2c_2d_f03(ptrdiff_t, ptrdiff_t, void *, void *, MPI_Fint, unsigned);

int main(void)
{
    MPI_Init(NULL, NULL);
    fftw_mpi_init();
    MPI_Comm all = MPI_COMM_WORLD;
    void *x = in, *y = out;
    ptrdiff_t lengths[] = {6, 10};
    fftw_execute(fftw_mpi_plan_dft_2d(8, 12, x, x, all, FFTW_BACKWARD, FFTW_ESTIMATE));
    fftw_mpi_execute_dft(fftw_mpi_plan_many_dft(2, lengths, 3, 0, 0, x, y, all, FFTW_FORWARD, FFTW_ESTIMATE), x, y);
    fftw_mpi_execute_dft_c2r(fftw_mpi_plan_dft_c2r_3d(4, 6, 8, x, y, all, FFTW_ESTIMATE), x, y);
    fftw_execute(fftw_mpi_plan_dft_r2c_2d_f03(14, 4, x, y, MPI_Comm_c2f(all), FFTW_ESTIMATE));
    fftw_mpi_execute_r2r(fftw_mpi_plan_r2r(2, lengths, x, y, all, kinds, FFTW_ESTIMATE), x, y);
    fftw_execute(fftw_mpi_plan_r2r_2d(4, 8, x, y, all, FFTW_RODFT10, FFTW_DHT, FFTW_ESTIMATE));
    fftw_execute(fftw_mpi_plan_many_transpose(17, 19, 2, 0, 0, x, y, all, FFTW_ESTIMATE));
    MPI_Finalize();
}

#else

void dfftw_plan_r2r_2d_(), dfftw_plan_r2r_(), dfftw_plan_guru_r2r_();

/* Of all ones, REDFT00 of length n makes 2(n-1) in the first place, and R2HC and DHT make n. */
static void run(fftw_plan plan)
{
    for (int i = 0; i < 1 << 14; i++)
        in[i] = 1;
    fftw_execute(plan);
    printf("%.0f\n", out[0]);
}

int main(void)
{
    int flags = FFTW_ESTIMATE;
    run(fftw_plan_r2r_1d(3, in, out, FFTW_REDFT00, flags));
    run(fftw_plan_r2r_2d(4, 5, in, out, FFTW_DHT, FFTW_REDFT00, flags));
    run(fftw_plan_r2r_3d(2, 3, 4, in, out, FFTW_R2HC, FFTW_REDFT00, FFTW_DHT, flags));
    run(fftw_plan_r2r(3, (int[]){5, 6, 7}, in, out, kinds, flags));
    run(fftw_plan_many_r2r(2, (int[]){6, 7}, 2, in, NULL, 1, 42, out, NULL, 1, 42, kinds, flags));
    run(fftw_plan_guru_r2r(2, (fftw_iodim[]){{7, 8, 8}, {8, 1, 1}}, 0, NULL, in, out, kinds, flags));
    run(fftw_plan_guru64_r2r(2, (fftw_iodim64[]){{8, 9, 9}, {9, 1, 1}}, 0, NULL, in, out, kinds, flags));

    fftw_plan plan;
    int two = 2, none = 0, strides[] = {1, 13};
    dfftw_plan_r2r_2d_(&plan, &(int){9}, &(int){10}, in, out, &kinds[0], &kinds[1], &flags);
    run(plan);
    dfftw_plan_r2r_(&plan, &two, (int[]){11, 12}, in, out, kinds, &flags);
    run(plan);
    dfftw_plan_guru_r2r_(&plan, &two, (int[]){13, 14}, strides, strides, &none, &none, &none, &none, in, out, kinds, &flags);
    run(plan);
}

#endif
