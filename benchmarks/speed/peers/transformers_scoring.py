"""Scores whole articles with a finetuned run's weights, in windows sorted by length, and saves the logits."""

from pathlib import Path

import numpy as np
import safetensors.torch
import tokenizers
import torch
from protocol import read_workload, serve_rounds
from torch.nn import functional
from transformers_models import VERSIONS, load_backbone

workload = read_workload()
model_config, run = workload["model"], Path(workload["run"])
weights = safetensors.torch.load_file(run / "weights.safetensors")
backbone, is_bert = load_backbone(weights, model_config), model_config["family"] == "bert"
tokenizer = tokenizers.BertWordPieceTokenizer(str(run / "vocab.txt"), lowercase=False)
prefix_ids, suffix_ids = ([tokenizer.token_to_id(token) for token in tokens] for tokens in workload["special_tokens"])
window_length = workload["length"] - len(prefix_ids) - len(suffix_ids)


def compute_logits(ids, lengths):
    if is_bert:
        pooled = backbone(ids, torch.arange(ids.shape[1]) < lengths[:, None]).pooler_output
    else:
        last_hidden = backbone(ids).last_hidden_state[torch.arange(len(ids)), lengths - 1]
        norm = weights["class_head_norm/gamma"], weights["class_head_norm/beta"]
        pooled = functional.layer_norm(last_hidden, [model_config["width"]], *norm, model_config["norm_epsilon"])
    return pooled @ weights["class_head/kernel"] + weights["class_head/bias"]


@torch.inference_mode()
def run_round(batch):
    articles = [encoding.ids for encoding in tokenizer.encode_batch(workload["texts"], add_special_tokens=False)]
    windows = [
        (index, ids[start : start + window_length])
        for index, ids in enumerate(articles)
        for start in range(0, len(ids), window_length)
    ]
    windows.sort(key=lambda window: len(window[1]))
    totals = np.zeros((len(articles), model_config["classes"]))
    for start in range(0, len(windows), batch):
        batch_windows = windows[start : start + batch]
        rows = [torch.tensor(prefix_ids + ids + suffix_ids) for _, ids in batch_windows]
        logits = compute_logits(torch.nn.utils.rnn.pad_sequence(rows, True), torch.tensor([len(row) for row in rows]))
        for (article, ids), values in zip(batch_windows, logits.numpy(), strict=True):
            totals[article] += values * len(ids) / len(articles[article])
    np.save(run / "peer_logits.npy", totals)


serve_rounds(VERSIONS, run_round)
