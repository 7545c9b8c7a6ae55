"""Packaging. The configs and the bundled models are installed inside the package."""

import re
import sys
from pathlib import Path

from setuptools import find_packages, setup

ROOT = Path(__file__).parent
BUNDLED_DIRECTORIES = ("configs", "saved_models")

# Installers run dist_info first, and their own python_requires error names no fix. A wheel builds on any version.
if "dist_info" in sys.argv and not (3, 13) <= sys.version_info[:2] <= (3, 14):
    sys.exit(
        f"Error: fnf_tf needs Python 3.14, the newest that TensorFlow supports, not {sys.version.split()[0]}. "
        "Run `pip install uv`, then `uv tool install --python 3.14 .` or `make demo`."
    )

setup(
    name="fnf_tf",
    version=re.search(r'__version__ = "(.+)"', (ROOT / "fnf_tf" / "__init__.py").read_text("utf-8"))[1],
    description="Fake-news detection for low-resource languages, on TensorFlow and Keras",
    long_description=(ROOT / "README.md").read_text("utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    # 3.13 is for tpu/: tensorflow-tpu has no build for 3.14.
    python_requires=">=3.13,<3.15",
    packages=[*find_packages(include=["fnf_tf*"]), *(f"fnf_tf.{name}" for name in BUNDLED_DIRECTORIES)],
    package_dir={"fnf_tf": "fnf_tf", **{f"fnf_tf.{name}": name for name in BUNDLED_DIRECTORIES}},
    package_data={
        "fnf_tf": ["py.typed", "**/*.html", "**/*.py.txt", "serving/page/*"],
        **{f"fnf_tf.{name}": ["**/*"] for name in BUNDLED_DIRECTORIES},
    },
    entry_points={"console_scripts": ["fnf = fnf_tf.__main__:main"]},
    install_requires=[
        "absl-py>=2.5",
        "aiohttp>=3.14",
        "charset-normalizer>=3.5",
        "etils[epath]>=1.15",
        "filelock>=4.7",
        "h5py>=3.15",
        "huggingface-hub>=2.9",
        "importlib-resources>=7.1",  # An undeclared dependency of TFDS.
        "jinja2>=3.1",
        "joblib>=1.6",
        "keras>=3.15,<3.16",  # 3.16.0 breaks the import of keras-hub.
        "keras-hub>=0.32",
        "lxml>=6.2",
        "matplotlib>=3.11",
        "mwparserfromhell>=0.7",
        "numpy>=2.5,<2.6",  # 2.6 breaks the import of TensorFlow.
        "openpyxl>=3.1",
        "orjson>=3.13",
        "pandas>=3.1",
        "prometheus-client>=0.27",
        "pyarrow>=27.0",
        "pydantic>=2.14",
        "pypdfium2>=5.16",
        "python-calamine>=0.12",
        "python-docx>=1.2",
        "regex>=2027.1",
        "sacremoses>=0.2",
        "safetensors>=0.8",
        "scikit-learn>=1.10",
        "scipy>=1.18",
        "tabulate>=0.10",
        "tensorboard>=2.22",
        "tensorflow>=2.22.1",  # 2.21 registers no GPU. tpu/overrides.txt substitutes 2.20.
        "tensorflow-datasets>=4.9.10",
        "tensorflow-serving-api>=2.21",
        "tensorflow-text>=2.22",
        "tokenizers>=0.23,<1",  # 1.x has no trainers.
        "tqdm>=4.70",
        "trafilatura>=2.4",
        "xlrd>=2.0",
    ],
    extras_require={
        "gpu": ["tensorflow[and-cuda]"],
        "dev": [
            "hypothesis",
            "import-linter",
            "mypy",
            "playwright",
            "pytest",
            "pytest-xdist",
            "pyyaml",
            "ruff",
            "sentencepiece",
        ],
        "peers": ["fastai", "torch", "transformers"],
    },
)
