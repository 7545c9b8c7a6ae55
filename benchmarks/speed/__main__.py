"""Times this project beside its peers, in interleaved rounds, on the same cores and data. Run it on an idle machine.

  python benchmarks/speed --data=full.csv [--only=ngram,start] [--peer_python=OTHER/bin/python]

Each result is the median of the rounds, with the minimum and the maximum.
"""

import logging
import os
import sys
from functools import partial

import numpy as np
from absl import app, flags

from fnf_tf import runtime

# Subprocesses must not inherit the environment variables that `import_tensorflow` sets.
_environment = dict(os.environ)
runtime.import_tensorflow()
os.environ.clear()
os.environ.update(_environment)

import commands  # noqa: E402
import scoring  # noqa: E402
import training  # noqa: E402

from fnf_tf.config.tables import TableOptions  # noqa: E402
from fnf_tf.data.loading import load_training_set  # noqa: E402

DATA = flags.DEFINE_string("data", None, "A labelled table of a few thousand articles.", required=True)
CASES = {
    "gpt2_pretraining": partial(training.benchmark_transformer, "gpt2", False),
    "gpt2_multitask": partial(training.benchmark_transformer, "gpt2", True),
    "bert_pretraining": partial(training.benchmark_transformer, "bert", False),
    "bert_multitask": partial(training.benchmark_transformer, "bert", True),
    "awd_lstm": training.benchmark_awd_lstm,
    "bert_inputs": training.benchmark_bert_inputs,
    "gpt2_scoring": partial(scoring.benchmark_transformer, "gpt2"),
    "bert_scoring": partial(scoring.benchmark_transformer, "bert"),
    "ngram": scoring.benchmark_ngram,
    "bundled": lambda examples: scoring.benchmark_bundled_detector(DATA.value, examples),
    "start": commands.benchmark_startup,
    "prepare_growth": commands.benchmark_prepare,
    "predict_growth": partial(commands.benchmark_table_command, "predict"),
    "audit_growth": partial(commands.benchmark_table_command, "audit"),
}
ONLY = flags.DEFINE_list("only", list(CASES), "The cases to run.")
flags.register_validator("only", lambda names: set(names) <= set(CASES), f"Choose from {', '.join(CASES)}.")


def main(_):
    logging.getLogger("fnf_tf").setLevel(logging.ERROR)
    sys.stdout.reconfigure(line_buffering=True)
    data = load_training_set(DATA.value, TableOptions())
    examples = data.to_examples(np.random.default_rng(0).permutation(len(data.articles)))
    for name in ONLY.value:
        print(name)
        CASES[name](examples)


app.run(main)
