# Set TOUCHLINE_VIEW_TOKEN, TOUCHLINE_CONTROL_TOKEN and GRAFANA_PASSWORD, then:
#   docker compose -f deploy/compose.yaml up --build
# Every port is published on loopback only.
name: touchline

x-touchline: &touchline
  build: { context: .., dockerfile: deploy/Dockerfile }
  restart: unless-stopped

services:
  kafka:
    image: apache/kafka:4.4.0
    restart: unless-stopped
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:9093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,OUTSIDE://:9092,CONTROLLER://:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,OUTSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0

  worker:
    <<: *touchline
    command: [worker, --kafka, "kafka:19092", --metrics-host, 0.0.0.0, --metrics-port, "9464"]
    deploy: { replicas: 2 }
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:9464/health')"]

  gateway:
    <<: *touchline
    command: [serve, --kafka, "kafka:19092", --host, 0.0.0.0, --state, /data/desk.json]
    ports: ["127.0.0.1:8765:8765"]
    volumes: ["desk:/data"]
    secrets: [view_token, control_token]
    environment:
      TOUCHLINE_VIEW_TOKEN_FILE: /run/secrets/view_token
      TOUCHLINE_CONTROL_TOKEN_FILE: /run/secrets/control_token

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./monitoring/prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ./monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro
    secrets: [view_token]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./monitoring/datasource.yaml:/etc/grafana/provisioning/datasources/touchline.yaml:ro
      - ./monitoring/dashboards.yaml:/etc/grafana/provisioning/dashboards/touchline.yaml:ro
      - ./monitoring/dashboard.json:/dashboards/touchline.json:ro
    secrets: [grafana_password]
    environment:
      GF_SECURITY_ADMIN_PASSWORD__FILE: /run/secrets/grafana_password

secrets:
  view_token: { environment: TOUCHLINE_VIEW_TOKEN }
  control_token: { environment: TOUCHLINE_CONTROL_TOKEN }
  grafana_password: { environment: GRAFANA_PASSWORD }

volumes:
  kafka:
  desk:
