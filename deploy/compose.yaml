# A Prefect server with PostgreSQL, and a worker that keeps one model fresh.
#   POSTGRES_PASSWORD=… LEXLOOM_NAME=reviews CORPUS_FOLDER=/srv/text docker compose up
# For a database, give its URL with no password as LEXLOOM_CORPUS, and set PGPASSWORD. Its query goes in lexloom.toml.
name: lexloom

x-image: &image
  build:
    context: ..
    dockerfile: deploy/Dockerfile
  restart: unless-stopped

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password of letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: ["CMD", "pg_isready", "--username", "prefect", "--host", "127.0.0.1"]
      interval: 5s
      retries: 12

  server:
    <<: *image
    command: ["prefect", "server", "start", "--host", "0.0.0.0"]
    environment:
      PREFECT_API_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_ANALYTICS_ENABLED: "false"
      PREFECT_UI_API_URL: http://127.0.0.1:4200/api
      PREFECT_UI_STATIC_DIRECTORY: /home/lexloom/ui
    ports:
      - 127.0.0.1:4200:4200  # it has no login, so it is not offered to the network
    healthcheck:
      test: ["CMD", "python", "-c", "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]
      interval: 5s
      retries: 24
    depends_on:
      postgres:
        condition: service_healthy

  worker:
    <<: *image
    command:
      - sh
      - -c
      - >-
        prefect work-pool create lexloom --type process --overwrite &&
        prefect --no-prompt deploy --all --prefect-file /data/prefect.yaml &&
        exec prefect worker start --pool lexloom
    environment:
      PREFECT_API_URL: http://server:4200/api
      LEXLOOM_NAME: ${LEXLOOM_NAME:?name the model}
      LEXLOOM_CORPUS: ${LEXLOOM_CORPUS:-/data/corpus}
      LEXLOOM_CONFIG: /data/lexloom.toml
      LEXLOOM_STORE: /data/store
      LEXLOOM_WORK: /data/work
      LEXLOOM_ALERT_URL: ${LEXLOOM_ALERT_URL:-}
      PGPASSWORD: ${PGPASSWORD:-}  # that of the corpus's database, not of Prefect's
    volumes:
      - ${CORPUS_FOLDER:-corpus}:/data/corpus:ro  # an absolute path, or else an empty volume
      - ./lexloom.toml:/data/lexloom.toml:ro
      - ./prefect.yaml:/data/prefect.yaml:ro
      - store:/data/store
      - work:/data/work
    depends_on:
      server:
        condition: service_healthy

volumes:
  corpus:
  postgres:
  store:
  work:
