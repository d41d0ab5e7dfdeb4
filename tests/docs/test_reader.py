"""The page runner detects wrong output and blocks that it cannot run."""

import pytest
from docs.reader import run_page


def format_code_block(language, body):
    return f"```{language}\n{body}\n```\n"


@pytest.mark.parametrize(
    "page",
    [
        format_code_block("console", "$ echo 2\nOUTPUT"),
        format_code_block(
            "console", "$ rulewright fmt examples/loans.rules | grep -c ^decide\nOUTPUT"
        ),
        format_code_block("python", "x = 2")
        + format_code_block("python", "print(x)")
        + format_code_block("text", "OUTPUT"),
        "As `a.txt`:\n"
        + format_code_block("text", "2")
        + format_code_block("sh", "cat a.txt")
        + format_code_block("text", "OUTPUT"),
    ],
    ids=["console", "pipe", "python", "file"],
)
def test_wrong_output_is_replaced(page, tmp_path):
    assert run_page(page, tmp_path) == page.replace("OUTPUT", "2")


@pytest.mark.parametrize(
    ("page", "expected_message"),
    [
        (format_code_block("ruby", "puts 2"), "cannot run"),
        (format_code_block("text", "the output of nothing"), "cannot run"),
        ("    echo 2\n", "indented"),
        ("As `a.yaml`:\n" + format_code_block("yaml", "seed: 2"), "no later block uses"),
        (format_code_block("sh", "rulewright fmt absent.rules | cat"), "exits with 2"),
        (format_code_block("console", "$ false"), "exits with 1"),
        (format_code_block("python", "assert 1 == 2, 'untrue'"), "untrue"),
    ],
    ids=["kind", "stray text", "indented", "unused file", "sh", "console", "python"],
)
def test_failing_or_unsupported_block_raises(page, expected_message, tmp_path):
    with pytest.raises(AssertionError, match=expected_message):
        run_page(page, tmp_path)
