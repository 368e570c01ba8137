"""`lexloom index`, `search` and `serve`"""

import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from lexloom.cli.configuring import apply_settings, given_settings
from lexloom.cli.options import AsJson, Assignments, Config, Corpus, Encoder, Model, Store, Work, print_json
from lexloom.errors import InputError


def index(
    model: Encoder,
    corpus: Corpus,
    output: Annotated[
        str, Option("--output", "-o", metavar="DIR", help="Write to this new folder, or replace this index.")
    ],
    exact: Annotated[
        bool | None,
        Option(
            "--exact/--approximate",
            help="Choose exact or approximate vector search. [default: exact up to 50,000 passages]",
        ),
    ] = None,
    store: Store = None,
    work: Work = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """Build a search index of a corpus."""
    apply_settings(given := given_settings(config, assignments))
    if ignored := [key for key in given_settings(None, assignments) if not key.startswith(("corpus.", "threads"))]:
        raise InputError(f"{ignored[0]} has no effect on an index. Only threads and the settings under corpus do.")
    signal.signal(signal.SIGTERM, signal.getsignal(signal.SIGINT))  # so that the draft, with its text, is removed
    from lexloom.cli.display import progress_bar
    from lexloom.search.building import build_index
    from lexloom.tasks.corpus_summary import file_lines

    with progress_bar("index"):
        about = build_index(model, corpus, output, store, given, exact, work).about
    if as_json:
        keys = (
            "model",
            "version",
            "space",
            "passages",
            "exact",
            "columns",
            "bad_records",
            "skipped_records",
            "skipped_files",
            "ignored_files",
        )
        return print_json({"path": output} | {key: about[key] for key in keys})
    kind = "exact" if about["exact"] else "approximate"
    print(f"Indexed {about['passages']:,} passages with {about['model']}, for {kind} search, in {output}")
    if about["bad_records"]:
        print(f"  skipped  {about['bad_records']:,} bad records")
    for reason, count in about["skipped_records"].items():
        print(f"  skipped  {reason.replace('_', ' ')} {count:,}")
    for line in file_lines(about["columns"], about["skipped_files"], about["ignored_files"]):
        print(line)
    return None


def search(
    folder: Annotated[Path, Argument(metavar="DIR")],
    query: Annotated[str, Argument(metavar="QUERY")],
    k: Annotated[int, Option("-k", "--k", min=1, help="How many passages to list.")] = 10,
    method: Annotated[
        Literal["hybrid", "reranked", "vectors", "keywords"], Option(help="How to rank the passages.")
    ] = "hybrid",
    timeout: Annotated[
        float, Option(min=0, help="Wait this many seconds for the encoder, then search by keywords.")
    ] = 5,
    store: Store = None,
    as_json: AsJson = False,
) -> None:
    """Find the passages of an index that best match a query."""
    from dataclasses import asdict

    from lexloom._utils.tables import aligned
    from lexloom.search.index import Index

    answer = Index(folder, store).search(query, k, method, timeout)
    if as_json:
        return print_json(asdict(answer))
    if answer.fallback:
        print(f"By keywords, because {answer.fallback.rstrip('.')}.")
    rows = [[f"{hit.score:.3f}", hit.id, hit.text] for hit in answer.results]
    print(*aligned(rows) if rows else ["No passage matches."], sep="\n")
    return None


def serve(
    model: Model,
    index: Annotated[Path | None, Option(metavar="DIR", help="Also serve searches of this index.")] = None,
    host: Annotated[
        str, Option(help="The address to listen on. Any but loopback needs a token in LEXLOOM_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="The port to listen on. 0 takes any free one.")] = 8000,
    max_batch: Annotated[int, Option(min=1, help="Answer up to this many requests in one batch.")] = 256,
    max_pending: Annotated[int, Option(min=1, help="Answer 503 once this many requests are in progress.")] = 256,
    store: Store = None,
) -> None:
    """Serve embeddings, neighbours and search over HTTP.

    The server switches to a new version when the model's alias moves.
    """
    import logging
    import socket

    import uvicorn

    from lexloom.server.app import create_app
    from lexloom.server.following import Loaded
    from lexloom.server.guards import is_loopback

    if not (token := os.environ.get("LEXLOOM_TOKEN", "").strip()) and not is_loopback(host):
        raise InputError(f"Others could reach {host!r}. Set LEXLOOM_TOKEN to a secret that clients must send.")
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger("lexloom.serve").setLevel(logging.INFO)
    is_v6 = ":" in host
    # As TCP by name, or asyncio would leave Nagle's delay on.
    with socket.socket(socket.AF_INET6 if is_v6 else socket.AF_INET, proto=socket.IPPROTO_TCP) as listener:
        listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        try:
            listener.bind((host, port))
        except OSError as error:
            raise InputError(
                f"Cannot listen on {host}, port {port}: {error.strerror}. Give another --port or --host."
            ) from None
        loaded = Loaded(model, store, index)
        listener.listen()
        address = f"http://{f'[{host}]' if is_v6 else host}:{listener.getsockname()[1]}"
        print(f"Serving {loaded.model.label} at {address}. Ctrl-C stops it.", file=sys.stderr, flush=True)
        app = create_app(loaded, token or None, max_batch, max_pending)
        with loaded.following(), suppress(KeyboardInterrupt):
            uvicorn.Server(uvicorn.Config(app, log_level="warning", timeout_keep_alive=75)).run([listener])
