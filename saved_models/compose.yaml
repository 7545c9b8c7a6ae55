# In this directory: docker compose up --build. The page is then at http://localhost:8080.
name: fnf
services:
  model:
    # The image's init process forwards SIGTERM, so `init: true` is not needed.
    build: .
    # The official image is for x86 only.
    platform: linux/amd64
    restart: unless-stopped
    # Mounted, so that a new version or an edited policy takes effect with no rebuild.
    volumes:
      - ./fnf:/models/fnf:ro
      - .:/config:ro
    # gRPC and REST, with no password and no limit on a request's size: for this machine only.
    ports:
      - 127.0.0.1:8500:8500
      - 127.0.0.1:8501:8501
  page:
    build:
      context: ..
      dockerfile: saved_models/page.Dockerfile
    platform: linux/amd64
    restart: unless-stopped
    command:
      - --backend=http://model:8501
      # The page binds 0.0.0.0 inside its container, so the published address decides which Host headers it accepts.
      # Set FNF_ALLOWED_HOSTS to the name of a reverse proxy, or to the names by which the newsroom reaches it.
      - --allowed_hosts=${FNF_ALLOWED_HOSTS:-${FNF_HOST:-localhost}}
    depends_on: [model]
    stop_grace_period: 70s
    # Set FNF_HOST=0.0.0.0 to admit other machines.
    ports:
      - ${FNF_HOST:-127.0.0.1}:8080:8080
    healthcheck:
      test: ["CMD", "python", "-c", "from urllib.request import urlopen; urlopen('http://localhost:8080/healthz')"]
      interval: 15s
