"""A three-way merge of rule text by line (diff3; Khanna, Kunal and Pierce 2007)."""

from difflib import SequenceMatcher

CONFLICT_PREFIX = "# The version on disk had: "


def merge_texts(base: str, ours: str, theirs: str) -> tuple[str, int]:
    """The merged text and its number of conflicts.

    A conflict keeps the lines of `ours`, preceded by those of `theirs` as comments.
    """
    base_lines, our_lines, their_lines = (text.split("\n") for text in (base, ours, theirs))
    our_indices, their_indices = (_match_lines(base_lines, x) for x in (our_lines, their_lines))
    merged: list[str] = []
    conflict_count = base_start = our_start = their_start = 0
    for index in sorted(our_indices.keys() & their_indices.keys()):
        our_index, their_index = our_indices[index], their_indices[index]
        chunks = (
            base_lines[base_start:index],
            our_lines[our_start:our_index],
            their_lines[their_start:their_index],
        )
        # Changes to adjacent lines are independent if no line was added or removed.
        is_aligned = len(set(map(len, chunks))) == 1
        for lines in zip(*([[x] for x in c] if is_aligned else [c] for c in chunks), strict=True):
            resolved, is_conflict = _resolve_chunk(*lines)
            merged += resolved
            conflict_count += is_conflict
        merged += base_lines[index : index + 1]
        base_start, our_start, their_start = index + 1, our_index + 1, their_index + 1
    return "\n".join(merged), conflict_count


def _match_lines(base: list[str], other: list[str]) -> dict[int, int]:
    """The index in `other` of each unchanged line of `base`, and of the end."""
    blocks = SequenceMatcher(None, base, other, autojunk=False).get_matching_blocks()
    matches = {block.a + n: block.b + n for block in blocks for n in range(block.size)}
    return matches | {len(base): len(other)}


def _resolve_chunk(base: list[str], ours: list[str], theirs: list[str]) -> tuple[list[str], bool]:
    if theirs in (base, ours):
        return ours, False
    if ours == base:
        return theirs, False
    lines = [line.strip() for line in theirs if line not in ours] or ["(these lines deleted)"]
    return [*(CONFLICT_PREFIX + line for line in lines), *ours], True
