# Keeneye on PostgreSQL and Redis, with any number of workers. See docs/install.md.
name: keeneye

x-keeneye: &keeneye
  build:
    context: .
    args:
      EXTRAS: ${EXTRAS:-}
  env_file: .env # every other setting
  environment:
    KEENEYE_DATABASE_URL: postgresql://keeneye@postgres/keeneye
    # Apart from the address, where some characters would need escaping.
    PGPASSWORD: &password ${POSTGRES_PASSWORD:?put one in .env, such as from openssl rand -hex 24}
    KEENEYE_REDIS_URL: redis://redis:6379
  volumes:
    - data:/data # shared, so the workers see what set-up stores
  networks: [default, storage]
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s # more than KEENEYE_SHUTDOWN_SECONDS
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  server:
    <<: *keeneye
    command: [serve, --host, 0.0.0.0, --no-worker]
    ports:
      - ${LISTEN:-127.0.0.1:8000}:8000

  worker:
    <<: *keeneye
    command: [worker]
    healthcheck:
      disable: true # the image's check asks a port, and a worker has none
    deploy:
      replicas: ${WORKERS:-2}

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: keeneye
      POSTGRES_PASSWORD: *password
    volumes:
      - postgres:/var/lib/postgresql/data
    networks: [storage]
    healthcheck:
      # Over TCP, since the first start briefly answers on its socket alone.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, keeneye]
      interval: 5s
      start_period: 60s
    restart: unless-stopped

  redis:
    image: redis:7
    command: [redis-server, --save, ""] # it holds nothing that the database does not
    networks: [storage]
    healthcheck:
      test: [CMD, redis-cli, ping]
      interval: 5s
    restart: unless-stopped

networks:
  storage:
    internal: true

volumes:
  data:
  postgres:
