# Two replicas over PostgreSQL, S3 and Dask. docs/cluster.md says how to start it.
name: ordinate

x-secrets:
  - &database-password ${POSTGRES_PASSWORD:?set it in .env}
  - &s3-account
    AWS_ACCESS_KEY_ID: ordinate
    AWS_SECRET_ACCESS_KEY: ${S3_SECRET_KEY:?set it in .env}

x-store-access: &store-access
  <<: *s3-account
  AWS_ENDPOINT_URL: http://s3:8333
  PGPASSWORD: *database-password

# Dask's workers must run the same release as the replicas.
x-ordinate: &ordinate
  build:
    context: .
    args:
      EXTRAS: cluster
  init: true
  restart: unless-stopped

x-replica: &replica
  <<: *ordinate
  environment:
    <<: *store-access
    ORDINATE_STORE: s3://ordinate
    ORDINATE_DATABASE_URL: postgresql://ordinate@database/ordinate
    ORDINATE_DASK_SCHEDULER: tcp://scheduler:8786
    ORDINATE_API_KEY: ${ORDINATE_API_KEY:?set it in .env}
    ORDINATE_PREDICT_KEY: ${ORDINATE_PREDICT_KEY:-}
  stop_grace_period: 40s
  depends_on:
    database:
      condition: service_healthy
    s3:
      condition: service_healthy

# Only the replicas publish a port: whoever reaches Dask can run any code on it.
services:
  replica-1:
    <<: *replica
    ports: ["127.0.0.1:8000:8000"]

  replica-2:
    <<: *replica
    ports: ["127.0.0.1:8001:8000"]

  scheduler:
    <<: *ordinate
    command: dask scheduler --no-dashboard
    healthcheck:
      disable: true

  worker:
    <<: *ordinate
    command: dask worker tcp://scheduler:8786 --nthreads 1 --memory-limit 4GiB --no-dashboard
    environment: *store-access
    healthcheck:
      disable: true
    deploy:
      replicas: 2

  database:
    image: postgres:15
    restart: unless-stopped
    environment:
      POSTGRES_USER: ordinate
      POSTGRES_PASSWORD: *database-password
    volumes: ["database:/var/lib/postgresql/data"]
    healthcheck:
      test: pg_isready --host 127.0.0.1 --username ordinate
      interval: 5s
      start_period: 60s

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    # Its other ports ask for no key, so they stay inside the container.
    command: >-
      server -dir=/data -ip=127.0.0.1 -ip.bind=127.0.0.1 -s3 -s3.ip.bind=0.0.0.0
      -s3.port.iceberg=0 -volume.max=0 -master.volumeSizeLimitMB=1000 -master.telemetry=false
    environment: *s3-account
    volumes: ["files:/data"]
    healthcheck:
      test: wget --quiet --output-document=- http://127.0.0.1:8333/healthz
      interval: 5s
      start_period: 60s

volumes:
  database:
  files:
