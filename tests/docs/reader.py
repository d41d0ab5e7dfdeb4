"""Run the code blocks of a docs page in order, in a directory with a copy of examples/.

    python tests/docs/reader.py [PAGE ...]    # Rewrite the output that the pages show.

| Block | What is done with it |
|---|---|
| `sh`, `python` | It is run, and must succeed |
| `console` | The same, and it shows what is printed. A command may fail if it shows that |
| After a paragraph that ends in "`NAME`:" | It is saved so, and a later block must use it |
| The same, with "the end of `NAME`:" | It is added to that file |
| Any other `text` | It shows what the block before it printed |

Anything else is an error.
"""

import io
import os
import re
import runpy
import shlex
import shutil
import subprocess
import sys
from contextlib import ExitStack, chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from markdown_it import MarkdownIt

from rulewright.cli import main

ROOT = Path(__file__).resolve().parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

# Not run here: test_pages.py checks the grammar and the extras, and tests/install the install.
SKIPPED_COMMANDS = ("pip install ", "./run --group dev pytest")
GRAMMAR_LANGUAGE = "ebnf"

COMMAND_PATTERN = r"(?:.*\\\n)*.+"
FILE_CAPTION_PATTERN = re.compile(r"(the\s+end\s+of\s+)?`([\w.]+\.\w+)`:$")
SERVER_ADDRESS = "127.0.0.1:8000"
# An example must reach the page's own server, and no proxy.
SHELL_ENVIRONMENT = os.environ | {"no_proxy": "127.0.0.1"}


class CapturedStream(io.TextIOWrapper):
    """Captures text and bytes, like `sys.stdout` and its `buffer`."""

    def __init__(self):
        super().__init__(io.BytesIO(), encoding="utf-8", newline="\n", write_through=True)

    @property
    def text(self):
        return re.sub("Compiling kernels.*\n", "", self.buffer.getvalue().decode())


class PageRunner(ExitStack):
    """The state that a page's blocks share: Python globals, the last output and a server."""

    def __init__(self):
        super().__init__()
        self.namespace = {"__name__": "__main__"}
        self.last_output = None
        self.address = None

    def run_block(self, language, body, prose, later_blocks):
        """Run a block and return its expected `body`. `prose` is the text that precedes it."""
        previous_output, self.last_output = self.last_output, None
        match language, FILE_CAPTION_PATTERN.search(prose):
            case "sh", _:
                self.last_output = "".join(map(self.run, re.findall(COMMAND_PATTERN, body)))
            case "python", _:
                self.last_output = self.run_python(body)
            case "console", _:
                return self.run_console(body)
            case _, re.Match() as caption:
                appended, name = caption.groups()
                assert name in later_blocks, f"no later block uses {name}"
                with Path(name).open("a" if appended else "w", encoding="utf-8") as file:
                    file.write(body)
            case "text", _ if previous_output:
                return previous_output
            case _:
                assert language == GRAMMAR_LANGUAGE, (
                    f"cannot run this {language!r} block; see {__file__}"
                )
        return body

    def run_python(self, source):
        with redirect_stdout(CapturedStream()) as captured:
            exec(compile(source, "<page>", "exec"), self.namespace)
        return captured.text

    def run_console(self, body):
        assert body.startswith("$ "), "a console block starts with a prompt"
        transcript = ""
        for step in re.split(r"(?m)^\$ ", body)[1:]:
            command = re.match(COMMAND_PATTERN, step)[0]
            actual = f"{command}\n{self.run(command, may_fail='[exit status' in step)}"
            transcript += f"$ {step if strip_timings(step) == strip_timings(actual) else actual}"
        return transcript

    def run(self, command, may_fail=False):
        """Return the output of `command`. Only pipes and external programs use a subprocess."""
        if command.startswith(SKIPPED_COMMANDS):
            return ""
        if SERVER_ADDRESS in command:
            assert self.address, "the page has started no server"
            command = command.replace(SERVER_ADDRESS, self.address)
        first, *piped = re.split(r"\s(?=[|>])", command.replace("\\\n", ""), maxsplit=1)
        captured = CapturedStream()
        output = CapturedStream() if piped else captured
        with redirect_stdout(output), redirect_stderr(captured):
            status = self.run_program(first)
        if piped:
            with redirect_stdout(captured):
                status = run_shell(f"cat {piped[0]}", output.text) or status
        assert may_fail or not status, f"`{command}` exits with {status}:\n{captured.text}"
        return captured.text + (f"[exit status {status}]\n" if status else "")

    def run_program(self, command):
        """Run one program and return its exit status."""
        try:
            match shlex.split(command, comments=True):
                case ["rulewright", "serve", *arguments]:
                    self.start_server(["serve", *arguments])
                case ["rulewright", "edit", *arguments]:
                    self.start_server(["edit", *arguments, "--no-browser"])
                case ["rulewright", *arguments]:
                    main(arguments)
                case ["python" | "./run", script, *arguments]:
                    with patch.object(sys, "argv", [script, *arguments]):
                        runpy.run_path(script, run_name="__main__")
                case _:
                    return run_shell(command)
        except SystemExit as system_exit:
            return system_exit.code
        return 0

    def start_server(self, arguments):
        """Start a server for the rest of the page, on a free port that replaces SERVER_ADDRESS."""
        program = [sys.executable, "-c", "from rulewright.cli import main; main()"]
        command = [*program, *arguments, "--port", "0"]
        server = self.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
        self.callback(server.terminate)
        self.address = re.search(r"127\.0\.0\.1:\d+", server.stderr.readline())[0]


def run_shell(command, stdin_text=""):
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "encoding": "utf-8"}
    process = subprocess.run(
        ["bash", "-c", command], input=stdin_text, env=SHELL_ENVIRONMENT, **streams
    )
    print(process.stdout, end="")
    return process.returncode


def strip_timings(step):
    """Remove the last column of `compare`, because timings vary between runs."""
    return re.sub(r"(?m) +[\d.]+$", "", step) if step.startswith("rulewright compare") else step


def run_page(text, directory):
    """Run the page `text` in `directory`, and return it with the actual outputs."""
    shutil.copytree(ROOT / "examples", Path(directory, "examples"))
    lines = text.splitlines(keepends=True)
    blocks = [token for token in MarkdownIt().parse(text) if token.tag == "code"]
    result, next_line = "", 0
    with chdir(directory), PageRunner() as runner:
        for index, block in enumerate(blocks):
            start, end = block.map
            prose = "".join(lines[next_line:start]).rstrip()
            later_blocks = "".join(later.content for later in blocks[index + 1 :])
            try:
                assert block.type == "fence" and not block.level, "a block must not be indented"
                body = runner.run_block(block.info, block.content, prose, later_blocks)
            except Exception as error:
                error.add_note(f"In the block at line {start + 1} of the page.")
                raise
            result += "".join(lines[next_line : start + 1]) + body
            next_line = end - 1
    return result + "".join(lines[next_line:])


if __name__ == "__main__":
    for page in map(Path, sys.argv[1:] or PAGES):
        with TemporaryDirectory() as directory:
            page.write_text(run_page(page.read_text("utf-8"), directory), "utf-8", newline="\n")
