/* A typed imitation of a static MKL, as the real one takes a gigabyte. It reads its variables and prints as that does. */
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

static void print(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stdout, format, arguments);
    va_end(arguments);
    fflush(NULL);
}

static void mkl_serv_print(const char *line) {
    const char *path = getenv("MKL_VERBOSE_OUTPUT_FILE");
    FILE *file = path ? fopen(path, "a") : NULL;
    if (file) {
        fputs(line, file);
        fclose(file);
    } else {
        print("%s", line);
    }
}

double mkl_imitated_ddot(int n) {
    static int mode = -1;
    char line[200];
    if (mode < 0) {
        const char *value = getenv("MKL_VERBOSE");
        mode = value ? atoi(value) : 0;
        if (mode)
            mkl_serv_print("MKL_VERBOSE oneMKL 2026 Update 2 Product build 20260901 for Intel(R) 64 architecture "
                           "Intel(R) Architecture processors, Lnx 2.60GHz lp64 sequential\n");
    }
    snprintf(line, sizeof line, "MKL_VERBOSE DDOT(%d,0x10,1,0x10,1) 1.50us CNR:OFF Dyn:1 FastMM:1\n", n);
    if (mode)
        mkl_serv_print(line);
    return 0;
}
