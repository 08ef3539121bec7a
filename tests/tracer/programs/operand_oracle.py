"""Hold the table of operands to what real routines do: operand_oracle.py LISTING ROUNDS PATTERN LIBRARY...

It prints each disagreement, and then the counts of routines and calls. With 0 rounds, it makes one call for each form
and layout. Otherwise every routine that matches the pattern gets that many. Names that end in _64 have wide integers.
"""

import ctypes
import itertools
import os
import random
import re
import sys
import zlib

import numpy as np
from operand_calls import (
    BESIDE_REPEATS,
    COLUMN_MAJOR,
    INPUT,
    LEADING,
    OVERWRITTEN,
    RESULT,
    ROW_MAJOR,
    SCALAR,
    SETTING,
    Call,
    Table,
    prototypes,
)

# LAPACK documents all of these operands as inputs, though some elements may only pass through, or count for nothing.
PARTLY_USED = re.compile(
    r"""  # a call, and then the name of an operand
      \b[mn]=1\b .* [ ] (a[bp]?|[bcduz]|vt)$ | diag=(U|132) .* (\b[mn]=1|\bkd?=0)\b .* [ ] [bx]$  # nothing to do
    | gbmv .* [ ] y$ | gbt(rf|f2) .* [ ] ab$                                  # beyond the end of the band
    | (gebal|gehrd|(or|un)m(tr|hr|br)) .* [ ] [ac]$ | _aa .* [ ] a$ | lacgv   # what stays as it is
    | ([cz]..|g[bt])con | range=V                                             # the result ignores small changes
    | (tri|trs)_3 .* [ ] e$                                                   # only pivots of 2 by 2 use it
    | (h[ep]tr[is]|[cz]lauum) .* [ ] ap?$ | h[ep]gst .* [ ] bp?$              # a factor's diagonal is real
    """,
    re.VERBOSE,
)
# LAPACKE 3.11 gets the sizes of its own copies and workspaces wrong in these, or hands back what they held.
BROKEN_BY_ROWS = "LAPACKE_.(gemqrt|gejsv|(or|un)m(lq|rq))"
BROKEN = "LAPACKE_.(geesx|gejsv|gemqrt|gesvdx|.bevx_2stage)$"


class Trial:
    """A call that the table lists and that the library accepts."""

    def __init__(self, table, call, function):
        self.table, self.call, self.function = table, call, function

    def list_only(self):
        self.arguments = self.call.prepare()
        self.table.function.value = None
        self.table.call(*self.arguments)
        return self.table.operands.count

    def set_up(self):
        """List the operands, and make each matrix positive definite."""
        self.list_only()
        self.listed = self.table.listed()
        for operand in self.having(INPUT):
            if operand.name in ("a", "ab", "ap", "b", "bb", "bp") and not operand.flags & SCALAR:
                self.call.numbers[self.indexes(operand.diagonal)] += 8
        self.numbers, self.integers = self.call.numbers.copy(), self.call.integers.copy()

    def having(self, flag):
        return [operand for operand in self.listed if operand.flags & flag]

    def indexes(self, addresses):
        return [index for index in map(self.call.index_of, addresses) if index is not None]

    def run(self, numbers):
        """Return the info, or the index that IAMAX finds."""
        self.call.numbers[:], self.call.integers[:] = numbers, self.integers
        self.table.function.value = self.function
        returned = self.table.call(*self.arguments)
        names = [parameter.name for parameter in self.call.parameters]
        if "info" in names:
            return self.call.integers[names.index("info"), 0]
        return returned if re.match(r"LAPACKE_(?!.lan|.lapy)|(cblas_)?i", self.call.name) else 0

    def is_rejected(self):
        info = self.run(self.numbers)
        return self.table.was_rejected.value or info < 0

    def outcome(self, numbers):
        info = self.run(numbers)
        return info, [operand.content() for operand in self.having(RESULT)]

    def identity(self):
        """Return what the tracer compares to find a repeat."""
        self.call.numbers[:], self.call.integers[:] = self.numbers, self.integers
        inputs = [each.content() for each in self.having(INPUT) if not each.flags & BESIDE_REPEATS]
        return self.table.operands.options, inputs


def check_all_else_may_be_nan(trial):
    """So no input is missing, and every result is written."""
    expected = trial.outcome(trial.numbers), trial.call.integers.tobytes()
    inputs = [index for operand in trial.having(INPUT) for index in trial.indexes(operand.addresses)]
    poisoned = np.full_like(trial.numbers, np.nan)
    poisoned[inputs] = trial.numbers[inputs]
    if (trial.outcome(poisoned), trial.call.integers.tobytes()) != expected:
        yield "it reads more, or writes less"
    for operand in trial.having(INPUT):
        indexes = trial.indexes(operand.addresses)
        if not operand.flags & OVERWRITTEN and (trial.call.numbers[indexes] != trial.numbers[indexes]).any():
            yield f"it overwrites {operand.name}"


def check_every_input_is_read(trial):
    """A number is read if a change of it changes another, or if it is replaced by one that depends on it."""
    returned = [operand for operand in trial.listed if operand.name == "result"]

    def effects(numbers):
        return trial.run(numbers), [operand.content() for operand in returned], trial.call.integers.tobytes()

    def is_read(index, factor):
        changed = trial.numbers.copy()
        changed[index] = changed[index] * factor or factor
        if effects(changed) != expected:
            return True
        after = trial.call.numbers
        if after[index] == changed[index]:
            after[index] = expected_numbers[index]
        return after.tobytes() != expected_numbers.tobytes()

    expected, expected_numbers = effects(trial.numbers), trial.call.numbers.copy()
    for operand in trial.having(INPUT):
        if operand.flags & SETTING or PARTLY_USED.search(f"{trial.call.describe()} {operand.name}"):
            continue
        indexes = trial.indexes(operand.addresses)
        unread = [index for index in indexes if not any(is_read(index, factor) for factor in (1.5, -999, 1e-3))]
        if unread:
            yield f"it does not read {operand.name}{[index - trial.call.slots[operand.name] for index in unread]}"


def check_scalars_in_registers(trial):
    for operand in trial.having(INPUT):
        if not operand.is_integer and not trial.indexes(operand.addresses):
            value = trial.call.values[{"y1": "b2"}.get(operand.name, operand.name)]
            if not operand.content().startswith(trial.numbers.dtype.type(value).tobytes()):
                yield f"{operand.name} is not in that register"


def check_other_arguments(trial):
    """Change each argument. The library must accept what is listed, and give equal results for equal inputs."""
    values = trial.call.values
    outcome, identity = trial.outcome(trial.numbers), trial.identity()
    for parameter in trial.call.parameters:
        if not parameter.choices or parameter.name.startswith("ld"):
            continue
        others = set(parameter.choices) - {values[parameter.name]}
        if parameter.name == "ipiv":
            others = {(2, 2, 3, 4, 5)} if values["n"] > 1 else set()
        elif parameter.kind != "number" and parameter.name != "jpvt":
            others |= {ord("?")} if parameter.kind == "letter" else {-1, 0}
        for other in sorted(others):
            trial.call.values = values | {parameter.name: other}
            if not trial.list_only() or (other == ROW_MAJOR and re.search(BROKEN_BY_ROWS, trial.call.name)):
                continue
            trial.set_up()
            if trial.is_rejected():
                yield "it is listed, but rejected"
            elif parameter.name != "nrhs" and trial.identity() == identity and trial.outcome(trial.numbers) != outcome:
                yield f"it would repeat a call with another {parameter.name}"
    trial.call.values = values


def check_leading_dimensions(trial):
    """The least that is listed is the least that is accepted. Row-major LAPACKE has rules of its own."""
    values = trial.call.values
    for name in [name for name in values if name.startswith("ld") and values.get("matrix_layout") != ROW_MAJOR]:
        for least in range(LEADING + 1):
            values[name] = least
            if trial.list_only():
                break
        verdicts = []
        for value in least, least - 1, 0:
            values[name] = value
            trial.set_up()
            verdicts.append(trial.is_rejected())
        values[name] = least
        if verdicts[0]:
            yield "it is listed, but rejected"
        if least and not verdicts[1] and verdicts[2]:
            yield f"a smaller {name} is valid too"
        values[name] = LEADING


CHECKS = (
    check_all_else_may_be_nan,
    check_every_input_is_read,
    check_scalars_in_registers,
    check_other_arguments,
    check_leading_dimensions,
)


def complaints_about(trial, chance, layout):
    for _ in range(2000):
        trial.call.choose(chance, layout=layout, matrix_layout=layout)
        if not trial.list_only():
            continue
        trial.set_up()
        if trial.is_rejected():
            yield "it is listed, but rejected"
        elif not trial.run(trial.numbers) or re.match("(cblas_)?i", trial.call.name):
            yield from itertools.chain.from_iterable(check(trial) for check in CHECKS)
            return
    yield "no call is listed and succeeds"


def function_named(name, libraries):
    spellings = name, name.replace("_64", "_64_") if name.endswith("_64") else f"{name}_"
    found = (getattr(library, spelling, None) for library in libraries for spelling in spellings)
    return ctypes.cast(next(filter(None, found), None), ctypes.c_void_p).value


def main(listing, rounds, pattern, *paths):
    os.environ |= {"LAPACKE_NANCHECK": "0", "MKL_THREADING_LAYER": "SEQUENTIAL"}
    table = Table(listing)
    libraries = [ctypes.CDLL(path, ctypes.RTLD_GLOBAL) for path in paths]
    is_mkl = "mkl" in paths[0].rpartition("/")[2]
    candidates = list(itertools.product(prototypes().items(), ("", "_64")))
    candidates.sort(key=lambda each: zlib.crc32(each[0][0].encode()))  # so that the forms get mixed precisions

    forms, calls = set(), 0
    for (name, declarations), suffix in candidates:
        form = re.search(pattern, name + suffix) and table.choose(name, bool(suffix), is_mkl)
        function = form and function_named(name + suffix, libraries)
        if not function or re.match(BROKEN, name) or (form in forms and rounds == "0"):
            continue
        forms.add(form)
        if not is_mkl and "pres" in declarations[0]:  # gfortran returns it
            declarations = declarations[1:]
        trial = Trial(table, Call(name, declarations, bool(suffix)), function)
        layouts = [COLUMN_MAJOR, ROW_MAJOR] if "layout" in declarations[0].lower() else [None]
        if re.search(BROKEN_BY_ROWS, name):
            layouts = [COLUMN_MAJOR]
        chance = random.Random(name)
        for layout in layouts * max(int(rounds), 1):
            calls += 1
            for complaint in complaints_about(trial, chance, layout):
                print(f"{trial.call.describe()}: {complaint}", flush=True)
    print(f"{len(forms)} forms, {calls} calls")


if __name__ == "__main__":
    main(*sys.argv[1:])
