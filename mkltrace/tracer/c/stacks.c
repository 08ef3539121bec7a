#include "stacks.h"

#include "modules.h"
#include "native.h"
#include "openmp.h"
#include "python.h"

void find_stack(Stack *stack, Thread *thread, const uintptr_t *return_slot)
{
    PythonStack python = current_python_stack();
    if (!python.frame)
        python = lent_python_stack();
    stack->python_frame = python.frame;
    stack->key = python.key;
    if (python.frame)
        return;

    stack->native_count = walk_native_stack(&thread->return_slots, return_slot, stack->return_addresses);
    stack->key = mix(STACK_LINE, unload_count());
    for (size_t i = 0; i < stack->native_count; i++)
        stack->key = mix(stack->key, stack->return_addresses[i]);
}

static void add_native_frames(Text *line, const Stack *stack)
{
    const Module *tracer = module_at((void *)find_stack);
    for (size_t i = 0; i < stack->native_count; i++) {
        uintptr_t address = stack->return_addresses[i] - 1; /* inside the call, and so on its line */
        const Module *module = module_at((void *)address);
        if (module == tracer)
            continue;
        add_field(line, module ? module->path : "");
        add_number(line, module ? module->modified_ns : 0);
        add_number(line, module ? (int64_t)(address - module->image.base) : 0);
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
