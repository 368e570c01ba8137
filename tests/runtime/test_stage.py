"""The decorator's cache key, and the settings that a stage may read."""

from dataclasses import dataclass

import pytest

from lexloom.runtime import stage as stages
from lexloom.runtime.runner import running
from lexloom.settings import Resources, Settings, check_settings
from lexloom.settings.effects import declarations


@dataclass(frozen=True)
class Window:
    size: int


def test_a_stage_sees_and_is_keyed_by_only_the_settings_that_reach_it(tmp_path, monkeypatch):
    monkeypatch.setattr(stages, "STAGES", {})

    @stages.stage("count", version=1)
    def window(context, settings: Settings, wanted: str) -> Window:
        return Window(getattr(settings.count, wanted))

    with running(tmp_path, Resources()) as runner:
        given = {}, {"dim": 3, "count.sample": 0.1}, {"count.window": 2}
        assert [window(check_settings(each), "window").facts for each in given] == [Window(5), Window(5), Window(2)]
        assert (runner.stages["count"].tasks, runner.stages["count"].cached) == (3, 1)
        with pytest.raises(AttributeError):
            window(Settings(), "sample")


def test_settings_reach_only_stages_that_exist():
    import lexloom.flows.training  # noqa: F401

    assert {name for reaches in declarations().values() for name in reaches.stages} <= set(stages.STAGES)
