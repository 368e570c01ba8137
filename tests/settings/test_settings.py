import subprocess
import sys
from pathlib import Path

import pytest

from lexloom.errors import InputError
from lexloom.settings import check_settings
from lexloom.settings.given import read_values


def read_settings(config, assignments):
    return check_settings(read_values(config, assignments))


def test_assignments_override_the_file(tmp_path):
    (tmp_path / "words.txt").write_bytes(b"\xef\xbb\xbfone\r\n\r\n two \r\n")
    (tmp_path / "lexloom.toml").write_text("\ufeffdim = 50\n[train]\nepochs = 2\nwindow = 3\n")
    assignments = ["train.epochs=7", "recipe=svd", "train.sample=1e-3", f"vocabulary.keep={tmp_path}/words.txt"]
    settings = read_settings(tmp_path / "lexloom.toml", [*assignments, 'vocabulary.block=["a"]'])
    assert (settings.dim, settings.recipe) == (50, "svd")
    assert (settings.train.epochs, settings.train.window, settings.train.sample) == (7, 3, 0.001)
    assert (settings.vocabulary.keep, settings.vocabulary.block) == (("one", "two"), ("a",))


def test_nested_and_dotted_keys_are_the_same():
    assert check_settings({"train": {"epochs": 2}}) == check_settings({"train.epochs": 2}) != check_settings(None)


@pytest.mark.parametrize(
    ("assignments", "message"),
    [
        (["min_count=2"], "Did you mean 'vocabulary.min_count'"),
        (["trian.negative=2"], "Did you mean 'train.negatives'"),
        (["dim=0"], "dim = 0"),
        (["train.learning_rate=nan"], "train.learning_rate = nan"),
        (["recipe=glove"], "'fused'"),
        (["dim"], "section.key=value"),
        (["vocabulary.keep=missing.txt"], "missing.txt"),
        (["train.engine=gensim", "train.position_weights=true"], "gensim has no position weights"),
        (["recipe=skipgram", "train.weight_decay=0.1"], "skip-gram has no weight decay"),
    ],
)
def test_a_wrong_setting_is_named(assignments, message):
    with pytest.raises(InputError, match=message):
        read_settings(None, assignments)


def test_the_reference_is_current():
    docs = Path(__file__).parents[2] / "docs"
    generated = subprocess.check_output([sys.executable, docs / "settings.py"]).decode()
    assert generated == (docs / "settings.md").read_text(encoding="utf-8"), "run `make docs`"
