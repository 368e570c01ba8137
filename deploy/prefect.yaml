# Two deployments of one model, for a process work pool named lexloom.
#   prefect work-pool create lexloom --type process
#   prefect deploy --all --prefect-file prefect.yaml
#   prefect worker start --pool lexloom
# The variables are read once, by `prefect deploy`. Paths must be absolute, as the worker sees them.
# Prefect stores these parameters, so give no password here. Set PGPASSWORD and LEXLOOM_ALERT_URL for the worker.
# If the config file's `sources` are the whole corpus, write `corpus: []`.
name: lexloom
pull: []  # lexloom is installed on the worker

definitions:
  parameters: &parameters
    corpus: "{{ $LEXLOOM_CORPUS }}"
    name: "{{ $LEXLOOM_NAME }}"
    store: "{{ $LEXLOOM_STORE }}"
    work: "{{ $LEXLOOM_WORK }}"
    settings: "{{ $LEXLOOM_CONFIG }}"
  deployment: &deployment
    entrypoint: lexloom.flows.training.refresh
    work_pool:
      name: lexloom
    concurrency_limit: 1

deployments:
  - <<: *deployment
    name: "{{ $LEXLOOM_NAME }}-refresh"
    parameters: *parameters
    schedules:
      - cron: "0 2 * * 1-6"
  - <<: *deployment
    name: "{{ $LEXLOOM_NAME }}-retrain"
    parameters:
      <<: *parameters
      from_scratch: true
    schedules:
      - cron: "0 2 * * 0"
