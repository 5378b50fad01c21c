# The demo in containers:
#   MODEL=payments docker compose --file deploy/compose.yaml up --build
# Then open http://127.0.0.1:8321 and sign in as "demo" with the password "waltide-demo".
# Only the dashboard is published, and only on this machine's loopback address.
name: waltide-demo

services:
  postgres:
    image: postgres:18
    command: [postgres, -c, wal_level=logical]
    environment:
      POSTGRES_PASSWORD: waltide-demo
    healthcheck:
      # Over TCP, since the image's first-run server listens on its socket alone.
      test: [CMD, pg_isready, --host=127.0.0.1]
      interval: 1s
      retries: 60

  clickhouse:
    image: clickhouse/clickhouse-server:26.7
    environment:
      CLICKHOUSE_PASSWORD: waltide-demo
    healthcheck:
      # By its own name, since the image's first-run server listens on loopback alone.
      test: [CMD, clickhouse-client, --host=clickhouse, --password=waltide-demo, --query=SELECT 1]
      interval: 1s
      retries: 60

  waltide:
    build: ..
    command: [demo, "--model=${MODEL:-payments}", "--listen=0.0.0.0:8321"]
    environment:
      WALTIDE_SOURCE: postgres://postgres:waltide-demo@postgres:5432/postgres
      WALTIDE_CLICKHOUSE: clickhouse://default:waltide-demo@clickhouse:9000/waltide
      WALTIDE_DEMO_PASSWORD: waltide-demo
    ports:
      - 127.0.0.1:8321:8321
    read_only: true
    depends_on:
      postgres: {condition: service_healthy}
      clickhouse: {condition: service_healthy}
