"""What the lines of each library mean. docs/architecture.md says how to add one."""

from mkltrace.dialects.base import Dialect
from mkltrace.dialects.cublas import Cublas
from mkltrace.dialects.mkl.lines import Mkl
from mkltrace.dialects.onednn import OneDnn

DIALECTS: dict[str, type[Dialect]] = {"mkl": Mkl, "onednn": OneDnn, "cublas": Cublas}

STARTS = tuple(start for dialect in DIALECTS.values() for start in dialect.starts)
LINE_PATTERN = b"|".join(dialect.line_pattern for dialect in DIALECTS.values())
