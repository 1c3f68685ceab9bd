ARG BASE=python:3.13-slim
FROM ${BASE}

RUN apt-get update \
 && apt-get install --yes --no-install-recommends git \
 && rm -rf /var/lib/apt/lists/*

COPY requirements.txt /src/
RUN python -m venv /opt/sturdy \
 && /opt/sturdy/bin/pip install --no-cache-dir --only-binary :all: --requirement /src/requirements.txt

COPY . /src
RUN /opt/sturdy/bin/pip install --no-cache-dir --no-deps /src \
 && ln -s /opt/sturdy/bin/sturdy /usr/local/bin/sturdy \
 && rm -rf /src

# The second keeps a Python agent from leaving root's files in the workspace.
ENV STURDY_CONTAINER=1 PYTHONDONTWRITEBYTECODE=1

# No shell, which would drop inputs with hyphens; and -I, so that no file in the workspace can shadow a module.
ENTRYPOINT ["/opt/sturdy/bin/python", "-I", "-m", "sturdy_action.action"]
