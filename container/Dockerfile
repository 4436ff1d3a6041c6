# From the repository's root: docker build -f container/Dockerfile -t localhost/judgefetch .
# BASE is any Debian image with Python 3.12 or later and its venv module.
ARG BASE=python:3.13-slim

# Holds a network namespace and its firewall, so that no other container needs a capability.
FROM ${BASE} AS fence
RUN command -v nft || { apt-get update && apt-get install -y --no-install-recommends nftables \
    && rm -rf /var/lib/apt/lists/*; }
COPY container/fence /etc/fence
HEALTHCHECK --interval=2s CMD ["nft", "list", "table", "inet", "fence"]
ENTRYPOINT ["sh", "/etc/fence/hold.sh"]

# The database of the Compose file.
FROM ${BASE} AS ledger
RUN [ -d /usr/lib/postgresql ] || { apt-get update \
    && apt-get install -y --no-install-recommends postgresql && rm -rf /var/lib/apt/lists/*; }
RUN useradd --uid 10001 --no-create-home --home-dir /tmp judgefetch \
    && install -d -o 10001 -g 10001 /var/lib/judgefetch \
        /var/lib/ledger-role/owner /var/lib/ledger-role/writer /var/lib/ledger-role/reader
COPY container/postgres /etc/ledger
USER 10001:10001
STOPSIGNAL SIGINT
HEALTHCHECK --interval=2s --start-period=60s CMD ["pg_isready", "--host", "127.0.0.1"]
CMD ["sh", "/etc/ledger/start.sh"]

FROM ${BASE} AS build
# For a build with no network, from a folder of wheels.
ARG PIP_NO_INDEX=0
ARG PIP_FIND_LINKS
COPY . /source
RUN python3 -m venv /opt/judgefetch \
    && /opt/judgefetch/bin/pip install --no-cache-dir --constraint /source/requirements-dev.txt \
        '/source[proxy,postgres]'

FROM ${BASE}
COPY --from=build /opt/judgefetch /opt/judgefetch
COPY container/postgres/every.sh /opt/judgefetch/every.sh
# A new volume takes its owner from the folder that it is mounted on.
RUN useradd --uid 10001 --no-create-home --home-dir /tmp judgefetch \
    && install -d -o 10001 -g 10001 /var/lib/judgefetch /var/lib/judgefetch-public /var/lib/ledger-role
ENV PATH=/opt/judgefetch/bin:/usr/local/bin:/usr/bin:/bin \
    JUDGEFETCH_CONFIG=/etc/judgefetch/judgefetch.toml \
    JUDGEFETCH_LEDGER=/var/lib/judgefetch/judgefetch.db
USER 10001:10001
WORKDIR /var/lib/judgefetch
EXPOSE 8080
HEALTHCHECK --interval=5s --start-period=30s CMD ["python", "-I", "-c", \
    "import http.client as h; c = h.HTTPConnection('127.0.0.1', 8080, 3); c.request('GET', '/healthz'); exit(c.getresponse().status != 200)"]
CMD ["judgefetch", "proxy", "--listen", "0.0.0.0:8080", \
    "--ca-dir", ".judgefetch-ca", "--ca-out", "/var/lib/judgefetch-public/ca.pem"]
