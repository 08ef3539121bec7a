"""The lines of ONEDNN_VERBOSE, from MKL-DNN 0.x on.

onednn_verbose,v1,primitive,exec,cpu,matmul,brg:avx2,undef,src:f32::blocked:ab::f0 ...,,,32x64:64x16,0.052
                  component operation, then fields that differ by version,             and milliseconds

dialect.py  from a line to a text and a time, and the header lines
fields.py   from the fields of a text to a shape and a context
"""
