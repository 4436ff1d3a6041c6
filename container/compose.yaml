# docker compose build && docker compose run --rm runner judgefetch fetch https://example.org/
# See docs/deploy.md.
name: judgefetch

x-locked: &locked
  image: localhost/judgefetch
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  pids_limit: 512

x-fence: &fence
  <<: *locked
  image: localhost/judgefetch-fence
  cap_add: [NET_ADMIN]

x-proxy: &proxy
  <<: *locked
  restart: unless-stopped
  stop_grace_period: 30s
  # Threads count too. Each of proxy.max_connections (1,024) may take two, and parsers a few more.
  pids_limit: 2560

x-runner: &runner
  <<: *locked
  command: [judgefetch, --help]
  healthcheck: {disable: true}

x-trust: &trust
  JUDGEFETCH_CA_FILE: &bundle /var/lib/judgefetch-public/bundle.pem
  SSL_CERT_FILE: *bundle
  REQUESTS_CA_BUNDLE: *bundle
  CURL_CA_BUNDLE: *bundle
  NODE_EXTRA_CA_CERTS: *bundle
  GIT_SSL_CAINFO: *bundle
  AWS_CA_BUNDLE: *bundle
  NODE_USE_ENV_PROXY: "1"

# Each service that uses the ledger mounts one role's password here. No runner does.
x-ledger: &ledger
  JUDGEFETCH_LEDGER: postgresql://ledger/ledger?sslmode=verify-full
  PGHOSTADDR: ${JUDGEFETCH_NET:-172.30.99}.26
  PGSSLROOTCERT: /var/lib/ledger-role/ca.pem
  PGPASSFILE: /var/lib/ledger-role/pgpass

# The folder, since a mounted file would not follow an editor's save.
x-policy: &policy ${JUDGEFETCH_POLICY:-./policy}:/etc/judgefetch:ro

x-ledger-job: &ledger-job
  <<: *runner
  networks: [records]
  depends_on:
    ledger-init: {condition: service_completed_successfully}

# Tunnel hosts show their own certificates, so a runner needs the usual roots as well as the CA.
x-bundle: &make-bundle
  <<: *runner
  network_mode: none
  working_dir: /var/lib/judgefetch-public
  command: [sh, -c, "cat ca.pem /etc/ssl/certs/ca-certificates.crt > new.pem && mv new.pem bundle.pem"]

services:
  ledger:
    <<: *locked
    image: localhost/judgefetch-ledger
    build: {context: .., dockerfile: container/Dockerfile, target: ledger}
    restart: unless-stopped
    shm_size: 256m
    networks:
      records: {ipv4_address: "${JUDGEFETCH_NET:-172.30.99}.26"}
    volumes:
      - ledger-data:/var/lib/judgefetch
      - ledger-owner:/var/lib/ledger-role/owner
      - ledger-writer:/var/lib/ledger-role/writer
      - ledger-reader:/var/lib/ledger-role/reader

  ledger-init:
    <<: *ledger-job
    command: [judgefetch, ledger, init]
    environment: {<<: *ledger, PGUSER: judgefetch_owner}
    volumes: [*policy, "ledger-owner:/var/lib/ledger-role:ro"]
    depends_on:
      ledger: {condition: service_healthy}

  alerts:
    <<: *ledger-job
    restart: unless-stopped
    command: >-
      sh /opt/judgefetch/every.sh 900
      judgefetch alerts --window 20min ${ALERTS_WEBHOOK:+--webhook-env ALERTS_WEBHOOK}
    environment:
      <<: *ledger
      PGUSER: judgefetch_reader
      ALERTS_WEBHOOK: ${ALERTS_WEBHOOK:-}
    networks: [records, egress]
    volumes: [*policy, "ledger-reader:/var/lib/ledger-role:ro"]

  retention:
    <<: *ledger-job
    restart: unless-stopped
    command: >-
      sh /opt/judgefetch/every.sh 86400
      judgefetch ledger erase --older-than ${JUDGEFETCH_RETENTION:-30d}
    environment: {<<: *ledger, PGUSER: judgefetch_owner}
    volumes: [*policy, "ledger-owner:/var/lib/ledger-role:ro"]

  # As the writer, so that nothing in the runner's file can erase what the proxy recorded.
  collect:
    <<: *ledger-job
    profiles: [collect]
    command: [judgefetch, ledger, merge, /runner/judgefetch.db]
    environment: {<<: *ledger, PGUSER: judgefetch_writer}
    volumes: [*policy, "ledger-writer:/var/lib/ledger-role:ro", "runner-state:/runner:ro"]

  # Opens and ends grading calls. It can write to the ledger, so never run a judge in it.
  harness:
    <<: *ledger-job
    profiles: [harness]
    environment: {<<: *ledger, PGUSER: judgefetch_writer}
    volumes: [*policy, "ledger-writer:/var/lib/ledger-role:ro"]

  proxy:
    <<: *proxy
    build: {context: .., dockerfile: container/Dockerfile}
    networks:
      inside: {ipv4_address: "${JUDGEFETCH_NET:-172.30.99}.2"}
      egress: {}
      records: {}
    environment:
      <<: *ledger
      PGUSER: judgefetch_writer
      # No other service gets the key. The placeholder lets the proxy start and serve pages.
      ANTHROPIC_API_KEY: ${ANTHROPIC_API_KEY:-unset}
    depends_on:
      ledger-init: {condition: service_completed_successfully}
    volumes:
      - ledger-writer:/var/lib/ledger-role:ro
      - *policy
      - proxy-state:/var/lib/judgefetch
      - public:/var/lib/judgefetch-public

  bundle:
    <<: *make-bundle
    volumes: ["public:/var/lib/judgefetch-public"]
    depends_on:
      proxy: {condition: service_healthy}

  runner-fence:
    <<: *fence
    build: {context: .., dockerfile: container/Dockerfile, target: fence}
    command: [--define, "proxy=${JUDGEFETCH_NET:-172.30.99}.2", --file, /etc/fence/runner.nft]
    networks:
      inside: {ipv4_address: "${JUDGEFETCH_NET:-172.30.99}.3"}

  runner:
    <<: *runner
    network_mode: service:runner-fence
    environment:
      <<: *trust
      ANTHROPIC_API_KEY: held-by-the-judgefetch-proxy  # An SDK does not start without one.
      # These two come from the caller, who has them from `judgefetch call open`.
      JUDGEFETCH_CALL_TOKEN:
      JUDGEFETCH_INSTRUCTIONS:
      JUDGEFETCH_SIDECAR: &address
        http://${JUDGEFETCH_CALL_TOKEN:+call:${JUDGEFETCH_CALL_TOKEN}@}${JUDGEFETCH_NET:-172.30.99}.2:8080
      HTTPS_PROXY: *address
      HTTP_PROXY: *address
      https_proxy: *address
      http_proxy: *address
    volumes:
      - *policy
      - runner-state:/var/lib/judgefetch
      - public:/var/lib/judgefetch-public:ro
    depends_on:
      bundle: {condition: service_completed_successfully}
      runner-fence: {condition: service_healthy}

  # The open web: a second proxy and runner, which share no network, volume or CA with the first.
  open-proxy-fence:
    <<: *fence
    profiles: [open-web]
    command: [--file, /etc/fence/open-web.nft]
    networks:
      open-inside: {ipv4_address: "${JUDGEFETCH_NET:-172.30.99}.10"}
      open-egress: {}

  open-proxy:
    <<: *proxy
    profiles: [open-web]
    # After a reboot the engine would ignore depends_on, and could start it before its firewall.
    restart: "no"
    network_mode: service:open-proxy-fence
    volumes:
      - ${JUDGEFETCH_POLICY:-./policy}/open-web.toml:/etc/judgefetch/judgefetch.toml:ro
      - open-proxy-state:/var/lib/judgefetch
      - open-public:/var/lib/judgefetch-public
    depends_on:
      open-proxy-fence: {condition: service_healthy}

  open-bundle:
    <<: *make-bundle
    profiles: [open-web]
    volumes: ["open-public:/var/lib/judgefetch-public"]
    depends_on:
      open-proxy: {condition: service_healthy}

  open-runner-fence:
    <<: *fence
    profiles: [open-web]
    command: [--define, "proxy=${JUDGEFETCH_NET:-172.30.99}.10", --file, /etc/fence/runner.nft]
    networks:
      open-inside: {ipv4_address: "${JUDGEFETCH_NET:-172.30.99}.11"}

  # It can send a path to any site, so give it no credentials and no private data.
  open-runner:
    <<: *runner
    profiles: [open-web]
    network_mode: service:open-runner-fence
    environment:
      <<: *trust
      JUDGEFETCH_SIDECAR: &open-address http://${JUDGEFETCH_NET:-172.30.99}.10:8080
      HTTPS_PROXY: *open-address
      HTTP_PROXY: *open-address
      https_proxy: *open-address
      http_proxy: *open-address
    volumes:
      - ${JUDGEFETCH_POLICY:-./policy}/open-web.toml:/etc/judgefetch/judgefetch.toml:ro
      - open-runner-state:/var/lib/judgefetch
      - open-public:/var/lib/judgefetch-public:ro
    depends_on:
      open-bundle: {condition: service_completed_successfully}
      open-runner-fence: {condition: service_healthy}

networks:
  inside:
    internal: true
    ipam: {config: [subnet: "${JUDGEFETCH_NET:-172.30.99}.0/29"]}
  egress: {}
  records:
    internal: true
    ipam:
      config:
        - subnet: ${JUDGEFETCH_NET:-172.30.99}.16/28
          # This leaves out the ledger's address, and the broadcast one, which podman would hand out.
          ip_range: ${JUDGEFETCH_NET:-172.30.99}.16/29
  open-inside:
    internal: true
    ipam: {config: [subnet: "${JUDGEFETCH_NET:-172.30.99}.8/29"]}
  open-egress: {}

volumes:
  ledger-data: {}
  ledger-owner: {}
  ledger-writer: {}
  ledger-reader: {}
  proxy-state: {}
  runner-state: {}
  public: {}
  open-proxy-state: {}
  open-runner-state: {}
  open-public: {}
