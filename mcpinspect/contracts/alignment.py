"""Lines up two sequences, and wraps two texts together so that the words they share stay on the same row."""

import re
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Literal, NamedTuple

from rich.cells import cell_len, chop_cells

from mcpinspect.contracts.verdicts import common_ends

# SequenceMatcher takes cubic time at worst. Longer sequences are first cut up at landmarks.
MAX_PRODUCT = 60_000

_WIDE = "\u2e80-\u3098\u309b-\u9fff\uff00-\uff60"
_WORD = re.compile(rf"\n| +|(?:(?:[^ \n,./\[\]{_WIDE}]|\.(?=[^ \n]))++/*|.) *")
_LINE = re.compile(r"\n|[^\n]+")
_PUNCTUATION = frozenset(",.]，。、")

Role = Literal["key", "plain", "changed"]


class Piece(NamedTuple):
    text: str
    role: Role = "plain"


class Stretch(NamedTuple):
    equal: bool
    old: range
    new: range


def stretches(old: Sequence[str], new: Sequence[str]) -> list[Stretch]:
    """Both sequences from start to end, as stretches that are equal and stretches that differ, by turns."""
    found: list[Stretch] = []
    i = j = 0
    for a, b, size in [*_blocks(old, new, cut=True), (len(old), len(new), 0)]:
        if (a, b) != (i, j):
            found.append(Stretch(False, range(i, a), range(j, b)))
        i, j = a + size, b + size
        if size and found and found[-1].equal:
            last = found.pop()
            a, b = last.old.start, last.new.start
        if size:
            found.append(Stretch(True, range(a, i), range(b, j)))
    return found


def _blocks(old: Sequence[str], new: Sequence[str], cut: bool) -> Iterator[tuple[int, int, int]]:
    """Where each run of equal items starts in both, and its length."""
    start, end = common_ends(old, new)
    a, b = old[start : len(old) - end], new[start : len(new) - end]
    if start:
        yield 0, 0, start
    if a and b and len(a) * len(b) <= MAX_PRODUCT:
        matches = SequenceMatcher(None, a, b, autojunk=False).get_matching_blocks()
        yield from ((start + i, start + j, size) for i, j, size in matches if size)
    elif a and b and cut:
        i = j = 0
        for x, y in [*_landmarks(a, b), (len(a), len(b))]:
            yield from ((start + i + p, start + j + q, size) for p, q, size in _blocks(a[i:x], b[j:y], cut=False))
            i, j = x, y
    if end:
        yield len(old) - end, len(new) - end, end


def _landmarks(old: Sequence[str], new: Sequence[str]) -> list[tuple[int, int]]:
    """The longest ordered chain of runs of three items that each side has exactly once, as in patience diff."""

    def unique(items: Sequence[str]) -> dict[tuple[str, str, str], int]:
        runs = list(zip(items, items[1:], items[2:], strict=False))
        counts = Counter(runs)
        return {run: index for index, run in enumerate(runs) if counts[run] == 1}

    in_new = unique(new)
    pairs = [(i, in_new[run]) for run, i in unique(old).items() if run in in_new]
    ends: list[int] = []
    lengths = []
    for _, j in pairs:
        lengths.append(bisect_left(ends, j))
        ends[lengths[-1] : lengths[-1] + 1] = [j]
    chain: list[tuple[int, int]] = []
    for pair, length in zip(reversed(pairs), reversed(lengths), strict=True):
        if length == len(ends) - 1 - len(chain):
            chain.append(pair)
    return chain[::-1]


def split_words(text: str) -> list[str]:
    """Words with the spaces after them. Chinese and Japanese have no spaces, so each character is a word."""
    return _WORD.findall(text)


class _Column:
    def __init__(self, first: int, rest: int) -> None:
        self.rows: list[list[Piece]] = [[]]
        self._room, self._rest = first, rest

    def fits(self, word: str) -> bool:
        """A word leaves room, so that no row starts with the comma after it."""
        word = word.rstrip(" ")
        return cell_len(word) + (0 if word in _PUNCTUATION else 1 if word.isascii() else 2) <= self._room

    def next_row(self) -> None:
        self.rows.append([])
        self._room = self._rest

    def add(self, word: str, role: Role = "plain") -> None:
        if word == "\n":
            self.next_row()
            return
        for part in [word] if self.fits(word) else chop_cells(word, self._rest - 2):
            if self.rows[-1] and not self.fits(part):
                self.next_row()
            self.rows[-1].append(Piece(part, role))
            self._room -= cell_len(part)


def wrap(key: str, text: str, first: int, rest: int) -> list[list[Piece]]:
    """The rows of a field that has not changed. Most fields are such, so this takes no word apart that it need not."""
    column = _Column(first, rest)
    column.add(key, "key")
    for line in _LINE.findall(text):
        for word in [line] if column.fits(line) else split_words(line):
            column.add(word)
    return column.rows


def wrap_together(
    keys: tuple[str, str], old: list[str], new: list[str], first: int, rest: int
) -> list[tuple[list[Piece], list[Piece]]]:
    """Rows of two keys and their values' words, in `first` cells and then `rest`, with the changed words marked."""
    columns = _Column(first, rest), _Column(first, rest)
    for column, key in zip(columns, keys, strict=True):
        if key:
            column.add(key, "changed" if all(keys) and keys[0] != keys[1] else "key")
    found = _telling(stretches(*([word.strip(" ") for word in side] for side in (old, new))))
    # Emphasis on every word of a long text would be noise.
    marked = all(keys) and (len(found) > 1 or len(old) + len(new) < 12)
    for stretch in found:
        if not stretch.equal:
            for column, words, span in zip(columns, (old, new), stretch[1:], strict=True):
                for word in words[span.start : span.stop]:
                    column.add(word, "changed" if marked else "plain")
            continue
        for pair in zip(old[stretch.old.start : stretch.old.stop], new[stretch.new.start :], strict=False):
            _add_level(columns, pair)
    return list(zip_longest(columns[0].rows, columns[1].rows, fillvalue=[]))


def _add_level(columns: tuple[_Column, _Column], words: tuple[str, str]) -> None:
    height = max(len(column.rows) for column in columns)
    if words[0] != "\n" and any(len(column.rows) == height and not column.fits(words[0]) for column in columns):
        height += 1
    for column, word in zip(columns, words, strict=True):
        while len(column.rows) < height:
            column.next_row()
        column.add(word)


def _telling(found: list[Stretch]) -> list[Stretch]:
    """A word or two that happen to match, between longer changes, would only tear them apart."""
    kept: list[Stretch] = []
    for stretch in found:
        if not stretch.equal and len(kept) > 1:
            before, between = kept[-2:]
            shorter = min(max(len(each.old), len(each.new)) for each in (before, stretch))
            if len(between.old) < 4 and len(between.old) < shorter:
                del kept[-2:]
                old, new = range(before.old.start, stretch.old.stop), range(before.new.start, stretch.new.stop)
                stretch = Stretch(False, old, new)
        kept.append(stretch)
    return kept
