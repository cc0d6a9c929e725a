# From the project's root: docker build -f deploy/Dockerfile -t touchline .
FROM python:3.14-slim
RUN useradd --create-home --uid 10001 touchline && install -d -o touchline /data
COPY . /source
RUN pip install --no-cache-dir "/source[offline]"

USER 10001
WORKDIR /data
ENV NUMBA_CACHE_DIR=/home/touchline/kernels TOUCHLINE_LOG_FORMAT=json
# This compiles the kernels. On a different CPU model, a worker compiles them again at its first start.
RUN touchline warm-up
ENTRYPOINT ["touchline"]
CMD ["worker"]
