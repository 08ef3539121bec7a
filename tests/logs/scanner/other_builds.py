"""The scanner against its twin where Python cannot load it: python -m tests.logs.scanner.other_builds BUILD...

thread    under ThreadSanitizer
aarch64   with NEON, under qemu-user; needs Debian's gcc-aarch64-linux-gnu
"""

import random
import subprocess
import sys
import tempfile
from pathlib import Path

from mkltrace.logs.other_lines import KEYWORDS
from mkltrace.logs.scanner import twin
from tests.fuzz import SCANNER, Spelling
from tests.samples import mutated_log
from tests.support import LOGS, unpacked

# By name: the compiler, and what runs its program.
BUILDS = {
    "thread": (["gcc", "-O1", "-g", "-fsanitize=thread"], []),
    "aarch64": (["aarch64-linux-gnu-gcc", "-O3", "-static"], ["qemu-aarch64"]),
}
MUTATED_LOGS = 3000


def as_dumped(log):
    calls, markers, tags, _, other_lines, _ = Spelling(twin).scan((log,))
    for kind, (texts, times_ns, offsets, tag_ids, _) in ("call", calls), ("marker", markers):
        for row, text in enumerate(texts):
            tag = tags[tag_ids[row] if tag_ids else 0]
            yield f"{kind} {offsets[row] if offsets else row} {times_ns[row]} {text.hex()} {tag.hex()}"
    yield from (f"other {offset}" for offset, _ in other_lines)


def written(folder, name, contents):
    paths = [folder / f"{name}{index}" for index in range(len(contents))]
    for path, content in zip(paths, contents):
        path.write_bytes(content)
    return paths


def check(name, folder):
    compiler, runner = BUILDS[name]
    without_python = [path for path in SCANNER.rglob("*.c") if '"module.h"' not in path.read_text()]
    driver, program = Path(__file__).with_name("dump.c"), folder / name
    subprocess.run([*compiler, "-Wall", "-Wextra", "-Werror", driver, *without_python, "-o", program], check=True)

    chance = random.Random(1)
    logs = [*map(unpacked, sorted(LOGS.iterdir())), *(mutated_log(chance) for _ in range(MUTATED_LOGS))]
    command = [*runner, program, *written(folder, "keyword", KEYWORDS), "--", *written(folder, "log", logs)]
    found = subprocess.check_output(command, text=True).splitlines()
    assert found == [row for log in logs for row in as_dumped(log)]
    print(f"scanner, {name}: {len(found):,} rows of {len(logs):,} logs, and no difference")


if __name__ == "__main__":
    for build in sys.argv[1:]:
        with tempfile.TemporaryDirectory() as scratch:
            check(build, Path(scratch))
