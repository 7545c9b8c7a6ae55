"""Writes a transformer as a directory that Hugging Face's transformers loads."""

import json
import logging
from typing import Any

import numpy as np
import safetensors.numpy

from fnf_tf.config.models import TransformerConfig
from fnf_tf.exporting.huggingface_tokenizer import convert_tokenizer
from fnf_tf.exporting.huggingface_weights import CLASSIFIER_MODULE, convert_model
from fnf_tf.models.compaction import expand_model
from fnf_tf.models.storage import StoredModel
from fnf_tf.tokenization.vocabulary import PAD, SEP
from fnf_tf.utils import files
from fnf_tf.utils.display import CAVEAT
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

logger = logging.getLogger(__name__)

_CLASSIFIER_SOURCE = Path(__file__).parent / "huggingface_classifier.py.txt"


def write_huggingface_model(model: StoredModel, directory: Path) -> None:
    """Writes the config, weights, tokenizer and README of a pretrained or finetuned BERT or GPT-2.

    Args:
        model: A language model, or a detector, of which only the transformer and its heads are written.
        directory: The output directory, which the caller stages and locks.
    """
    config, vocabulary = model.config, model.vocabulary
    if not (isinstance(config, TransformerConfig) and vocabulary):
        raise UserError(f"transformers has no {config.family} model. Export a BERT or a GPT-2, or leave out --format.")
    if config.num_heads * config.head_dim != config.hidden_dim:
        raise UserError(
            f"transformers needs head_size = width / heads, and this model has head_size={config.head_dim}. "
            "Train one without --head_size, or leave out --format."
        )
    settings, tensors = convert_model(expand_model(model))
    is_causal = settings["model_type"] == "gpt2"
    settings |= {"vocab_size": len(vocabulary), "pad_token_id": vocabulary.get_special_id(PAD), "dtype": "float32"}
    if is_causal:
        settings |= dict.fromkeys(("bos_token_id", "eos_token_id"), vocabulary.get_special_id(SEP))
    tokenizer, tokenizer_settings = convert_tokenizer(model, is_causal, model.sequence_length or config.max_length)

    tensors = {name: np.ascontiguousarray(value) for name, value in tensors.items()}
    contents: dict[str, bytes | str] = {
        "model.safetensors": safetensors.numpy.save(tensors, {"format": "pt"}),
        "config.json": json.dumps(settings, indent=2) + "\n",
        "tokenizer.json": tokenizer,
        "tokenizer_config.json": json.dumps(tokenizer_settings, indent=2) + "\n",
        "README.md": _format_readme(model, settings),
    }
    if "auto_map" in settings:
        contents[f"{CLASSIFIER_MODULE}.py"] = _CLASSIFIER_SOURCE.read_text()
        logger.info("transformers lacks this class head, so load the classifier with trust_remote_code=True.")
    for name, content in contents.items():
        files.write_atomically(directory / name, content)
    if model.classes:
        logger.info(_describe_omissions(model))


def _describe_omissions(model: StoredModel) -> str:
    parts = ["its n-gram branch"] if model.ngram_branch else []
    parts += ["its provenance masking"] if model.text_cleaner.hide_provenance else []
    return (
        "This is the detector's transformer, for one window of text. "
        f"Only a SavedModel has {', '.join([*parts, 'its calibration'])} and its verdicts."
    )


def _format_readme(model: StoredModel, settings: dict[str, Any]) -> str:
    task = "text-generation" if settings["model_type"] == "gpt2" else "fill-mask"
    task = (
        "text-classification" if model.classes else "feature-extraction" if "lm_head" in model.missing_heads else task
    )
    arguments = ", trust_remote_code=True" if "auto_map" in settings else ""
    limits = f"\n{_describe_omissions(model)}\n\n{CAVEAT}\n" if model.classes else ""
    return f"""---
library_name: transformers
pipeline_tag: {task}
---

A transformer that fnf_tf exported.

```python
from transformers import pipeline

model = pipeline("{task}", "PATH_OR_ID"{arguments})
```
{limits}"""
