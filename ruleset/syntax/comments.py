"""Attach each comment to its declaration."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable

from rulewright.ruleset.ast import NO_COMMENTS, Comments
from rulewright.ruleset.syntax.lexer import STRING, find_next_token
from rulewright.ruleset.syntax.parse_tree import Token

_STRING_OR_COMMENT = rf"{STRING}|#([^\n]*)"


class CommentIndex:
    """A comment on its own line belongs to what follows; any other, to what it stands in."""

    def __init__(self, text: str, keywords: Iterable[Token]) -> None:
        starts = sorted(keyword.start_pos for keyword in keywords)
        self._above: dict[int, list[str]] = defaultdict(list)
        self._beside: dict[int, str] = {}
        self.closing: list[str] = []
        next_code = 0
        for match in re.finditer(_STRING_OR_COMMENT, text) if "#" in text else ():
            if match[1] is None:
                continue
            comment, offset = match[1].rstrip(), match.start()
            if offset >= next_code:
                next_code = find_next_token(text, offset)
            is_on_own_line = not text[text.rfind("\n", 0, offset) + 1 : offset].strip()
            owner = starts[bisect_right(starts, next_code if is_on_own_line else offset) - 1]
            if is_on_own_line and next_code == len(text):
                self.closing.append(comment)
            elif is_on_own_line or owner in self._beside:
                self._above[owner].append(comment)
            else:
                self._beside[owner] = comment

    def get_comments(self, keyword: Token) -> Comments:
        start = keyword.start_pos
        if start not in self._above and start not in self._beside:
            return NO_COMMENTS
        return Comments(tuple(self._above.get(start, ())), self._beside.get(start))
