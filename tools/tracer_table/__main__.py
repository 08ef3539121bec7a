"""Write the tracer's table of routines. A test holds it to routines.tsv.

pip install mkl-include
python -m tools.tracer_table .venv/include > mkltrace/tracer/c/routines.inc
"""

import sys
from pathlib import Path

from tools.tracer_table.dense import c_symbols, fortran_symbols, openblas_c_symbols
from tools.tracer_table.fft import fft_symbols
from tools.tracer_table.rows import table_in_c

if len(sys.argv) != 2:
    sys.exit(__doc__)
print(table_in_c([*fortran_symbols(), *openblas_c_symbols(), *c_symbols(Path(sys.argv[1])), *fft_symbols()]), end="")
