# TensorFlow Serving with the versions in fnf/. Build it in this directory.
# 2.20.0 does not link the ICU data that an export's NormalizeUTF8 op needs.
FROM tensorflow/serving:2.19.1
RUN apt-get update && apt-get install -y --no-install-recommends tini && rm -r /var/lib/apt/lists/*
COPY fnf /models/fnf
COPY models.config batching.config monitoring.config /config/
RUN chmod -R a+rX /models /config
USER 65534
# The server has no SIGTERM handler, so as PID 1 it would ignore the signal. tini is PID 1, and forwards it.
ENTRYPOINT ["tini", "--", "tensorflow_model_server", \
  "--port=8500", \
  "--rest_api_port=8501", \
  "--rest_api_timeout_in_ms=120000", \
  "--model_config_file=/config/models.config", \
  "--model_config_file_poll_wait_seconds=30", \
  "--enable_batching=true", \
  "--batching_parameters_file=/config/batching.config", \
  "--monitoring_config_file=/config/monitoring.config"]
