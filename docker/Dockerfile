# One image for the MLflow server, the Ray head and the Ray workers.
FROM python:3.12-slim
RUN apt-get update && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*
COPY pyproject.toml README.md LICENSE /source/
COPY src /source/src
COPY studies /source/studies
RUN pip install --no-cache-dir "/source[team]" && rm -r /source
COPY --chmod=755 docker/service /usr/local/bin/service-for-junoopt
RUN useradd --create-home junoopt && install -d -o junoopt /artifacts /workspace
USER junoopt
WORKDIR /workspace
ENTRYPOINT ["service-for-junoopt"]
