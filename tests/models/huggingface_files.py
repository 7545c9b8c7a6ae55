"""Builds tiny checkpoints in the layouts of transformers, and the tokenizers to compare with."""

import io
import json

import numpy as np
import safetensors.numpy
import sentencepiece
import tokenizers
from sentencepiece import sentencepiece_model_pb2

from fnf_tf.tokenization.vocabulary import SPECIAL_TOKENS

UNICODE_CASES = [
    "Niño sa Parañaque: “Oo” — café, naïve… ½ ﬁn",
    "Nin\u0303o\u00a0at\u2009iba\u200b pa\u00ad \ufeff\ufffd\x00\x07\x85 wakas",
    "假新闻 ข่าวปลอม செய்தி أخبار ΟΔΟΣ İstanbul 한국어 😀👩‍👩‍👧",
    "it's  we've\n\n  I'LL 'tis\t\ttab   \r\n end  ",
    "a" * 100 + " " + "b" * 101 + " $5+3=8 ^_^",
]
WORDPIECES = (*SPECIAL_TOKENS, "Bayan", "bayan", "ilog", "##an", "日本", "日", "本")
BYTE_TOKENS = (*sorted(tokenizers.pre_tokenizers.ByteLevel.alphabet()), "an")
ROBERTA_TOKENS = ("<s>", "<pad>", "</s>", "<unk>")
ENCODER_SETTINGS = {
    "hidden_size": 8,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
    "intermediate_size": 16,
    "max_position_embeddings": 64,
}
GPT2_SETTINGS = {"model_type": "gpt2", "n_embd": 8, "n_layer": 1, "n_head": 2, "n_positions": 64}


def create_tensors(tables, dense_layers, norm_layers, is_transposed=True):
    """`tables` and `dense_layers` have shapes, the latter as (inputs, outputs); `norm_layers` have sizes."""
    shapes = dict(tables)
    for name, shape in dense_layers.items():
        shapes |= {f"{name}.weight": shape[::-1] if is_transposed else shape, f"{name}.bias": shape[1:]}
    shapes |= {f"{name}.{part}": (size,) for name, size in norm_layers.items() for part in ("weight", "bias")}
    random = np.random.default_rng(0)
    return {name: random.normal(0, 0.1, shape).astype(np.float32) for name, shape in shapes.items()}


def create_gpt2_tensors(extra_rows=0):
    block = {"attn.c_attn": (8, 24), "attn.c_proj": (8, 8), "mlp.c_fc": (8, 32), "mlp.c_proj": (32, 8)}
    return create_tensors(
        {"transformer.wte.weight": (len(BYTE_TOKENS) + 1 + extra_rows, 8), "transformer.wpe.weight": (64, 8)},
        {f"transformer.h.0.{name}": shape for name, shape in block.items()},
        {f"transformer.{name}": 8 for name in ("h.0.ln_1", "h.0.ln_2", "ln_f")},
        is_transposed=False,
    )


def create_bert_tensors(extra_rows=0):
    """The weights of BertForPreTraining."""
    token_count = len(WORDPIECES) + extra_rows
    rows = {"word": token_count, "position": 64, "token_type": 2}
    tables = {f"bert.embeddings.{name}_embeddings.weight": (count, 8) for name, count in rows.items()}
    block = {f"attention.{name}": (8, 8) for name in ("self.query", "self.key", "self.value", "output.dense")}
    block |= {"intermediate.dense": (8, 16), "output.dense": (16, 8)}
    heads = {"bert.pooler.dense": (8, 8), "cls.predictions.transform.dense": (8, 8), "cls.seq_relationship": (8, 2)}
    norms = ["bert.embeddings", "bert.encoder.layer.0.attention.output", "bert.encoder.layer.0.output"]
    return create_tensors(
        tables | {"cls.predictions.bias": (token_count,)},
        {f"bert.encoder.layer.0.{name}": shape for name, shape in block.items()} | heads,
        {f"{name}.LayerNorm": 8 for name in (*norms, "cls.predictions.transform")},
    )


def write_files(directory, tensors=None, **contents):
    """Writes model.safetensors, and each keyword as NAME.json, or as NAME.txt if it is a tuple of lines."""
    directory.mkdir(exist_ok=True)
    if tensors:
        safetensors.numpy.save_file(tensors, directory / "model.safetensors")
    for name, content in contents.items():
        if isinstance(content, tuple):
            (directory / f"{name}.txt").write_text("\n".join(content) + "\n")
        else:
            (directory / f"{name}.json").write_text(json.dumps(content))
    return directory


def write_gpt2(directory, tensors, **contents):
    token_ids = {token: index for index, token in enumerate((*BYTE_TOKENS, "<|endoftext|>"))}
    defaults = {"config": GPT2_SETTINGS, "vocab": token_ids, "merges": ("#version: 0.2", "a n")}
    return write_files(directory, tensors, **defaults | contents)


def write_bert(directory, tensors, **contents):
    defaults = {"config": {"model_type": "bert", **ENCODER_SETTINGS}, "vocab": WORDPIECES}
    return write_files(directory, tensors, **defaults | contents)


def train_unigram_tokenizer(texts):
    """A tokenizer with the steps of XLM-R's, and SentencePiece's default normalization rules."""
    stream = io.BytesIO()
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=iter(texts), model_writer=stream, vocab_size=300, num_threads=1, minloglevel=2
    )
    proto = sentencepiece_model_pb2.ModelProto.FromString(stream.getvalue())
    pieces = [(piece.piece, piece.score) for piece in proto.pieces[3:]]
    scored_tokens = [*((token, 0.0) for token in ROBERTA_TOKENS), *pieces, ("<mask>", 0.0)]
    tokenizer = tokenizers.Tokenizer(tokenizers.models.Unigram(scored_tokens, 3))
    tokenizer.normalizer = tokenizers.normalizers.Precompiled(proto.normalizer_spec.precompiled_charsmap)
    steps = [tokenizers.pre_tokenizers.WhitespaceSplit(), tokenizers.pre_tokenizers.Metaspace()]
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Sequence(steps)
    tokenizer.add_special_tokens([*ROBERTA_TOKENS, "<mask>"])
    return tokenizer
