ARG BASE=python:3.13-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install --yes --no-install-recommends git \
 && rm -rf /var/lib/apt/lists/*

COPY requirements.txt requirements-meaning.txt /src/
RUN python -m venv /opt/sturdy \
 && /opt/sturdy/bin/pip install --no-cache-dir --only-binary :all: \
      --requirement /src/requirements.txt --requirement /src/requirements-meaning.txt

COPY . /src
RUN /opt/sturdy/bin/pip install --no-cache-dir --no-deps /src \
 && ln -s /opt/sturdy/bin/sturdy /usr/local/bin/sturdy \
 && rm -rf /src

# Built in, so that a meaning check needs no network. The hub is trusted as pip's index is. A runner that builds this
# image and cannot reach the hub must still be able to run every other check. A release may not do without it.
ARG MEANING_MODEL=optional
RUN SSL_CERT_FILE=$(/opt/sturdy/bin/pip config --global get global.cert 2>/dev/null || /opt/sturdy/bin/python -m certifi) \
    HF_HOME=/tmp/hub HF_HUB_DISABLE_XET=1 \
    /opt/sturdy/bin/python -I -m sturdy_action.judges.embedding /opt/meaning-model \
 || { echo "The meaning model cannot be built in, and is $MEANING_MODEL."; [ "$MEANING_MODEL" = optional ]; } \
 && rm -rf /tmp/hub

# The second keeps a Python agent from leaving root's files in the workspace.
ENV STURDY_CONTAINER=1 PYTHONDONTWRITEBYTECODE=1 STURDY_MEANING_MODEL=/opt/meaning-model

# No shell, which would drop inputs with hyphens; and -I, so that no file in the workspace can shadow a module.
ENTRYPOINT ["/opt/sturdy/bin/python", "-I", "-m", "sturdy_action.action"]
