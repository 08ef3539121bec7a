"""The parameters of a BLAS or LAPACK routine, each with a type and a role."""

from enum import Enum
from typing import NamedTuple


class Type(Enum):
    """The type of a value, or of an array's elements."""

    CHAR = "char"
    INT = "int"  # a Fortran LOGICAL too
    FLOAT = "float"
    DOUBLE = "double"
    COMPLEX64 = "complex64"
    COMPLEX128 = "complex128"
    OTHER = "other"  # low precisions, functions, arrays of pointers


class Role(Enum):
    SIZE = "size"  # m, n, nrhs, kl
    OPTION = "option"  # a letter, flag or index that says what to compute: uplo, itype, ilo
    LEADING_DIMENSION = "leading"  # lda
    STRIDE = "stride"  # incx, stridea
    SCALAR = "scalar"  # a number to compute with: alpha, abstol
    ARRAY = "array"
    WORKSPACE = "workspace"  # work, iwork
    WORKSPACE_SIZE = "worksize"  # lwork; -1 asks for the best size
    OUTPUT = "output"  # a single value that the routine returns: info, rank


_ROLES_IN_A_SHAPE = (Role.SIZE, Role.OPTION, Role.LEADING_DIMENSION, Role.STRIDE)


class Parameter(NamedTuple):
    name: str
    type: Type
    role: Role
    is_written: bool = False
    # An array's dimensions as allocated, as Python expressions of the other parameters:
    # ("lda", "k if transa == 'N' else m"). Empty where unknown.
    # No report needs it. It is for code that allocates the operands, to make a logged call again.
    extent: tuple[str, ...] = ()

    @property
    def defines_shape(self) -> bool:
        return self.role in _ROLES_IN_A_SHAPE

    @property
    def is_info(self) -> bool:
        return self.name == "info" and self.role is Role.OUTPUT


class Signature(NamedTuple):
    family: str
    parameters: tuple[Parameter, ...]
