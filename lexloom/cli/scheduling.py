"""The command `lexloom schedule`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from lexloom._utils.redaction import redact
from lexloom.cli.options import Assignments, Config, MaybeCorpus, Name, Store, Work
from lexloom.cli.process import limit_threads, prepare_lasting_prefect
from lexloom.errors import InputError

if TYPE_CHECKING:
    from lexloom.corpus.blocking import BlockList
    from lexloom.settings import Settings


def _check_times(crons: list[str], timezone: str) -> None:
    from prefect.client.schemas.schedules import CronSchedule

    for cron in crons:
        try:
            CronSchedule(cron=cron, timezone=timezone)
        except ValueError:
            raise InputError(
                f"{cron!r} in {timezone!r} is not a schedule, such as '0 2 * * *' in 'Asia/Tokyo'."
            ) from None


def _ui_address(api_url: str) -> str:
    from prefect.settings import get_current_settings

    return redact(get_current_settings().ui_url or api_url.rstrip("/").removesuffix("/api"))


def schedule(
    corpus: MaybeCorpus = None,
    *,
    name: Name,
    refresh: Annotated[str, Option(help="When to refresh, as a cron expression.")] = "0 2 * * 1-6",
    retrain: Annotated[str, Option(help="When to train from scratch.")] = "0 2 * * 0",
    timezone: Annotated[str, Option(help="The time zone of both schedules.")] = "UTC",
    port: Annotated[int, Option(help="The port of the server started when Prefect has none. 0 picks one.")] = 4200,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Refresh and retrain a model on cron schedules.

    It makes one run at a time, until you stop it.
    """
    from lexloom.operations.checks import check_run
    from lexloom.operations.scheduled_settings import lasting_corpus, lasting_values, write_values
    from lexloom.operations.supplied_lists import check_supplied_list
    from lexloom.runtime.runner import running
    from lexloom.settings import check_resources
    from lexloom.settings.given import read_values
    from lexloom.storage.place import lasting_address, store_address, work_address
    from lexloom.storage.registry import Registry
    from lexloom.tasks.bases import open_base
    from lexloom.versions.blocking import settle_block_list
    from lexloom.versions.inheriting import inherit_settings

    places = {"store": lasting_address(store_address(store)), "work": lasting_address(work_address(work))}
    sources = list(map(lasting_corpus, corpus or []))
    values = read_values(config, assignments or [])
    settings = inherit_settings(values, Registry(store, name), work)
    listing, settings, _ = check_run(corpus, name, store, work, settings)
    values = lasting_values(values, settings)
    if values.get("base") and (base := open_base(settings, store)):
        values["base"] = base.name

    def check_supplied(whole: "Settings", unblocked: "BlockList") -> None:
        with running(work, check_resources(values)):
            check_supplied_list(Registry(store, name), store, listing, whole, unblocked)

    # The model's block list takes these words once, so that a later run does not undo someone's change to it.
    settle_block_list(Registry(store, name), work, settings, None, check_supplied)
    values.pop("vocabulary.unblock", None)
    if not isinstance(values.get("vocabulary.block"), str):
        values.pop("vocabulary.block", None)
    limit_threads(check_resources(values).thread_count)
    local_work = Path("lexloom-work" if "://" in places["work"] else places["work"]).absolute()
    api_url = prepare_lasting_prefect(local_work / "prefect", port)
    _check_times([refresh, retrain], timezone)
    from lexloom.flows.scheduling import serve_schedules

    file = write_values(values, local_work, name, places["store"])
    parameters = {"corpus": sources, "name": name, **places, "settings": str(file)}
    print(f"Refreshing {name} at '{refresh}' and retraining at '{retrain}' ({timezone}). Ctrl-C stops it.")
    print(f"Prefect UI: {_ui_address(api_url)}", flush=True)
    serve_schedules(parameters, refresh, retrain, timezone)
