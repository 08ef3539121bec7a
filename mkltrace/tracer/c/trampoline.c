/* In a C file, as setuptools compiles no assembly files. The unwind directives let exceptions pass through. */
#include "trampoline.h"

#include <signal.h>
#include <sys/syscall.h>

#define QUOTED(text) #text
#define VALUE_OF(macro) QUOTED(macro)
#define ENTRY(name) ".p2align 4; .globl " #name "; .hidden " #name "; .type " #name ", %function\n" #name ":\n"
#define FUNCTION(name) ".text\n" ENTRY(name)
#define HOT_FUNCTION(name) ".section " HOT_SECTION ", \"ax\", %progbits\n" ENTRY(name)

void *_Atomic jump_targets[STUB_COUNT];

#ifdef __x86_64__

__asm__(
    ".pushsection .text\n"

    ".macro move_arguments move, call\n"
    "    \\move movq, %rdi, 160(\\call)\n"
    "    \\move movq, %rsi, 168(\\call)\n"
    "    \\move movq, %rdx, 176(\\call)\n"
    "    \\move movq, %rcx, 184(\\call)\n"
    "    \\move movq, %r8, 192(\\call)\n"
    "    \\move movq, %r9, 200(\\call)\n"
    "    \\move movq, %rax, 240(\\call)\n"
    "    \\move movq, %r11, 248(\\call)\n"
    "    .irp n, 0, 1, 2, 3, 4, 5, 6, 7\n"
    "        \\move movups, %xmm\\n, 16*\\n(\\call)\n"
    "    .endr\n"
    ".endm\n"
    ".macro move_results move, call\n"
    "    \\move movq, %rax, 224(\\call)\n"
    "    \\move movq, %rdx, 232(\\call)\n"
    "    \\move movups, %xmm0, 128(\\call)\n"
    "    \\move movups, %xmm1, 144(\\call)\n"
    ".endm\n"
    ".macro save instruction, register, place\n"
    "    \\instruction \\register, \\place\n"
    ".endm\n"
    ".macro load instruction, register, place\n"
    "    \\instruction \\place, \\register\n"
    ".endm\n"
    ".macro open_frame\n"
    "    push %rbp; .cfi_def_cfa_offset 16; .cfi_offset %rbp, -16\n"
    "    mov %rsp, %rbp; .cfi_def_cfa_register %rbp\n"
    ".endm\n"
    ".macro close_frame\n"
    "    leave; .cfi_def_cfa %rsp, 8; .cfi_restore %rbp\n"
    ".endm\n"

    FUNCTION(stubs)
    "    .cfi_startproc\n"
    "    .set number, 0\n"
    "    .rept " VALUE_OF(STUB_COUNT) "\n"
    "        endbr64\n"
    "        mov $number, %r10d\n"
    "        jmp catch_call\n"
    "        .balign " VALUE_OF(STUB_SIZE) "\n"
    "        .set number, number + 1\n"
    "    .endr\n"
    "    .cfi_endproc\n"

    HOT_FUNCTION(catch_call)
    "    .cfi_startproc\n"
    "    open_frame\n"
    "    sub $288, %rsp\n" /* a Call */
    "    move_arguments save, %rsp\n"
    "    mov %r10, 256(%rsp)\n"
    "    lea 16(%rbp), %rax; mov %rax, 264(%rsp)\n"
    "    lea 8(%rbp), %rax; mov %rax, 272(%rsp)\n"
    "    mov %rsp, %rdi\n"
    "    call dispatch\n"
    "    mov %rax, %r10\n"
    "    test %r10, %r10; jz .Lreturn\n"
    "    move_arguments load, %rsp\n"
    "    .cfi_remember_state\n"
    "    close_frame\n"
    "    jmp *%r10\n"
    "    .cfi_restore_state\n"
    ".Lreturn:\n"
    "    move_results load, %rsp\n"
    "    close_frame\n"
    "    ret\n"
    "    .cfi_endproc\n"

    FUNCTION(jumps)
    "    .cfi_startproc\n"
    "    .set number, 0\n"
    "    .rept " VALUE_OF(STUB_COUNT) "\n"
    "        endbr64\n"
    "        jmp *jump_targets + 8 * number(%rip)\n"
    "        .balign " VALUE_OF(STUB_SIZE) "\n"
    "        .set number, number + 1\n"
    "    .endr\n"
    "    .cfi_endproc\n"

    HOT_FUNCTION(call_with_words)
    "    .cfi_startproc\n"
    "    open_frame\n"
    "    push %rdi\n" /* the call, for afterwards */
    "    push %rsi\n" /* the function */
    "    mov %rdi, %r10\n"
    "    lea (, %rdx, 8), %rax; sub %rax, %rsp; and $-16, %rsp\n"
    "    mov 264(%r10), %rsi\n"
    "    dec %rdx; js .Lcall\n"
    ".Lcopy_word:\n"
    "    mov (%rsi, %rdx, 8), %rax; mov %rax, (%rsp, %rdx, 8)\n"
    "    dec %rdx; jns .Lcopy_word\n"
    ".Lcall:\n"
    "    move_arguments load, %r10\n"
    "    call *-16(%rbp)\n"
    "    mov -8(%rbp), %r10\n"
    "    move_results save, %r10\n"
    "    close_frame\n"
    "    ret\n"
    "    .cfi_endproc\n"

    FUNCTION(switch_stack)
    "    .cfi_startproc\n"
    "    open_frame\n"
    "    mov %rdi, %rax; mov %rsi, %rdi; mov %rdx, %rsp\n"
    "    call *%rax\n"
    "    close_frame\n"
    "    ret\n"
    "    .cfi_endproc\n"

    ".popsection\n"
);

#else

__asm__(
    ".pushsection .text\n"

    ".macro move_arguments move, call\n" /* move is stp or ldp */
    "    \\move q0, q1, [\\call, 0];   \\move q2, q3, [\\call, 32]\n"
    "    \\move q4, q5, [\\call, 64];  \\move q6, q7, [\\call, 96]\n"
    "    \\move x0, x1, [\\call, 160]; \\move x2, x3, [\\call, 176]\n"
    "    \\move x4, x5, [\\call, 192]; \\move x6, x7, [\\call, 208]\n"
    "    \\move x8, x16, [\\call, 240]\n"
    ".endm\n"
    ".macro move_results move, call\n"
    "    \\move q0, q1, [\\call, 128]\n"
    "    \\move x0, x1, [\\call, 224]\n"
    ".endm\n"
    ".macro open_frame\n"
    "    stp x29, x30, [sp, -16]!; .cfi_def_cfa_offset 16; .cfi_offset x29, -16; .cfi_offset x30, -8\n"
    "    mov x29, sp; .cfi_def_cfa_register x29\n"
    ".endm\n"
    ".macro close_frame\n"
    "    mov sp, x29\n"
    "    ldp x29, x30, [sp], 16; .cfi_def_cfa sp, 0; .cfi_restore x29; .cfi_restore x30\n"
    ".endm\n"

    FUNCTION(stubs)
    "    .cfi_startproc\n"
    "    .set number, 0\n"
    "    .rept " VALUE_OF(STUB_COUNT) "\n"
    "        hint 34\n" /* bti c */
    "        mov x9, number\n"
    "        b catch_call\n"
    "        .balign " VALUE_OF(STUB_SIZE) "\n"
    "        .set number, number + 1\n"
    "    .endr\n"
    "    .cfi_endproc\n"

    HOT_FUNCTION(catch_call)
    "    .cfi_startproc\n"
    "    open_frame\n"
    "    sub sp, sp, 288\n" /* a Call */
    "    move_arguments stp, sp\n"
    "    str x9, [sp, 256]\n"
    "    add x9, x29, 16; str x9, [sp, 264]\n"
    "    add x9, x29, 8; str x9, [sp, 272]\n"
    "    mov x0, sp\n"
    "    bl dispatch\n"
    "    mov x17, x0\n"
    "    cbz x17, .Lreturn\n"
    "    move_arguments ldp, sp\n"
    "    .cfi_remember_state\n"
    "    close_frame\n"
    "    br x17\n"
    "    .cfi_restore_state\n"
    ".Lreturn:\n"
    "    move_results ldp, sp\n"
    "    close_frame\n"
    "    ret\n"
    "    .cfi_endproc\n"

    FUNCTION(jumps)
    "    .cfi_startproc\n"
    "    .set number, 0\n"
    "    .rept " VALUE_OF(STUB_COUNT) "\n"
    "        hint 34\n"
    "        adrp x17, jump_targets + 8 * number\n"
    "        ldr x17, [x17, :lo12:jump_targets + 8 * number]\n"
    "        br x17\n"
    "        .balign " VALUE_OF(STUB_SIZE) "\n"
    "        .set number, number + 1\n"
    "    .endr\n"
    "    .cfi_endproc\n"

    HOT_FUNCTION(call_with_words)
    "    .cfi_startproc\n"
    "    hint 34\n"
    "    open_frame\n"
    "    str x0, [sp, -16]!\n" /* the call, for afterwards */
    "    mov x9, x0; mov x17, x1\n"
    "    sub x10, sp, x2, lsl 3; and sp, x10, -16\n"
    "    ldr x10, [x9, 264]\n"
    ".Lcopy_word:\n"
    "    subs x2, x2, 1; b.mi .Lcall\n"
    "    ldr x11, [x10, x2, lsl 3]; str x11, [sp, x2, lsl 3]\n"
    "    b .Lcopy_word\n"
    ".Lcall:\n"
    "    move_arguments ldp, x9\n"
    "    blr x17\n"
    "    ldr x9, [x29, -16]\n"
    "    move_results stp, x9\n"
    "    close_frame\n"
    "    ret\n"
    "    .cfi_endproc\n"

    FUNCTION(switch_stack)
    "    .cfi_startproc\n"
    "    hint 34\n"
    "    open_frame\n"
    "    mov x9, x0; mov x0, x1; mov sp, x2\n"
    "    blr x9\n"
    "    close_frame\n"
    "    ret\n"
    "    .cfi_endproc\n"

    ".popsection\n"
);

#endif

void switch_stack(void (*function)(void *), void *argument, void *top);

/* A handler must not run on our stack. One that asks for the alternate stack would also start at the top of that again,
 * over the frames of a handler that has called us. A fault cannot be held back. */
void call_on_stack(void (*function)(void *), void *argument, void *top)
{
    static THREAD_LOCAL bool is_there;
    if (is_there) {
        function(argument);
        return;
    }
    uint64_t faults = 1 << (SIGSEGV - 1) | 1 << (SIGBUS - 1) | 1 << (SIGTRAP - 1) | 1 << (SIGSYS - 1);
    uint64_t held = ~faults, held_before;
    syscall(SYS_rt_sigprocmask, SIG_BLOCK, &held, &held_before, sizeof held);
    is_there = true;
    switch_stack(function, argument, top);
    is_there = false;
    syscall(SYS_rt_sigprocmask, SIG_SETMASK, &held_before, NULL, sizeof held);
}

/* The kernel reads the set of signals before it rejects what it is asked to do with them. */
bool is_readable_now(const void *address)
{
    enum { NO_ACTION = -1 };
    uintptr_t page_start = (uintptr_t)address / LEAST_PAGE_SIZE * LEAST_PAGE_SIZE;
    int program_errno = errno;
    syscall(SYS_rt_sigprocmask, NO_ACTION, page_start, NULL, sizeof(uint64_t));
    bool is_mapped = page_start && errno != EFAULT;
    errno = program_errno;
    return is_mapped;
}

bool is_readable(const void *address)
{
    enum { KNOWN_PAGES = 512 };
    static _Atomic uintptr_t known_pages[KNOWN_PAGES];
    uintptr_t page = (uintptr_t)address / LEAST_PAGE_SIZE;
    _Atomic uintptr_t *known = &known_pages[page % KNOWN_PAGES];
    if (!page || atomic_load_explicit(known, memory_order_relaxed) == page)
        return page != 0;
    bool is_mapped = is_readable_now(address);
    if (is_mapped)
        atomic_store_explicit(known, page, memory_order_relaxed);
    return is_mapped;
}
