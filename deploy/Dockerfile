# From the repository's root: docker build --file deploy/Dockerfile --tag lexloom .
FROM python:3.13-slim

# Add delta for Delta tables, and transformer for a sentence-transformers base.
ARG EXTRAS=s3,postgres
COPY . /src
# The context holds either lexloom's wheel or its source.
RUN pip install --no-cache-dir --constraint /src/requirements.lock "$(ls /src/*.whl 2>/dev/null || echo /src)[${EXTRAS}]" \
    && useradd --create-home lexloom \
    && install --directory --owner lexloom /data/store /data/work
USER lexloom
WORKDIR /home/lexloom
ENV DO_NOT_TRACK=1
CMD ["prefect", "worker", "start", "--pool", "lexloom", "--type", "process"]
