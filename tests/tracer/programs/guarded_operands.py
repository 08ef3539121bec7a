"""Call every routine whose operands are known, with NaN or no memory in place of all else: LISTING LIBRARY

The library does nothing, so only the tracer can touch what it must not. It prints its count of calls by region.
"""

import ctypes
import json
import mmap
import random
import sys
from collections import Counter

import numpy as np
from operand_calls import COLUMN_MAJOR, ROW_MAJOR, Call, Table, prototypes

import mkltrace

PAGE = mmap.PAGESIZE
MOST_ARRAYS = 20
INVALID = {"m": [-1, 0], "n": [-1, 0], "lda": [0, -9], "ldab": [0], "lwork": [-1], "uplo": [ord("?")]}


def guarded_pages():
    """Return the bytes of some pages, each of which lies between two that cannot be read."""
    memory = np.frombuffer(mmap.mmap(-1, (2 * MOST_ARRAYS + 1) * PAGE), np.uint8).reshape(-1, PAGE)
    for guard in memory[::2]:
        assert ctypes.CDLL(None).mprotect(ctypes.c_void_p(guard.ctypes.data), ctypes.c_size_t(PAGE), 0) == 0
    return [(page, page.ctypes.data) for page in memory[1::2]]


def moved_to_the_edge(call, arguments, listed, pages, at_the_end):
    """Return the arguments with a copy of what is listed of each array, which touches a guard page."""
    size, spare_pages = call.numbers.itemsize, iter(pages)
    used = np.array(sorted({address for operand in listed for address in operand.addresses}))
    arguments = list(arguments)
    for position, parameter in enumerate(call.parameters):
        if parameter.kind != "number" or not parameter.is_pointer:
            continue
        page, page_start = next(spare_pages)
        slot = call.slot_of(parameter.name)
        indexes = (used - arguments[position].value) // size
        indexes = indexes[(indexes >= 0) & (indexes < len(slot))]
        if not len(indexes):
            arguments[position] = ctypes.c_void_p(page_start - PAGE)
            continue
        shift = int(PAGE // size - indexes[-1] - 1 if at_the_end else -indexes[0])
        page[:] = 0xFF  # which makes a NaN of either size
        page.view(slot.dtype)[indexes + shift] = slot[indexes]
        arguments[position] = ctypes.c_void_p(page_start + shift * size)
    return arguments


def spoil(call, chance, is_wide):
    """Make one argument invalid, or ask for a query or for more memory than there can be. False if there is no way."""
    changes = [{name: value} for name, values in INVALID.items() if name in call.values for value in values]
    if "lacpy" in call.name:  # which takes any letter
        changes = [change for change in changes if "uplo" not in change]
    if is_wide and "n" in call.values:
        changes.append({"n": 1 << 62})
    if is_wide and "lda" in call.values:
        changes.append({name: 1 << 43 for name in ("m", "n", "k", "p", "lda") if name in call.values})
    call.values |= chance.choice(changes) if changes else {}
    return bool(changes)


def main(listing, library):
    table, library, pages, chance = Table(listing), ctypes.CDLL(library), guarded_pages(), random.Random(1)
    valid, invalid = [], []
    for name, declarations in prototypes().items():
        is_wide = chance.random() < 0.25
        if not table.choose(name, is_wide):
            continue
        function = getattr(library, name + ("_64_" if is_wide else "_"))
        call = Call(name, declarations["pres" in declarations[0] :], is_wide)
        layout = chance.choice([ROW_MAJOR, COLUMN_MAJOR]) if "gemqrt" not in name else COLUMN_MAJOR
        table.operands.count = 0
        while not table.operands.count:
            call.choose(chance, layout=layout, matrix_layout=layout)
            table.call(*(arguments := call.prepare()))
        valid.append((function, call, arguments, table.listed()))
        invalid.append((function, call, is_wide))

    made = Counter()
    with mkltrace.region("valid"):
        for function, call, arguments, listed in valid:
            for at_the_end in False, True:
                function(*moved_to_the_edge(call, arguments, listed, pages, at_the_end))
                made["valid"] += 1
    with mkltrace.region("invalid"):
        for function, call, is_wide in invalid:
            if spoil(call, chance, is_wide):
                arguments = call.prepare()
                call.numbers[:] = np.nan
                function(*arguments)
                made["invalid"] += 1
    with mkltrace.region("poisoned"):
        library.cblas_dasum_(1, ctypes.byref(ctypes.c_double(np.nan)), 1)
        made["poisoned"] += 1
    print(json.dumps(made))


if __name__ == "__main__":
    main(*sys.argv[1:])
