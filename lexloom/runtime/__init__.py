"""How a stage runs: its cache, Prefect and its private server, Dask, threads and memory."""
