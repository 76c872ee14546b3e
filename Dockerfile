FROM python:3.11-slim-bookworm AS base

FROM base AS build
RUN pip install --no-cache-dir uv==0.13.15
ENV UV_PROJECT_ENVIRONMENT=/opt/keeneye UV_COMPILE_BYTECODE=1 UV_NO_CACHE=1 UV_PYTHON_DOWNLOADS=never
WORKDIR /source
# bedrock, vertex or both, with a space between.
ARG EXTRAS=""
# The dependencies come first, so that a change to the code keeps their layer.
COPY pyproject.toml uv.lock ./
RUN uv sync --locked --no-dev --no-install-project $(for extra in $EXTRAS; do echo "--extra=$extra"; done)
COPY . .
RUN uv sync --locked --no-dev --no-editable --inexact

FROM base
RUN apt-get update \
    && apt-get install --yes --no-install-recommends git tini \
    && rm -rf /var/lib/apt/lists/* \
    && groupadd --gid 10001 keeneye \
    && useradd --uid 10001 --gid 10001 --create-home keeneye \
    && install -d -o 10001 -g 10001 -m 700 /data
COPY --from=build /opt/keeneye /opt/keeneye
ENV PATH=/opt/keeneye/bin:$PATH KEENEYE_DATA_DIR=/data PYTHONUNBUFFERED=1
USER 10001:10001
WORKDIR /data
VOLUME /data
EXPOSE 8000
# Not /readyz: a server that waits for set-up is healthy.
HEALTHCHECK --interval=15s --timeout=5s --start-period=60s \
    CMD ["python", "-I", "-c", "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8000); c.request('GET', '/healthz'); raise SystemExit(c.getresponse().status != 200)"]
# tini passes SIGTERM on, and reaps what a killed git leaves behind.
ENTRYPOINT ["tini", "--", "keeneye"]
CMD ["serve", "--host", "0.0.0.0"]
