"""The state of one editing session: the saved version, the edit history and the table."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any

from rulewright.core.errors import DataError, OptionError, RuleFileError, RulewrightError
from rulewright.runtime import Engine, loads
from rulewright.workbench.document import Document
from rulewright.workbench.drafts import Draft, DraftStore
from rulewright.workbench.evaluation import Evaluation, evaluate_rules
from rulewright.workbench.history import History, Version
from rulewright.workbench.table import Table
from rulewright.workbench.text_merge import CONFLICT_PREFIX, merge_texts


class Session:
    """Callers hold `lock` to read the state, and mutate it only inside `begin_transaction`."""

    def __init__(
        self, path: Path, data: Any = None, target: str | None = None, **read_options: Any
    ) -> None:
        self.document, self._drafts = Document(path), DraftStore(path)
        self.saved, self._saved_digest = self.document.load()
        self.is_rewritable = self.document.is_rewritable()
        if data is None and target is not None:
            message = "target names a column, but there is no table"
            raise OptionError(message, "give DATA too.", code="conflicting-options")
        self.table = None if data is None else Table(data, target, read_options)
        if self.table:
            self.table.encode(self.saved)  # Reject a table that does not fit, before serving.
        self.history = History(Version(self.saved, self.saved.text))
        self.lock = threading.RLock()
        self.revision = 0
        self.recounts = True  # Whether saving recounts.
        self.compares_with_saved = True  # Otherwise, with the version before the last edit.
        self.notice: str | None = None
        self.draft_error: RulewrightError | None = None
        self._evaluate = lru_cache(maxsize=4)(self._evaluate_uncached)
        if draft := self._drafts.claim_latest():
            self._restore_draft(draft)

    @property
    def engine(self) -> Engine:
        return self.history.current.engine

    @property
    def is_dirty(self) -> bool:
        return not self.history.current.is_valid or self.engine.text != self.saved.text

    @property
    def is_changed_on_disk(self) -> bool:
        return self.document.compute_digest() not in (None, self._saved_digest)

    def evaluate_current(self) -> Evaluation:
        """Edited rules are evaluated as they would be saved."""
        return self._evaluate_version(self.engine)

    def evaluate_baseline(self) -> Evaluation:
        if self.compares_with_saved or not self.history.undo_stack:
            return self.evaluate_saved()
        return self._evaluate_version(self.history.undo_stack[-1].engine)

    def evaluate_saved(self) -> Evaluation:
        return self._evaluate_version(self.saved)

    def evaluate_for_saving(self) -> Evaluation:
        return self._evaluate(self.engine, self.engine.text, self.recounts)

    def _evaluate_version(self, engine: Engine) -> Evaluation:
        return self._evaluate(engine, engine.text, self.recounts and engine.text != self.saved.text)

    def _evaluate_uncached(self, engine: Engine, _text: str, recounts: bool) -> Evaluation:
        """`_text` is part of the cache key, since AST equality confuses 1, 1.0 and true."""
        return evaluate_rules(engine, self.table, recounts)

    @contextmanager
    def begin_transaction(self, revision: int) -> Iterator[None]:
        """Reject a page that has not seen `self.revision`; afterwards, persist the draft."""
        with self.lock:
            if revision != self.revision:
                message = "the rules were changed in another tab or on disk"
                hint = "this page now shows them; make your change again."
                raise DataError(message, hint, code="stale-revision")
            self.notice = None
            yield
            self.revision += 1
            self._persist_draft()

    def set_text(self, text: str, coalesce_key: object = None) -> None:
        """Text that does not parse is kept too, with the last valid rules."""
        try:
            version = Version(loads(text, self.document.path.name), text)
        except RuleFileError:
            version = Version(self.engine, text, is_valid=False)
        self.history.push(version, coalesce_key)

    def check_text_is_valid(self) -> None:
        if not self.history.current.is_valid:
            hint = "correct it in the Text view, or undo."
            raise RuleFileError("the text has an error", hint, code="invalid-text")

    def save(self) -> None:
        self.check_text_is_valid()
        engine = self.evaluate_for_saving().engine
        self.saved, self._saved_digest = self.document.write(engine, self._saved_digest)
        self.history.current = Version(self.saved, self.saved.text)

    def follow_disk(self) -> None:
        """Load a version that another program wrote, unless there are unsaved edits."""
        if not self.is_dirty and self.is_changed_on_disk:
            try:
                with self.begin_transaction(self.revision):
                    self.load_from_disk()
            except RuleFileError:
                return  # The page reports it, through `is_changed_on_disk`.
            self.notice = "The file was changed by another program. This is the new version."

    def load_from_disk(self) -> None:
        """The replaced version stays on the undo stack."""
        self.saved, self._saved_digest = self.document.load()
        self.is_rewritable = self.document.is_rewritable()
        self.history.push(Version(self.saved, self.saved.text))

    def merge_with_disk(self) -> None:
        self.check_text_is_valid()
        digest, their_text = self.document.compute_digest(), self.document.read_rule_text()
        try:
            theirs, digest = self.document.load()
            their_text = theirs.text
        except RuleFileError:
            if their_text is None:
                raise
            theirs = self.saved  # The invalid text is merged, to be corrected in the text view.
        text, conflict_count = merge_texts(self.saved.text, self.engine.text, their_text)
        self.saved, self._saved_digest = theirs, digest
        self.is_rewritable = self.document.is_rewritable()
        self.set_text(text)
        self.notice = "The two versions are merged. Review the result, then save."
        if conflict_count:
            self.notice += (
                " Where both changed the same lines, yours apply, and the others are kept as"
                f" comments that start with “{CONFLICT_PREFIX[2:-2]}”."
            )

    def _persist_draft(self) -> None:
        self.draft_error, current = None, self.history.current
        if not self.is_dirty:
            self._drafts.delete()
            return
        invalid_text = None if current.is_valid else current.text
        try:
            self._drafts.write(
                Draft(self.saved.text, self._saved_digest, self.engine.text, invalid_text)
            )
        except DataError as error:
            self.draft_error = error

    def _restore_draft(self, draft: Draft) -> None:
        if draft.invalid_text is None and draft.text == self.saved.text:
            self._drafts.delete()
            return
        self.saved, self._saved_digest = loads(draft.base_text), draft.base_digest
        self.history = History(Version(self.saved, self.saved.text))
        self.set_text(draft.text)
        if draft.invalid_text is not None:
            self.set_text(draft.invalid_text)
        self.notice = "Your unsaved changes from last time are restored. Undo discards them."
