"""What the lines of each library mean. To add a library, add its module to this table."""

from mkltrace.dialects.base import Dialect
from mkltrace.dialects.cublas import Cublas
from mkltrace.dialects.mkl import Mkl
from mkltrace.dialects.onednn import OneDnn

DIALECTS: dict[str, type[Dialect]] = {"mkl": Mkl, "onednn": OneDnn, "cublas": Cublas}
