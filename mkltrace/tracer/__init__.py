"""The tracer: a C library that runs inside the traced program (`c/`), and the code that reads what it records."""
