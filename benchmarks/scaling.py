"""Time and memory of a default run on the English corpus, and on ten times as much generated text."""

import numpy as np
import polars as pl
from harness import arguments, gigabytes, lexloom, print_row, print_stages, scratch

NEW_WORDS = 0.2  # of the rarer ones in each further copy: the vocabulary then grows about as the root of the text
COMMON, SWAPPED = 5000, 0.3

parser = arguments(__doc__)
parser.add_argument("--times", type=int, default=10)
options = parser.parse_args()


def generate(tokens, folder):
    """Each copy has new words, and some swapped for others about as common. So it has new pairs, and no duplicates."""
    lines = pl.Series(tokens.read_text(encoding="utf-8").split("\n")[:-1]).str.split(" ")
    flat = lines.explode().rename("word")
    words = flat.value_counts().sort("count", "word", descending=True)["word"]
    ranks, ends = flat.cast(pl.Enum(words)).to_physical().to_numpy(), lines.list.len().cum_sum().to_numpy()
    folder.mkdir()
    for copy in range(options.times):
        random = np.random.default_rng(copy)
        is_new = (random.random(len(words)) < NEW_WORDS * (copy > 0)) & (np.arange(len(words)) > COMMON)
        spelled = pl.select(
            pl.when(pl.Series(is_new)).then(words + "aeiouklmnr"[copy % 10] * (1 + copy // 10) + "s").otherwise(words)
        ).to_series()
        near = ((ranks + 1) * np.exp(random.normal(0, 0.2, len(ranks)))).astype(int).clip(1, len(words)) - 1
        chosen = np.where(random.random(len(ranks)) < SWAPPED, near, ranks)
        chosen[ends - 1] += len(words)
        text = pl.concat([spelled + " ", spelled + "\n"]).gather(chosen).str.join("").item()
        (folder / f"{copy}.txt").write_text(text, encoding="utf-8")


with scratch() as folder:
    lexloom(["demo"], folder / "warm-up")
    lexloom(["tokenize", options.data / "corpora/enwiki", "-o", folder / "tokens.txt"], folder / "tokens")
    generate(folder / "tokens.txt", folder / "generated")
    print_row("Corpus", "Tokens", "Words", "Seconds", "Peak GB", "Work folder GB", "Version GB")
    for name, corpus in {"English": options.data / "corpora/enwiki", "Generated": folder / "generated"}.items():
        run = lexloom(["run", corpus, "--name", "m"], folder / name)
        sizes = (f"{run.summary[key]:,}" for key in ("tokens", "words"))
        print_row(
            name,
            *sizes,
            run.seconds,
            f"{run.peak_gb:.2f}",
            f"{gigabytes(folder / name / 'work'):.2f}",
            f"{run.summary['bytes'] / 1e9:.2f}",
        )
        print_stages(run)
