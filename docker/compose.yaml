# Three nodes for tests, with faults enabled and no logins: docker compose -f docker/compose.yaml up --wait
# Clients on the host use localhost:19092,localhost:29092,localhost:39092. Other containers use varve-1:9092 and so on.
name: varve

x-node: &node
  build:
    context: ..
    dockerfile: docker/Dockerfile
  stop_grace_period: 90s
  healthcheck:
    test: [CMD, bash, -c, ": </dev/tcp/127.0.0.1/9092"]
    interval: 2s
    retries: 30

x-settings: &settings
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@varve-1:9093,2@varve-2:9093,3@varve-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INTERNAL:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
  KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: "0"
  KAFKA_FAULTS_ENABLE: "true"

services:
  varve-1:
    <<: *node
    ports: ["127.0.0.1:19092:19092"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: "1"
      KAFKA_LISTENERS: INTERNAL://:9092,HOST://:19092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://varve-1:9092,HOST://localhost:19092
  varve-2:
    <<: *node
    ports: ["127.0.0.1:29092:29092"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: "2"
      KAFKA_LISTENERS: INTERNAL://:9092,HOST://:29092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://varve-2:9092,HOST://localhost:29092
  varve-3:
    <<: *node
    ports: ["127.0.0.1:39092:39092"]
    environment:
      <<: *settings
      KAFKA_NODE_ID: "3"
      KAFKA_LISTENERS: INTERNAL://:9092,HOST://:39092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INTERNAL://varve-3:9092,HOST://localhost:39092
