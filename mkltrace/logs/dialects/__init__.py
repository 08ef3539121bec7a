"""What the lines of each library mean. To add a dialect, add its class to this table."""

from mkltrace.logs.dialects.base import Dialect
from mkltrace.logs.dialects.cublas import Cublas
from mkltrace.logs.dialects.mkl.dialect import Mkl
from mkltrace.logs.dialects.onednn import OneDnn

DIALECTS: dict[str, type[Dialect]] = {
    "mkl": Mkl,
    "onednn": OneDnn,
    "cublas": Cublas,
}

KEYWORDS = tuple(keyword for dialect in DIALECTS.values() for keyword in dialect.keywords)
LINE_STARTS = tuple(start for dialect in DIALECTS.values() for start in dialect.line_starts)
LINE_PATTERN = b"|".join(dialect.line_pattern for dialect in DIALECTS.values())
