"""The task that each family names in the registry."""

from typing import Any

from fnf_tf.models.registry import FAMILIES
from fnf_tf.training.tasks.base import Task
from fnf_tf.training.tasks.classification import MultitaskTask
from fnf_tf.training.tasks.language_modelling import NextTokenTask, SentencePairTask, StatefulNextTokenTask
from fnf_tf.training.tasks.ngram import NgramTask
from fnf_tf.training.tasks.pairs import PairTask

TASKS: dict[str, type[Task[Any]]] = {
    "next_token": NextTokenTask,
    "stateful_next_token": StatefulNextTokenTask,
    "sentence_pair": SentencePairTask,
    "multitask": MultitaskTask,
    "pair": PairTask,
    "ngram": NgramTask,
}


def get_task_class(family_name: str, has_classes: bool) -> type[Task[Any]]:
    """Returns the family's finetuning task if the model `has_classes`, and otherwise its pretraining task."""
    family = FAMILIES[family_name]
    return TASKS[family.finetuning_task if has_classes else family.pretraining_task]
