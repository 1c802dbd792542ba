# POSTGRES_PASSWORD=... MILLRACE_API_KEY=... docker compose up --build
# The password goes into a URL, so keep it to letters and digits.
name: millrace

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?choose a password}
    volumes:
      - data:/var/lib/postgresql/data
      - ./setup.sql:/docker-entrypoint-initdb.d/setup.sql:ro
    healthcheck:
      # Over TCP, which opens only when setup.sql has run.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=postgres]
      interval: 2s
      retries: 30
    restart: unless-stopped

  millrace:
    build:
      context: ../..
      dockerfile: examples/deploy/Dockerfile
    image: millrace:0.1.0
    deploy:
      replicas: 3
    environment:
      DATABASE_URL: postgres://postgres:${POSTGRES_PASSWORD}@postgres/postgres
      MILLRACE_API_KEY: ${MILLRACE_API_KEY:?choose an admin key}
    volumes:
      - ./millrace.toml:/etc/millrace/millrace.toml:ro
      # On disk, since large results spill here.
      - /tmp
    ports:
      - 127.0.0.1:8090-8092:8090
    read_only: true
    cap_drop: [ALL]
    security_opt: [no-new-privileges:true]
    stop_grace_period: 30s
    restart: unless-stopped
    depends_on:
      postgres:
        condition: service_healthy

volumes:
  data:
