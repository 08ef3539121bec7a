"""One pass: chunks become batches, batches pass the filters, and every consumer gets each one."""
