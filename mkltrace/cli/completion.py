"""Mend click's completion of values with a comma, or after an equals sign. Importing this module puts that in place."""

from typing import Any

from click.shell_completion import BashComplete, FishComplete, ShellComplete, ZshComplete, add_completion_class


@add_completion_class
class _Bash(BashComplete):
    def get_completion_args(self) -> tuple[list[str], str]:
        """Return the words before the cursor, and the one at it. Bash makes three words of --by=name."""
        words, incomplete = super().get_completion_args()
        return [word for word in words if word != "="], incomplete


class _WholeWords(ShellComplete):
    """For a shell that replaces all of --by=na with what it is given."""

    def get_completions(self, args: list[str], incomplete: str) -> list[Any]:
        option, equals, value = incomplete.partition("=")
        if not (equals and option.startswith("--")):
            return super().get_completions(args, incomplete)
        items = super().get_completions([*args, option], value)
        for item in items:
            item.value = f"{option}={item.value}"
        return items


@add_completion_class
class _Zsh(_WholeWords, ZshComplete):
    pass


@add_completion_class
class _Fish(_WholeWords, FishComplete):
    # A completion comes as TYPE,VALUE, and a value may have commas of its own.
    source_template = FishComplete.source_template.replace('string split ","', 'string split -m 1 ","')
