# From the repository's root: docker build --file deploy/Dockerfile --tag lexloom .
FROM python:3.13-slim

COPY . /src
RUN pip install --no-cache-dir --constraint /src/requirements.lock "/src[s3]" \
    && useradd --create-home lexloom \
    && install --directory --owner lexloom /data/store /data/work
USER lexloom
WORKDIR /home/lexloom
ENV DO_NOT_TRACK=1
CMD ["prefect", "worker", "start", "--pool", "lexloom", "--type", "process"]
