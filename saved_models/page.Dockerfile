# The page, in front of TensorFlow Serving. Build it in the project's root directory.
FROM python:3.14-slim
COPY setup.py pyproject.toml README.md requirements.lock /source/
COPY fnf_tf /source/fnf_tf
COPY configs /source/configs
COPY saved_models /source/saved_models
RUN pip install --no-cache-dir --constraint /source/requirements.lock /source && rm -r /source
USER 65534
EXPOSE 8080
# `fnf serve` handles SIGTERM itself, so it can be PID 1.
ENTRYPOINT ["fnf", "serve", "--host=0.0.0.0", "--port=8080"]
