"""A BERT-Base text-classification pipeline. The texts come sorted by length."""

import torch
import transformers
from protocol import read_workload, serve_rounds
from transformers_models import VERSIONS

workload = read_workload()
classify = transformers.pipeline("text-classification", workload["checkpoint"], truncation=True, max_length=512)
with torch.inference_mode():
    serve_rounds(
        VERSIONS,
        lambda batch: classify(workload["texts"], batch_size=batch),
    )
