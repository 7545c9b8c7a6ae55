"""Trains fastai's AWD-LSTM language model, with its dropouts, AR and TAR, and PyTorch's fused optimizer."""

import fastai
import torch
from fastai.text.models import AWD_LSTM, awd_lstm_lm_config, get_language_model
from protocol import read_workload, serve_rounds
from torch.nn import functional

workload = read_workload()
model_config = workload["model"]
config = {
    **awd_lstm_lm_config,
    "emb_sz": model_config["width"],
    "n_hid": model_config["hidden_size"],
    "n_layers": model_config["layers"],
    "input_p": model_config["input_dropout"],
    "embed_p": model_config["embedding_dropout"],
    "weight_p": model_config["weight_dropout"],
    "hidden_p": model_config["layer_dropout"],
    "output_p": model_config["output_dropout"],
}
model = get_language_model(AWD_LSTM, model_config["vocab_size"], config, model_config["dropout_scale"]).train()
optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
# All rows are full, and each batch continues the previous one.
ids, targets = (torch.tensor([window[name] for window in workload["windows"]]) for name in ("ids", "targets"))


def run_round(batch):
    for inputs, batch_targets in zip(ids.split(batch), targets.split(batch), strict=True):
        logits, hidden, hidden_after_dropout = model(inputs)
        loss = functional.cross_entropy(logits.flatten(0, 1), batch_targets.flatten())
        loss = loss + model_config["activation_penalty"] * hidden_after_dropout.pow(2).mean()
        (loss + model_config["temporal_penalty"] * (hidden[:, 1:] - hidden[:, :-1]).pow(2).mean()).backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 0.25)
        optimizer.step()
        optimizer.zero_grad()


serve_rounds(f"fastai {fastai.__version__} on torch {torch.__version__}", run_round)
