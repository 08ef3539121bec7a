#include "stacks.h"

#include "modules.h"

enum { UNKNOWN_OFFSET = -1 };

static bool is_of_the_tracer(uintptr_t address)
{
    static const Module *_Atomic tracer;
    if (!tracer)
        tracer = module_at((void *)stack_number);
    return tracer && image_holds(&tracer->image, (void *)address);
}

/* A region that ends with the call jumps to the routine, which then returns to where we have called that region. */
void restore_frame_of_region(Stack *stack, const void *body)
{
    if (!is_of_the_tracer(stack->return_addresses[0]))
        return;
    stack->return_addresses[0] = (uintptr_t)body + 1;
    stack->key = mix(stack->key, (uintptr_t)body);
}

static void add_frame(Text *line, const Module *module, int64_t offset)
{
    add_field(line, module ? module->path : "");
    add_number(line, module ? module->modified_ns : 0);
    add_number(line, offset);
}

static void add_native_frames(Text *line, const Stack *stack)
{
    if (stack->tail_caller)
        add_frame(line, stack->tail_caller, UNKNOWN_OFFSET);
    for (size_t i = 0; i < stack->native_count; i++) {
        uintptr_t address = stack->return_addresses[i] - 1; /* inside the call, and so on its line */
        const Module *module = module_at((void *)address);
        if (!is_of_the_tracer(address))
            add_frame(line, module, module ? (int64_t)(address - module->image.base) : 0);
    }
}

uint64_t stack_number(const Stack *stack, Thread *thread, Recorder *recorder)
{
    uint64_t number;
    if (table_get(&recorder->numbers, stack->key, &number))
        return number;
    Text line = TEXT_IN(thread->scratch);
    if (stack->python_frame) {
        add_raw(&line, "python");
        add_python_frames(&line, stack->python_frame);
    } else {
        add_raw(&line, "native");
        add_native_frames(&line, stack);
    }
    return write_numbered_line(recorder, &line, STACK_LINE, stack->key);
}
