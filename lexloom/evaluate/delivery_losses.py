"""The text that a delivery should have had: that of a file or table that was cut short, or of rows with no date."""

from collections.abc import Iterator, Mapping, Sequence

from lexloom.corpus.accounts import SourceAccount
from lexloom.evaluate.delivery import listed

# A file is cut if it has under this share of its text left, and had so many characters or that share of the corpus.
CUT_SHARE, LARGE_FILE, LARGE_SHARE = 0.1, 10_000, 0.01
FEWEST_UNDATED = 2000  # characters, since a few odd rows are usual


def cut_short(before: Mapping[str, int], now: Mapping[str, int]) -> Iterator[str]:
    """Name the files and tables that are still there but nearly empty, given their characters then and now."""
    large = min(LARGE_FILE, LARGE_SHARE * sum(before.values()))
    if cut := [name for name, size in before.items() if size >= large and now.get(name, size) < CUT_SHARE * size]:
        yield (
            f"Little or no text is left in {listed(cut)}, as after a failed copy. Restore it, or promote this "
            "version if that was meant"
        )


def undated(before: Sequence[SourceAccount], now: Sequence[SourceAccount], limit: float) -> Iterator[str]:
    """Only new rows are judged, since one night's would be lost among those of a long window."""
    earlier = {source.name: source for source in before}
    for source in now:
        then = earlier.get(source.name)
        lost = source.undated - (then.undated if then else 0)
        dated = sum(max(size - (then.days.get(day, 0) if then else 0), 0) for day, size in source.days.items())
        if lost >= FEWEST_UNDATED and (share := lost / (lost + dated)) > limit:
            yield (
                f"About {share:.0%} of the new text in {source.name} has no date, so it was left out. Fill in the "
                "dates, or leave those rows out with corpus.where"
            )
