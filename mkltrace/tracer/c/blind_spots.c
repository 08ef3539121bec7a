#include "blind_spots.h"

#include "facts.h"
#include "mkl_log.h"

#include <dlfcn.h>

enum { MAX_SEARCHED_SIZE = 128 << 20 }; /* to read a library for GPUs from disk would take seconds */

/* Each library reads its variable when it starts to work. Whoever asks for one holds a copy of that library. */
static const struct {
    const char *variable, *library;
} TELLING_VARIABLES[] = {{"OPENBLAS_BLOCK_FACTOR", "OpenBLAS"}, {"BLIS_JC_NT", "BLIS"}};

bool watch_getenv(Call *call, Hook *hook)
{
    if (equal(pointer(call, 0), "MKL_VERBOSE"))
        return answer_for_mkl_verbose(call, hook);
    for (size_t i = 0; i < COUNT_OF(TELLING_VARIABLES); i++) {
        if (!equal(pointer(call, 0), TELLING_VARIABLES[i].variable))
            continue;
        const Module *module = module_at((void *)*call->return_slot);
        if (module && !module->calls_itself_visibly)
            report_lasting_fact("static", module->path, TELLING_VARIABLES[i].library);
    }
    return false;
}

static void search_if_getenv(const Import *import, void *context)
{
    const Module *module = context;
    if (!equal(import->name, "getenv"))
        return;
    bool is_known = module->users_switch || module->has_shared_switch;
    if (!is_known && has_constant_string(&module->image, "MKL_VERBOSE") && holds_mkl(module))
        report_lasting_fact("static", module->path, "MKL");
    for (size_t i = 0; i < COUNT_OF(TELLING_VARIABLES); i++)
        if (has_constant_string(&module->image, TELLING_VARIABLES[i].variable))
            report_lasting_fact("static", module->path, TELLING_VARIABLES[i].library);
}

/* It may have read its variable already, so the name of that is all there is to find. */
void look_for_started_blas(Module *module)
{
    if (!module->calls_itself_visibly && module->image.end - module->image.start <= MAX_SEARCHED_SIZE)
        for_each_import(&module->image, search_if_getenv, module);
}

bool watch_dlmopen(Call *call, Hook *hook)
{
    (void)hook;
    if ((Lmid_t)word(call, 0) != LM_ID_BASE && pointer(call, 1))
        report_lasting_fact("dlmopen", pointer(call, 1), "");
    return false;
}
