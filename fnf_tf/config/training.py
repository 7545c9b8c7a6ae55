"""Hyperparameters: what decides a run's weights, apart from its model, data and initial weights."""

from dataclasses import dataclass

from fnf_tf.config.constants import SEED_RULES
from fnf_tf.config.options import Options, option
from fnf_tf.utils.errors import UserError


@dataclass(frozen=True)
class Masking(Options):
    mask_rate: float = option(0.15, "BERT: fraction of a sequence's tokens to predict.", least=0.001, most=1)
    max_predictions: int = option(0, "BERT: cap on predictions per sequence; 0 means mask_rate of the length.")
    whole_word_mask: bool = option(False, "BERT: mask all the subwords of a word together.")

    def get_max_predictions(self, sequence_length: int) -> int:
        """Returns the most predictions that a sequence can have."""
        return min(sequence_length, self.max_predictions or max(1, round(self.mask_rate * sequence_length)))


@dataclass(frozen=True)
class TrainingConfig(Options):
    """What decides a run's weights, apart from its model, data and initial weights."""

    seed: int = option(0, "Seeds the initial weights, the data order and dropout, but never the split.", **SEED_RULES)
    epochs: int = option(3, "Passes over the training data.", least=1)
    train_steps: int = option(0, "Optimizer steps; overrides --epochs unless 0.")
    min_train_steps: int = option(0, "Repeat a small data set until this many steps are taken.")
    batch_size: int = option(32, "Rows in an optimizer step, over all replicas.", least=1)
    sequence_length: int = option(256, "Tokens in a row.", least=8)
    learning_rate: float = option(1e-4, "The peak learning rate.")
    schedule: str = option("linear", "The learning rate schedule.", choices=("linear", "cosine", "slanted", "constant"))
    warmup_fraction: float = option(0.1, "Fraction of the steps over which the rate rises.", most=1)
    warmup_steps: int = option(0, "Steps over which the rate rises; overrides --warmup_fraction unless 0.")
    beta_1: float = option(0.9, "Adam's first-moment decay.", below=1)
    beta_1_dip: float = option(0.0, "How far beta_1 falls as the learning rate peaks.", below=1)
    beta_2: float = option(0.999, "Adam's second-moment decay.", below=1)
    epsilon: float = option(1e-8, "Adam's epsilon.")
    bias_correction: bool = option(True, "Correct Adam's moments for starting at zero. Google's BERT does not.")
    weight_decay: float = option(0.0, "Decoupled decay, on all but biases and normalisation weights.")
    l2: float = option(0.0, "Adds l2 / 2 times the sum of those weights' squares to the loss.")
    clip_norm: float = option(1.0, "Cap on the gradients' global norm; 0 for none.")
    unigram_bias: bool = option(False, "BERT, AWD-LSTM: start a random model's output bias at the tokens' frequencies.")
    eval_steps: int = option(0, "Steps between validations; 0 means once an epoch.")
    patience: int = option(0, "Stop after this many validations without a new best; 0 never stops early.")
    vocab_size: int = option(8192, "Size of a vocabulary that this command has to learn itself.", least=200)
    masking: Masking = Masking()

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.beta_1_dip > self.beta_1:
            raise UserError(f"--beta_1_dip={self.beta_1_dip} is above --beta_1={self.beta_1}. Lower it.")


@dataclass(frozen=True)
class PretrainTrainingConfig(TrainingConfig):
    short_sequence_rate: float = option(0.1, "BERT: fraction of sentence pairs with a short random length.", most=1)


@dataclass(frozen=True)
class FinetuneTrainingConfig(TrainingConfig):
    lm_weight: float = option(1.0, "Weight of the language-model loss beside the class loss; 0 is standard finetuning.")
    lm_weight_decay_to: float = option(1.0, "The fraction of --lm_weight that is left at the last step.", most=1)
    layout: str = option(
        "packed",
        "What a row holds: whole windows (packed), random crops of articles (cropped), or one random window (sampled).",
        choices=("packed", "cropped", "sampled"),
    )
    hide_provenance: bool = option(False, "Mask datelines, bylines, source lines and years, here and in the export.")
    num_prefixes: int = option(0, "If length predicts the class, add this many prefixes of each text.", key="openings")
    prefix_weight: float = option(0.5, "Their total weight, relative to the article's.", key="opening_weight")
    extra_weight: float = option(1.0, "The weight of a row of --extra_data, beside 1 for a row of --data.")
    teacher_weight: float = option(1.5, "The total weight of an article's crops from --teacher, relative to its own.")
    ngram_branch: str = option("", "An ngram config to train too. The export blends the two models' scores.")
    blend_prior: float = option(0.2, "This model's weight in that blend before calibration, beside 1.", least=0.001)
    num_layers: int = option(0, "Keep only the first N blocks of a pretrained transformer; 0 keeps all.")
    trained_layers: int = option(0, "Train only the last N of those blocks, and not the embeddings; 0 trains all.")
    cpu_num_layers: int = option(0, "The default of --num_layers where there is no accelerator.")
    cpu_trained_layers: int = option(0, "The default of --trained_layers where there is no accelerator.")
    compact: bool = option(
        False, "Freeze the token table in int8, predict only the training text's tokens, and export int8 blocks."
    )
    linear_probe: bool = option(False, "Freeze the encoder, embed each article once, and fit a linear class head.")
    refit_rows: int = option(0, "After training, fit the class head again as a linear probe, on up to this many rows.")
    any_family: bool = option(False, "Take the family from --init, and shorten the rows to what it can read.")
    layer_rate_ratio: float = option(1.0, "Each group of layers learns this much slower than the one above.", least=1)
    class_head_rate_ratio: float = option(1.0, "The class head learns this much faster than its group.", least=1)
    gradual_unfreezing: bool = option(False, "Train the head, then two groups, then three, then all: an epoch each.")
    lm_stage_epochs: int = option(0, "Epochs of language-model finetuning on the training text, before the classifier.")
    lm_stage_batch_size: int = option(80, "Rows in a step of that stage.", least=1)
    lm_stage_sequence_length: int = option(80, "Tokens in a row of that stage.", least=8)
    lm_stage_learning_rate: float = option(1e-2, "The peak learning rate of that stage.")
    lm_stage_weight_decay: float = option(0.3, "The weight decay of that stage.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.linear_probe and (self.lm_weight or self.lm_stage_epochs or self.trained_layers):
            raise UserError(
                "--linear_probe trains no block. Set --lm_weight, --lm_stage_epochs and --trained_layers to 0."
            )
