"""SentencePiece's precompiled normalization rules, applied in the graph the way that Hugging Face applies them.

SentencePiece replaces the longest match at each position. Hugging Face replaces a whole grapheme cluster of up to five
bytes by its shortest matching prefix, and goes through longer clusters one character at a time.
"""

import base64
import functools
import sys

import numpy as np
import regex
import tensorflow as tf

from fnf_tf.tokenization.lookup import MISSING, KeyIndex

_MAX_CLUSTER_BYTES = 5
# Combining marks have two bytes or more, so such a cluster has at most three code points, which fit in an int64.
_MAX_CLUSTER_LENGTH = 3
_CODE_POINT_BITS = 21
_OTHER, _EXTEND, _PREPEND, _CONTROL = range(4)
_BREAK_CLASSES = {
    _EXTEND: r"[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]+",
    _PREPEND: r"\p{GCB=Prepend}+",
    _CONTROL: r"[\p{GCB=Control}\r\n]+",
}


class CharacterMap(tf.Module):
    """Normalizes a string tensor of shape `(batch_size,)` by `character_map`, the rules in base64."""

    def __init__(self, character_map: str) -> None:
        super().__init__()
        rules = _decode_rules(character_map)
        keys = [functools.reduce(lambda key, code: (key << _CODE_POINT_BITS) + code, map(ord, text)) for text in rules]
        self._find_rule = KeyIndex(np.array(keys, np.int64))
        # The first replacement deletes a character.
        replacements = tf.strings.unicode_decode(tf.constant(["", *rules.values()]), "UTF-8")
        self._replacement_codes, self._replacement_offsets = replacements.values, replacements.row_splits
        self._class_boundaries, self._classes = (tf.constant(values, tf.int32) for values in _list_break_classes())

    def __call__(self, text: tf.Tensor) -> tf.Tensor:
        characters = tf.strings.unicode_decode(text, "UTF-8")
        codes, rows = characters.values, characters.value_rowids()
        clusters = self._find_clusters(codes, rows)
        sizes = 1 + sum(tf.cast(codes >= limit, tf.int32) for limit in (0x80, 0x800, 0x10000))
        is_short = tf.gather(tf.math.segment_sum(sizes, clusters), clusters) <= _MAX_CLUSTER_BYTES
        is_first = clusters != tf.concat([[-1], clusters], 0)[:-1]

        keys = tf.cast(codes, tf.int64)
        rules = self._find_rule(keys)
        for offset in range(1, _MAX_CLUSTER_LENGTH):
            keys = keys * 2**_CODE_POINT_BITS + tf.cast(tf.pad(codes, [[0, offset]])[offset:], tf.int64)
            is_prefix = is_short & is_first & (clusters == tf.pad(clusters + 1, [[0, offset]])[offset:] - 1)
            rules = tf.where(is_prefix & (rules == MISSING), self._find_rule(keys), rules)
        has_match = tf.math.segment_max(tf.cast(is_short & is_first & (rules != MISSING), tf.int32), clusters)
        is_deleted = (tf.gather(has_match, clusters) > 0) & ~is_first

        # Each character becomes a slice of the replacements, or of the input that is appended to them.
        replacements, is_kept = tf.where(is_deleted, 0, rules + 1), ~is_deleted & (rules == MISSING)
        own_offsets = tf.range(tf.size(codes, tf.int64)) + self._replacement_offsets[-1]
        starts = tf.where(is_kept, own_offsets, tf.gather(self._replacement_offsets, replacements))
        limits = tf.where(is_kept, own_offsets + 1, tf.gather(self._replacement_offsets, replacements + 1))
        output = tf.gather(tf.concat([self._replacement_codes, codes], 0), tf.ragged.range(starts, limits))
        return tf.strings.unicode_encode(characters.with_values(output).merge_dims(1, 2), "UTF-8")

    def _find_clusters(self, codes: tf.Tensor, rows: tf.Tensor) -> tf.Tensor:
        """Numbers the grapheme clusters, by those rules of Unicode's annex 29 that decide which ones are short."""
        classes = tf.gather(self._classes, tf.searchsorted(self._class_boundaries, codes, side="right") - 1)
        before, after = classes[:-1], classes[1:]
        is_joined = ((after == _EXTEND) | (before == _PREPEND)) & (before != _CONTROL) & (after != _CONTROL)
        is_joined |= (codes[:-1] == ord("\r")) & (codes[1:] == ord("\n"))
        is_boundary = ~is_joined | (rows[:-1] != rows[1:])
        return tf.cumsum(tf.pad(tf.cast(is_boundary, tf.int32), [[1, 0]]))[: tf.size(codes)]


@functools.cache
def _list_break_classes() -> tuple[np.ndarray, np.ndarray]:
    """Returns the first code point of each run of one grapheme break class, and that class."""
    classes = np.full(sys.maxunicode + 1, _OTHER, np.int8)
    characters = np.arange(len(classes), dtype="<u4").tobytes().decode("utf-32-le", "surrogatepass")
    for break_class, pattern in _BREAK_CLASSES.items():
        for match in regex.finditer(pattern, characters):
            classes[match.start() : match.end()] = break_class
    boundaries = np.flatnonzero(np.diff(classes, prepend=-1))
    return boundaries, classes[boundaries].astype(np.int32)


@functools.cache
def _decode_rules(character_map: str) -> dict[str, str]:
    """Returns the rules that can match. The map is a size, a darts-clone trie, and NUL-terminated replacements."""
    content = base64.b64decode(character_map)
    trie_end = 4 + int.from_bytes(content[:4], "little")
    units, replacements = np.frombuffer(content[4:trie_end], "<u4").astype(np.int64), content[trie_end:]
    # A node's children, and its value, are at its base XOR their label. A unit that holds a value has bit 31 set.
    bases = np.arange(len(units)) ^ ((units >> 10) << ((units & 0x200) >> 6))
    labels, byte_values = units & 0x800000FF, np.arange(1, 256)
    rules, keys, nodes = {}, [b""], np.array([0])
    for _ in range(_MAX_CLUSTER_BYTES):
        children = bases[nodes, None] ^ byte_values
        parents, columns = np.nonzero(labels[children] == byte_values)
        keys = [keys[parent] + bytes([column + 1]) for parent, column in zip(parents, columns, strict=True)]
        nodes = children[parents, columns]
        for index in np.flatnonzero(units[nodes] & 0x100):
            start = units[bases[nodes[index]]] & 0x7FFFFFFF
            rules[keys[index].decode()] = replacements[start : replacements.index(0, start)].decode()
    return {text: replacement for text, replacement in rules.items() if len(text) <= _MAX_CLUSTER_LENGTH}
