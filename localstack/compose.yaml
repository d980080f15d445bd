# docker compose -f localstack/compose.yaml up, then see docs/local.md.
services:
  localstack:
    # The last image that needs no auth token.
    image: localstack/localstack:4.14.0
    ports: ["127.0.0.1:4566:4566"]
    environment:
      DISABLE_EVENTS: "1"
      LAMBDA_DOCKER_NETWORK: rowkeeper
      LAMBDA_IGNORE_ARCHITECTURE: "1"
      # Otherwise an expired download link is served.
      S3_SKIP_SIGNATURE_VALIDATION: "0"
      # Otherwise each step through a queue waits up to 10 seconds.
      LAMBDA_EVENT_SOURCE_MAPPING_POLL_INTERVAL_SEC: "0.1"
      LAMBDA_EVENT_SOURCE_MAPPING_MAX_BACKOFF_ON_EMPTY_POLL_SEC: "0.5"
    volumes: ["/var/run/docker.sock:/var/run/docker.sock"]
  postgres:
    image: postgres:15
    command: -c wal_level=logical
    ports: ["127.0.0.1:54320:5432"]
    environment:
      POSTGRES_PASSWORD: rowkeeper
  mariadb:
    image: mariadb:10.11
    command: --server-id=1 --log-bin=binlog --binlog-format=ROW --binlog-row-metadata=FULL
    ports: ["127.0.0.1:33060:3306"]
    environment:
      MARIADB_ROOT_PASSWORD: rowkeeper
      MARIADB_DATABASE: rowkeeper
networks:
  default:
    name: rowkeeper
