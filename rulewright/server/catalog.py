"""The rule files that are served, by name: one file, or those of a directory."""

import asyncio
from collections import defaultdict
from pathlib import Path

from rulewright.core.errors import RuleFileError
from rulewright.core.file_formats import RULE_FORMATS, get_format, is_spreadsheet
from rulewright.server.reloader import RuleFileReloader, logger

POLL_INTERVAL_SECONDS = 0.25


class Catalog:
    """A file's name is its stem. Raises if no file loads."""

    def __init__(self, path: Path, snapshot_directory: Path | None = None) -> None:
        self.path, self.is_directory = path, path.is_dir()
        self._snapshot_directory = snapshot_directory
        self._paths = self._list_paths() or {}
        # Replaced as a whole, since requests read it while another thread polls.
        self.reloaders = {name: self._create_reloader(name) for name in self._paths}
        for reloader in self.reloaders.values():
            reloader.load_initial_version()
        if not any(reloader.engine for reloader in self.reloaders.values()):
            errors = (r.load_error for r in self.reloaders.values() if r.load_error)
            hint = "a rule file ends in .rules, .json, .yaml, .xlsx or .dmn."
            raise next(errors, RuleFileError(f"{path} has no rule file", hint, code="read-failed"))

    def describe_problem(self, name: str) -> str | None:
        """Why the rules in use under `name` may differ from those on disk."""
        if (reloader := self.reloaders.get(name)) is None:
            return None
        if reloader.load_error:
            return str(reloader.load_error)
        ignored = [path.name for path in self._paths.get(name, ()) if path != reloader.path]
        if not ignored:
            return None
        return f"{reloader.path.name} is served, so {', '.join(ignored)} of the same name is not"

    async def watch(self) -> None:
        for name in self.reloaders:
            if problem := self.describe_problem(name):
                logger.warning("%s", problem)
        while True:
            await asyncio.sleep(POLL_INTERVAL_SECONDS)
            await asyncio.to_thread(self.poll)

    def poll(self) -> None:
        if (paths := self._list_paths()) is not None:
            previous_paths, self._paths = self._paths, paths
            if paths == previous_paths:  # An editor may delete a file briefly while it saves.
                self.reloaders = {name: self._update_reloader(name) for name in paths}
        for reloader in self.reloaders.values():
            reloader.poll()

    def _update_reloader(self, name: str) -> RuleFileReloader:
        reloader = self.reloaders.get(name) or self._create_reloader(name)
        reloader.path = self._paths[name][0]
        return reloader

    def _create_reloader(self, name: str) -> RuleFileReloader:
        snapshot_path = self._snapshot_directory and self._snapshot_directory / f"{name}.rules"
        return RuleFileReloader(self._paths[name][0], snapshot_path)

    def _list_paths(self) -> dict[str, list[Path]] | None:
        """The files of each name, with `.rules` first. None if the directory cannot be read."""
        if not self.is_directory:
            return {self.path.stem: [self.path]}
        try:
            files = sorted(filter(_is_rule_file, self.path.iterdir()))
        except OSError:
            return None
        paths = defaultdict(list)
        for path in sorted(files, key=lambda path: (path.stem, get_format(path) != "rules")):
            paths[path.stem].append(path)
        return dict(paths)


def _is_rule_file(path: Path) -> bool:
    """Excludes hidden files, Excel's lock files, and CSV files, which usually hold data."""
    file_format = get_format(path)
    has_rule_suffix = file_format in RULE_FORMATS or (
        is_spreadsheet(path) and file_format != "table"
    )
    is_visible = path.name.isprintable() and not path.name.startswith((".", "~$"))
    return has_rule_suffix and is_visible and path.is_file()
