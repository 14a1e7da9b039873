# Any Debian-based image with Python 3.11 or later and its venv module will do.
ARG BASE_IMAGE=python:3.13-slim

FROM ${BASE_IMAGE} AS build
# Optional dependencies, such as "cluster".
ARG EXTRAS=""
COPY . /source
RUN python3 -m venv /opt/ordinate \
    && /opt/ordinate/bin/pip install --no-cache-dir --constraint /source/constraints.txt \
        "/source${EXTRAS:+[$EXTRAS]}"

FROM ${BASE_IMAGE}
RUN useradd --uid 10001 --create-home ordinate \
    && install --directory --owner ordinate --group ordinate /store
COPY --from=build /opt/ordinate /opt/ordinate
ENV PATH=/opt/ordinate/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    NUMBA_CACHE_DIR=/home/ordinate/.cache/numba \
    ORDINATE_STORE=/store
# By number, so that an orchestrator can tell that it is not root.
USER 10001
WORKDIR /home/ordinate
# Compile the solvers' loops now, or each new container's first job would wait for them.
RUN python -c "from app.engine.training import warm_up; warm_up()"

VOLUME /store
EXPOSE 8000
HEALTHCHECK --interval=15s --timeout=5s --start-period=30s \
    CMD ["python", "-c", "import httpx; httpx.get('http://127.0.0.1:8000/health', trust_env=False).raise_for_status()"]
CMD ["ordinate", "serve", "--host", "0.0.0.0"]
