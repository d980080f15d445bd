# docker compose -f localstack/compose.yaml up, then see docs/localstack.md.
services:
  localstack:
    # The last image that needs no auth token.
    image: localstack/localstack:4.14.0
    ports: ["127.0.0.1:4566:4566"]
    environment:
      DISABLE_EVENTS: "1"
      LAMBDA_DOCKER_NETWORK: rowkeeper
      LAMBDA_IGNORE_ARCHITECTURE: "1"
    volumes: ["/var/run/docker.sock:/var/run/docker.sock"]
  postgres:
    image: postgres:15
    ports: ["127.0.0.1:54320:5432"]
    environment:
      POSTGRES_PASSWORD: rowkeeper
networks:
  default:
    name: rowkeeper
