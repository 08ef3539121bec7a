"""Look at a running program from outside, to tell where its time outside calls goes. It is never stopped."""
