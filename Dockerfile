FROM python:3.15-slim-trixie AS base
# PDFs embed the server's fonts, which must cover Greek, Hebrew, other scripts and 𝔓.
# The Graphviz in pygraphviz's wheel links to GLib and X11, even without a screen.
RUN apt-get update \
    && apt-get install -y --no-install-recommends fontconfig fonts-noto-core \
        libglib2.0-0t64 libx11-6 libxext6 libxrender1 \
    && rm -rf /var/lib/apt/lists/*

FROM base AS build
COPY . /source
RUN python3 -m venv /opt/stemmarium \
    && /opt/stemmarium/bin/pip install --no-cache-dir --constraint /source/requirements.lock /source

FROM base
COPY --from=build /opt/stemmarium /opt/stemmarium
RUN useradd --create-home --uid 10001 stemmarium \
    && install -d -m 700 -o stemmarium /data
ENV PATH=/opt/stemmarium/bin:$PATH STEMMARIUM_DATA_DIR=/data NUMBA_CACHE_DIR=/data/kernels
USER 10001
WORKDIR /data
EXPOSE 8000
CMD ["stemmarium", "serve", "--listen", "0.0.0.0"]
