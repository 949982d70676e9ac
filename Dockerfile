FROM python:3.11-slim AS build
WORKDIR /source
COPY pyproject.toml constraints.txt README.md ./
COPY segmentd segmentd
# Build with --build-arg EXTRAS='[heic]' to read HEIC.
ARG EXTRAS=""
RUN python -m venv /opt/segmentd \
    && /opt/segmentd/bin/pip install --no-cache-dir --constraint constraints.txt ".${EXTRAS}"

FROM python:3.11-slim
# libgomp is the thread pool of the kernels. A new named volume takes its owner from these folders.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --no-create-home segmentd \
    && install -d -o segmentd /var/lib/segmentd /var/cache/segmentd
COPY --from=build /opt/segmentd /opt/segmentd
ENV PATH=/opt/segmentd/bin:$PATH \
    SEGMENTD_DATA_DIR=/var/lib/segmentd \
    SEGMENTD_CACHE_DIR=/var/cache/segmentd
USER 10001
EXPOSE 8000
# Alone, the image is a whole server, and asks for SEGMENTD_API_KEYS.
CMD ["segmentd", "serve", "--host", "0.0.0.0"]
