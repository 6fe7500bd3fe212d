# Label Studio beside a server that learns from it. See docs/label-studio.md.
services:
  label-studio:
    image: heartexlabs/label-studio:1.23.2
    ports: ["127.0.0.1:8080:8080"]
    environment:
      # The model has a private address, which Label Studio otherwise refuses.
      ML_BLOCK_LOCAL_IP: "false"
      SSRF_PROTECTION_ENABLED: "false"
      # Without this, the column of prediction scores stays empty.
      ff_front_dev_1682_model_version_dropdown_070622_short: "true"
      # These keep it from reporting to its makers.
      COLLECT_ANALYTICS: "false"
      LATEST_VERSION_CHECK: "false"
      SENTRY_DSN: ""
      FRONTEND_SENTRY_DSN: ""
    volumes: ["studio:/label-studio/data"]
  nercrf:
    build:
      context: .
      dockerfile_inline: |
        FROM python:3.12-slim
        COPY pyproject.toml README.md LICENSE /opt/source/
        COPY configs /opt/source/configs
        COPY src /opt/source/src
        RUN pip install --no-cache-dir '/opt/source[llm,serve]'
    command: nercrf serve ${MODEL:-dslim/bert-base-NER} --host 0.0.0.0 --label-studio http://label-studio:8080 --output /models/rounds
    restart: on-failure  # It ends at once while Label Studio is still starting.
    ports: ["127.0.0.1:8000:8000"]
    environment:
      LABEL_STUDIO_API_KEY:
      NERCRF_TOKEN:
      HF_HOME: /models/hub
    volumes: ["models:/models", "./runs:/runs:ro"]
volumes:
  studio:
  models:
