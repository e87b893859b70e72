"""Cutting a pack's files into redacted pieces, most relevant first."""

from collections.abc import Callable, Sequence
from itertools import groupby

from sesstree.actions.pack_files import File
from sesstree.model import outline, relevance, selector
from sesstree.model.pack import Piece

# A piece of a file that was not named must score this much of the best one's score.
_LEAST_SHARE = 0.3
# Of more files than this, a piece of each would crowd out what matters.
_FEW_FILES = 6
_SELECTED, _BEST_OF_A_NAMED_FILE, _OTHER = range(3)


def ranked_pieces(files: Sequence[File], stems: list[str], clean: Callable[[str], str]) -> list[Piece]:
    """Ranges, symbols and headings that were named; then the best piece of each named file; then the rest."""
    cut = [(file, piece, selected) for file in files for piece, selected in _pieces(file, clean)]
    scores = relevance.scores(stems, ((f"{piece.path} {piece.name}", piece.text) for _, piece, _ in cut))
    least = _LEAST_SHARE * max(scores, default=0)
    tiers: list[list[Piece]] = [[], [], []]
    represented = set()
    for score, (file, piece, selected) in sorted(zip(scores, cut, strict=True), key=lambda row: -row[0]):
        if file.selectors or score >= least:
            is_first = bool(file.selectors) and file.path not in represented and len(files) <= _FEW_FILES
            tiers[_SELECTED if selected else _BEST_OF_A_NAMED_FILE if is_first else _OTHER].append(piece)
            represented.add(file.path)
    return [piece for tier in tiers for piece in tier]


def _pieces(file: File, clean: Callable[[str], str]) -> list[tuple[Piece, bool]]:
    """Each piece, and whether a selector named it."""
    # Redacted whole, since a few lines from the middle of a private key do not look like one.
    lines = clean(file.text).removesuffix("\n").split("\n")
    sections = outline.sections(file.path, file.text.removesuffix("\n").split("\n"))
    selected: set[int] = set()
    for part in filter(None, file.selectors):
        for section in selector.select(file.path, part, len(lines), sections):
            selected.update(range(section.first, section.last + 1))
    if not file.text.strip():
        return []
    wants_all = "" in file.selectors or not file.selectors
    path, pieces = clean(file.path), []
    for block in outline.blocks(len(lines), sections):
        name = clean(block.name)
        for is_selected, run in groupby(range(block.first, block.last + 1), selected.__contains__):
            if is_selected or wants_all:
                numbers = list(run)
                text = "\n".join(lines[numbers[0] - 1 : numbers[-1]])
                pieces.append((Piece(path, numbers[0], numbers[-1], name, text), is_selected))
    return pieces
