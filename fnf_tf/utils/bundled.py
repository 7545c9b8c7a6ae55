"""Paths of the bundled configs and models, and the names of external ones."""

from fnf_tf.utils.files import Path

_PACKAGE = Path(__file__).parent.parent
# A wheel holds these directories inside the package; a checkout holds them beside it.
_ROOT = _PACKAGE if (_PACKAGE / "configs").is_dir() else _PACKAGE.parent

CONFIGS = _ROOT / "configs"
DETECTOR = _ROOT / "saved_models" / "fnf"
LANGUAGE_MODELS = {name: _ROOT / "saved_models" / name for name in ("gpt2_small", "bert_small", "awd_lstm_small")}
DATA_SETS = ("fake_news_filipino", "wikitext_tl39")
HUB_PREFIX = "hf://"
GOOGLE_CONFIG = "bert_config.json"


def is_hub_directory(directory: Path) -> bool:
    """Returns whether `directory` is a Hugging Face checkpoint, or Google's. A run's config.json has no model_type."""
    if (directory / GOOGLE_CONFIG).is_file():
        return True
    return bool((directory / "config.json").is_file()) and b'"model_type"' in (directory / "config.json").read_bytes()
