# From the repository's root: docker build -f deploy/Dockerfile -t vidence:local .
FROM python:3.11-slim
COPY . /source
RUN pip install --no-cache-dir --constraint /source/requirements.txt /source \
    && rm -r /source \
    && useradd --uid 1000 --create-home vidence \
    && install -d -o vidence /data
USER 1000
ENV VIDENCE_LIBRARY=/data/library VIDENCE_MODEL_CACHE=/data/models HF_HOME=/data/downloads
# glibc would otherwise keep a heap, at its largest size so far, for each of many threads.
ENV MALLOC_ARENA_MAX=2
# A published port does not reach the container's loopback. Off loopback, a server needs a token.
ENV VIDENCE_LISTEN=0.0.0.0:50051 VIDENCE_HTTP_LISTEN=0.0.0.0:8484
EXPOSE 50051 8484
VOLUME /data
ENTRYPOINT ["vidence"]
CMD ["serve"]
