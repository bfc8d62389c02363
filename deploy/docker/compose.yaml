# export POSTGRES_PASSWORD=...
# docker compose run --rm reckon init
# docker compose run --rm reckon reviewer add NAME
# docker compose up -d
name: reckon

services:
  reckon:
    build:
      context: ../..
      dockerfile: deploy/docker/Dockerfile
    environment:
      RECKON_LEDGER: postgres://reckon@ledger/reckon
      PGPASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    ports:
      - 127.0.0.1:8650:8650
    volumes:
      - workspace:/workspace
      - ${RECKON_INBOX:-./inbox}:/workspace/inbox:ro
    depends_on:
      ledger:
        condition: service_healthy
    restart: unless-stopped
    stop_grace_period: 45s

  ledger:
    image: postgres:17
    environment:
      POSTGRES_USER: reckon
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD}
    volumes:
      - ledger:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, -U, reckon]
      interval: 5s
    restart: unless-stopped

volumes:
  workspace:
  ledger:
