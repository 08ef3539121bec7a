"""The tracer: a C library that runs inside the program, and the code that makes batches of what it records.

The way of one DGEMM:

    c/trampoline.c   a stub takes the call in place of the routine
    c/hooks.c        passes it to the routine's handler, which the generated c/routines.inc names
    c/calls.c        reads its arguments and its stack, times it, and writes it to the thread's segment
    segments.py      reads that file, in the folder of folder.py
    threads.py       gives it a shape (shapes.py), a site (sites.py) and a library (libraries.py)
    recording.py     puts it in order with other threads' calls and with printed lines (printed.py), as a TraceChunk
    batches.py       makes a Batch of that

facts.py works out what the tracer could not see, and diagnostics.py has the words for it.
"""
