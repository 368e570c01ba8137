"""`lexloom schedule`"""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from lexloom._utils.redaction import redact
from lexloom.cli.options import Assignments, Config, Corpus, Name, Store, Work
from lexloom.cli.process import limit_threads, prepare_prefect
from lexloom.errors import InputError


def _check_times(crons: list[str], timezone: str) -> None:
    from prefect.client.schemas.schedules import CronSchedule

    for cron in crons:
        try:
            CronSchedule(cron=cron, timezone=timezone)
        except ValueError:
            raise InputError(
                f"{cron!r} in {timezone!r} is not a schedule, such as '0 2 * * *' in 'Asia/Tokyo'."
            ) from None


def schedule(
    corpus: Corpus,
    name: Name,
    refresh: Annotated[str, Option(help="When to refresh, as a cron expression.")] = "0 2 * * 1-6",
    retrain: Annotated[str, Option(help="When to train from scratch.")] = "0 2 * * 0",
    timezone: Annotated[str, Option(help="Of both schedules.")] = "UTC",
    port: Annotated[int, Option(help="For the server that is started if PREFECT_API_URL is unset. 0: any.")] = 4200,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
) -> None:
    """Refresh and retrain on cron schedules, one run at a time, until stopped."""
    from lexloom.operations.checks import check_run, lasting_address
    from lexloom.settings import check_resources, check_settings
    from lexloom.settings.given import flatten, read_values
    from lexloom.settings.sections import SET_KINDS
    from lexloom.storage.place import store_address, work_address
    from lexloom.storage.registry import Registry
    from lexloom.versions.blocking import settle_block_list
    from lexloom.versions.catalog import current_settings

    places = {"store": lasting_address(store_address(store)), "work": lasting_address(work_address(work))}
    sources = list(map(lasting_address, corpus))
    values = read_values(config, assignments or [])
    settings = check_settings(values, current_settings(Registry(store, name)))
    settings = check_run(corpus, name, store, work, settings).settings
    # Runs start in another folder, and read a file of words anew each time.
    lists = [key for key, value in flatten(settings.model_dump()) if isinstance(value, tuple)]
    values |= {key: lasting_address(v) for key in lists if isinstance(v := values.get(key), str) and Path(v).is_file()}
    sets = settings.evaluate.model_dump(mode="json", include=set(SET_KINDS))
    values |= {key: paths for key, paths in flatten({"evaluate": sets}) if key in values}
    # Prefect stores a schedule's settings, so words that are given here go to the private record once, now.
    settle_block_list(Registry(store, name), work, settings)
    values.pop("vocabulary.unblock", None)
    if not isinstance(values.get("vocabulary.block"), str):
        values.pop("vocabulary.block", None)
    parameters = {"corpus": sources, "name": name, **places, "settings": values}
    limit_threads(check_resources(values).thread_count)
    home = Path("lexloom-work" if "://" in places["work"] else places["work"], "prefect").absolute()
    api = prepare_prefect(verbose=True, lasting=(home, port))
    _check_times([refresh, retrain], timezone)
    from lexloom.flows.scheduling import serve_schedules

    print(f"Refreshing {name} at '{refresh}' and retraining at '{retrain}' ({timezone}). Ctrl-C stops it.")
    print(f"Prefect UI: {redact(os.environ.get('PREFECT_UI_URL') or api.rstrip('/').removesuffix('/api'))}", flush=True)
    serve_schedules(parameters, refresh, retrain, timezone)
