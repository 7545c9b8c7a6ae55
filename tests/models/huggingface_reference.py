"""Writes what transformers makes of some texts, for the slow tests. It runs under a Python that has PyTorch.

Usage: huggingface_reference.py < jobs.json. A job has the arguments of `run_job`.
"""

import json
import sys

import numpy as np
import torch
import transformers


def create_random_model(name, model_class):
    torch.manual_seed(0)
    model = model_class.from_config(transformers.AutoConfig.from_pretrained(name))
    for parameter in model.parameters():
        parameter.data += 0.1 * torch.randn_like(parameter)
    model.save_pretrained(name)


def run_job(name, auto_class, texts, output, trust_remote_code=False, create=False):
    """Saves the ids of all `texts`, and the model's outputs for a padded batch of the first four, or its error."""
    model_class = getattr(transformers, auto_class)
    if create:
        create_random_model(name, model_class)
    try:
        model, report = model_class.from_pretrained(name, trust_remote_code=trust_remote_code, output_loading_info=True)
    except RuntimeError as error:
        return np.savez(output, error=str(error))
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    ids = tokenizer(texts, add_special_tokens=False, split_special_tokens=True)["input_ids"]
    max_length = min(48, tokenizer.model_max_length)
    inputs = tokenizer(texts[:4], truncation=True, padding=True, max_length=max_length, return_tensors="pt")
    with torch.inference_mode():
        outputs = model.eval()(**inputs, output_hidden_states=True)
    return np.savez(
        output,
        ids=np.concatenate(ids),
        lengths=[len(text_ids) for text_ids in ids],
        input_ids=inputs["input_ids"],
        input_mask=inputs["attention_mask"],
        hidden=outputs.hidden_states[-1],
        logits=outputs.get("logits", outputs.get("prediction_logits", [])),
        next_sentence_logits=outputs.get("seq_relationship_logits", []),
        missing_keys=sorted(report["missing_keys"]),
    )


for job in json.load(sys.stdin):
    run_job(**job)
