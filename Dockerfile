# The server for an exported model, without torch:
#   docker build --build-arg MODEL=runs/conll-int8 --tag ner .
#   docker run --read-only --publish 127.0.0.1:8000:8000 ner
# To open it to other machines, give it a token: --env NERCRF_TOKEN --publish 8000:8000
FROM python:3.12-slim
ARG MODEL=runs/conll-int8
# The kernels are compiled for no particular CPU, so that they also load on another than the one that built them.
ENV NUMBA_CPU_NAME=generic NUMBA_CACHE_DIR=/opt/kernels HF_HUB_OFFLINE=1

COPY requirements/light.txt /opt/source/requirements/
RUN pip install --no-cache-dir --requirement /opt/source/requirements/light.txt
COPY pyproject.toml README.md LICENSE /opt/source/
COPY configs /opt/source/configs
COPY src /opt/source/src
RUN pip install --no-cache-dir --no-deps /opt/source
COPY $MODEL /opt/model
RUN nercrf predict /opt/model "Ada flew to Oslo." --candidates 0.5 --n-best 2
RUN nercrf redact /opt/model "Ada flew to Oslo." && chmod -R a+rX /opt/kernels /opt/model

USER 65534:65534
EXPOSE 8000
HEALTHCHECK --start-period=30s CMD python -c "import urllib.request; urllib.request.urlopen('http://127.0.0.1:8000/health', timeout=5)"
# numba reads a cache only where it could also write one, and /dev/shm is writable in a read-only container.
ENTRYPOINT ["sh", "-c", "cp -r /opt/kernels /dev/shm/ && NUMBA_CACHE_DIR=/dev/shm/kernels exec nercrf serve /opt/model --host 0.0.0.0 \"$@\"", "nercrf"]
