# A team's servers on one machine. docs/clusters.md says how to make the four secrets.
name: junoopt

# It has no `image`: services that build under one tag at once can collide.
x-image: &image
  build: {context: .., dockerfile: docker/Dockerfile}
  init: true
  restart: unless-stopped
  networks: [inside]

x-database: &database postgresql+psycopg2://junoopt:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres:5432

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    networks: [inside]
    environment:
      POSTGRES_USER: junoopt
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set it in docker/.env}
    volumes:
      - database:/var/lib/postgresql/data
      - ./databases.sql:/docker-entrypoint-initdb.d/databases.sql:ro
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, junoopt]
      interval: 2s
      retries: 30

  mlflow:
    <<: *image
    command: [mlflow, --host, 0.0.0.0, --port, "5000", --workers, "2"]
    networks: [inside, published]
    ports: ["127.0.0.1:5000:5000"]
    environment:
      DATABASE_SERVER: *database
      ARTIFACTS: /artifacts
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_PASSWORD:?set it in docker/.env}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_SECRET_KEY:?set it in docker/.env}
    volumes: ["artifacts:/artifacts"]
    depends_on:
      postgres: {condition: service_healthy}

  # Studies are started here, so it alone has the logins. It runs no trials.
  ray-head:
    <<: *image
    command: [ray-head, --port, "6379", --num-cpus, "0"]
    shm_size: 8g
    environment:
      RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in docker/.env}
      JUNOOPT_STORAGE: postgresql+psycopg2://junoopt:${POSTGRES_PASSWORD:?set it in docker/.env}@postgres:5432/optuna
      MLFLOW_TRACKING_URI: http://mlflow:5000
      MLFLOW_TRACKING_USERNAME: admin
      MLFLOW_TRACKING_PASSWORD: ${MLFLOW_PASSWORD:?set it in docker/.env}
    volumes:
      - workspace:/workspace
      - ${STUDIES:-../studies}:/studies:ro
    depends_on: [mlflow]

  ray-worker:
    <<: *image
    command: [ray-worker, --address, "ray-head:6379", --num-cpus, "${WORKER_CORES:-2}"]
    shm_size: 8g
    deploy: {replicas: "${WORKERS:-2}"}
    environment:
      RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?set it in docker/.env}
    volumes:
      - ${STUDIES:-../studies}:/studies:ro
    depends_on: [ray-head]

networks:
  # `ray start` posts a usage report whatever its settings, so Ray gets no route out.
  inside: {internal: true}
  published: {}

volumes:
  database:
  artifacts:
  workspace:
