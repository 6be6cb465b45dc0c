# Build from the project's root: docker build --file deploy/Dockerfile .
FROM python:3.11-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/fleetlore \
    && /opt/fleetlore/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source/sdk "/source[otel]"

FROM python:3.11-slim-bookworm
RUN useradd --uid 10001 --create-home --home-dir /var/lib/fleetlore fleetlore
COPY --from=build /opt/fleetlore /opt/fleetlore
ENV PATH=/opt/fleetlore/bin:$PATH \
    PYTHONUNBUFFERED=1 \
    FLEETLORE_PRODUCTION=1 \
    FLEETLORE_DATA_DIR=/var/lib/fleetlore \
    HF_HOME=/var/lib/fleetlore/models/hub
USER 10001
WORKDIR /var/lib/fleetlore
VOLUME /var/lib/fleetlore
EXPOSE 8000
CMD ["fleetlore", "web", "--host", "0.0.0.0"]
