"""What the rest of the package needs to know about a model family, without importing TensorFlow."""

import dataclasses
import pkgutil
from typing import Any

from fnf_tf.config import options
from fnf_tf.config.models import ModelConfig


@dataclasses.dataclass(frozen=True)
class Family:
    """One entry of the registry. Classes and functions are given as "module:name", and imported on first use.

    Args:
        config_class: The architecture settings. The default of its `family` is the family's name.
        backbone: A `Backbone` subclass.
        model: A `MultitaskModel` subclass: the backbone with its heads.
        pretraining_task: A key of `training.tasks.selection.TASKS`. Empty if the family has no language model.
        finetuning_task: Another such key.
        has_vocabulary: False if the backbone reads strings itself.
        converter: A class that converts a Hugging Face checkpoint, like `gpt2.convert.Gpt2Converter`.
        model_types: The values of `model_type` that `converter` takes.
    """

    config_class: type[ModelConfig]
    backbone: str
    model: str
    pretraining_task: str = ""
    finetuning_task: str = "multitask"
    has_vocabulary: bool = True
    converter: str = ""
    model_types: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return self.config_class.family

    @property
    def option_keys(self) -> set[str]:
        return set(map(options.get_option_key, options.iterate_options(self.config_class)))

    def load_backbone_class(self) -> Any:
        return pkgutil.resolve_name(self.backbone)

    def load_model_class(self) -> Any:
        return pkgutil.resolve_name(self.model)

    def load_converter(self) -> Any:
        return pkgutil.resolve_name(self.converter)
