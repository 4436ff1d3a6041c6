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
  NODE_USE_ENV_PROXY: "1"

# Tunnel hosts show their own certificates, so a runner needs the usual roots as well as the CA.
x-bundle: &make-bundle
  <<: *runner
  network_mode: none
  working_dir: /var/lib/judgefetch-public
  command: [sh, -c, "cat ca.pem /etc/ssl/certs/ca-certificates.crt > new.pem && mv new.pem bundle.pem"]

services:
  proxy:
    <<: *proxy
    build: {context: .., dockerfile: container/Dockerfile}
    networks:
      inside: {ipv4_address: "${JUDGEFETCH_NET:-172.30.99}.2"}
      egress: {}
    volumes:
      # The folder, since a mounted file would not follow an editor's save.
      - ${JUDGEFETCH_POLICY:-./policy}:/etc/judgefetch:ro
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
      JUDGEFETCH_SIDECAR: &address http://${JUDGEFETCH_NET:-172.30.99}.2:8080
      HTTPS_PROXY: *address
      HTTP_PROXY: *address
      https_proxy: *address
      http_proxy: *address
    volumes:
      - ${JUDGEFETCH_POLICY:-./policy}:/etc/judgefetch:ro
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
  open-inside:
    internal: true
    ipam: {config: [subnet: "${JUDGEFETCH_NET:-172.30.99}.8/29"]}
  open-egress: {}

volumes:
  proxy-state: {}
  runner-state: {}
  public: {}
  open-proxy-state: {}
  open-runner-state: {}
  open-public: {}
