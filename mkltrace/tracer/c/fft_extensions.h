/* NumPy and SciPy have their FFTs compiled into extension modules, so no call of those passes through a GOT.
 *
 * A stub takes the place of the C function inside each of the module's function objects. The objects stay the same, and
 * no Python code is added. That is done as the module is imported, or when a capture finds it imported.
 */
#ifndef MKLTRACE_FFT_EXTENSIONS_H
#define MKLTRACE_FFT_EXTENSIONS_H

/* For what dlsym has found: a stub if that is the start of such a module, and else the function. */
void *stub_if_fft_extension(const char *name, void *function);

/* With the GIL. */
void patch_imported_fft_extensions(void);

#endif
