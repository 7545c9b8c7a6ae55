#!/usr/bin/env bash
# Run on a TPU VM: installs this checkout into .venv-tpu. Any arguments go to `uv pip install`.
set -euo pipefail
project_directory=$(cd "$(dirname "$0")/.." && pwd)
uv=$project_directory/.venv-tpu-uv/bin/uv
# Outside the checkout, whose .python-version would make pyenv select 3.14. Ubuntu's python3 has pip but no venv.
(cd / && python3 -m pip install --quiet --upgrade --target "${uv%/bin/uv}" uv)
cd "$project_directory"
# tensorflow-tpu has no build for a later Python. uv downloads 3.13 if the VM lacks it.
"$uv" venv --quiet --clear --python 3.13 .venv-tpu
"$uv" pip install --quiet --python .venv-tpu/bin/python \
  --requirements tpu/requirements.txt --overrides tpu/overrides.txt --editable . "$@"
echo "Installed. Train with: .venv-tpu/bin/python -m fnf_tf.pretrain --strategy=tpu"
