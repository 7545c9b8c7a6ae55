"""Trains GPT-2 or BERT with transformers, a fused optimizer, and the LM head only where a token is predicted."""

import functools

import torch
from padding import create_sorted_batches
from protocol import read_workload, serve_rounds
from torch.nn import functional
from transformers_models import VERSIONS, build_language_model

workload = read_workload()
model_config = workload["model"]
is_bert = model_config["family"] == "bert"
model = build_language_model(model_config).train()
head = torch.nn.Sequential(
    torch.nn.Dropout(model_config["dropout"]), torch.nn.Linear(model_config["width"], model_config["classes"] or 2)
)
parameters = [*model.parameters(), *head.parameters()]
optimizer = torch.optim.AdamW(parameters, lr=1e-4, fused=True)


def train_step(ids, segments, padding_mask, positions, targets, target_mask, labels):
    rows, target_mask = torch.arange(len(ids)), target_mask.bool()
    if is_bert:
        hidden, pooled = model.bert(ids, padding_mask, segments, return_dict=False)[:2]
    else:
        # Padding is on the right, where causal attention never sees it, so the faster path without a mask is exact.
        hidden = model.transformer(ids).last_hidden_state
        pooled = hidden[rows, padding_mask.sum(1) - 1]
    target_hidden = hidden[rows[:, None].expand_as(positions)[target_mask], positions[target_mask]]
    loss = functional.cross_entropy(
        (model.cls.predictions if is_bert else model.lm_head)(target_hidden), targets[target_mask]
    )
    if is_bert or model_config["classes"]:
        loss = loss + functional.cross_entropy(head(pooled), labels)
    loss.backward()
    torch.nn.utils.clip_grad_norm_(parameters, 1.0)
    optimizer.step()
    optimizer.zero_grad()


@functools.cache
def create_batches(batch_size):
    return [
        {name: torch.tensor(values) for name, values in batch.items()}
        for batch in create_sorted_batches(workload["windows"], batch_size)
    ]


serve_rounds(VERSIONS, lambda batch: [train_step(**inputs) for inputs in create_batches(batch)])
