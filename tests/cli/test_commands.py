"""The first word of the command line."""

import pytest

from tests.support import dot, mkltrace


@pytest.mark.parametrize(("typed", "meant"), [("dif", "diff"), ("advice", "advise"), ("Run", "run")])
def test_a_mistyped_command_is_named(tmp_path, typed, meant):
    done = mkltrace(typed, "a.log", "--tolerance", 1, cwd=tmp_path)
    assert (done.returncode, done.stderr.endswith(f"did you mean {meant}?\n")) == (2, True)


def test_a_log_may_be_named_nearly_like_a_command(write, tmp_path):
    write("runs", dot())
    assert "DDOT" in mkltrace("runs", cwd=tmp_path).stdout


@pytest.mark.parametrize(
    ("words", "offered"),
    [
        ("d", ["plain,diff", "plain,dftb.log"]),
        ("df", ["file,df"]),
        ("--str", ["plain,--strict"]),
        ("advise df", ["file,df"]),
        ("dftb.log -o re", ["file,re"]),
        ("run --ran", ["plain,--ranks"]),
        ("dftb.log --by pre", ["plain,precision"]),
        ("--by thread,thr", ["plain,thread,threads"]),
        ("run --view = summary,tr", ["plain,summary,tree"]),
        ("diff a b --by re", ["plain,region"]),
        ("baseline --by site,", ["plain,site,function"]),
        ("export --format sq", ["plain,sqlite"]),
        ("--by name df", ["file,df"]),
    ],
)
def test_the_shell_completes_commands_options_and_files(write, tmp_path, words, offered):
    write("dftb.log", dot())
    asked = {"COMP_WORDS": f"mkltrace {words}", "COMP_CWORD": str(len(words.split()))}
    done = mkltrace(env={"_MKLTRACE_COMPLETE": "bash_complete", **asked}, cwd=tmp_path)
    assert done.stdout.split() == offered


@pytest.mark.parametrize(("shell", "at_cursor"), [("zsh", "1"), ("fish", "--by=name,si")])
def test_a_shell_that_replaces_the_whole_word_keeps_the_option(shell, at_cursor):
    asked = {"_MKLTRACE_COMPLETE": f"{shell}_complete", "COMP_WORDS": "mkltrace --by=name,si", "COMP_CWORD": at_cursor}
    assert "--by=name,site" in mkltrace(env=asked).stdout
