"""Groups texts that are duplicates or near-duplicates of one another, in about linear time."""

from collections.abc import Hashable, Iterable, Sequence

import numpy as np
import scipy.sparse

from fnf_tf.tokenization.plain import compute_fingerprint

# A shingle is a run of this many letters and digits: two or three words, in any script.
_SHINGLE_LENGTH = 14
_SAMPLING_INTERVAL = 4
_MULTIPLIER = np.uint64(0x9E3779B97F4A7C15)
# Two texts are near-duplicates if they share this fraction of the shorter one's shingles, and at least this many.
_MIN_SHARED_FRACTION = 0.5
_MIN_SHARED_SHINGLES = 4
# A shingle in this fraction of all the texts, and in at least this many, is from a byline or a template.
_BOILERPLATE_FRACTION = 0.2
_MIN_BOILERPLATE_TEXTS = 12

Link = tuple[int, int]


def find_duplicate_links(texts: Sequence[str]) -> list[Link]:
    """Returns pairs of indexes that connect each of `texts` to its duplicates, directly or transitively."""
    fingerprints = [compute_fingerprint(text) for text in texts]
    return [
        *link_equal_keys(fingerprints),
        *_link_near_duplicates([compute_shingles(fingerprint) for fingerprint in fingerprints]),
    ]


def link_equal_keys(keys: Iterable[Hashable]) -> list[Link]:
    """Returns pairs of indexes that connect equal `keys`. Empty keys are not connected."""
    first_indexes: dict[Hashable, int] = {}
    return [(first_indexes.setdefault(key, index), index) for index, key in enumerate(keys) if key]


def find_linked_groups(count: int, links: Sequence[Link]) -> np.ndarray:
    """Returns a group number for each of `count` texts: the connected components of `links`."""
    endpoints = np.array(links, int).reshape(-1, 2).T
    graph = scipy.sparse.coo_array((np.ones(len(links)), tuple(endpoints)), shape=(count, count))
    groups: np.ndarray = scipy.sparse.csgraph.connected_components(graph, directed=False)[1]
    return groups


def compute_shingles(text: str, length: int = _SHINGLE_LENGTH, interval: int = _SAMPLING_INTERVAL) -> np.ndarray:
    """Returns the hashes of about one in `interval` of the distinct runs of `length` characters."""
    characters = np.frombuffer(text.encode("utf-32-le"), np.uint32)
    count = max(len(characters) - length + 1, 0)
    hashes = np.zeros(count, np.uint64)
    for offset in range(length):
        hashes = (hashes + characters[offset : offset + count]) * _MULTIPLIER
    # Sampled by value, so that all texts keep the same shingles.
    return np.unique(hashes[hashes < 2**64 // interval])


def _link_near_duplicates(shingles: list[np.ndarray]) -> list[Link]:
    count = len(shingles)
    text_indexes = np.repeat(np.arange(count), [len(hashes) for hashes in shingles])
    _, columns, frequencies = np.unique(np.concatenate(shingles), return_inverse=True, return_counts=True)
    is_informative = frequencies[columns] < max(_MIN_BOILERPLATE_TEXTS, _BOILERPLATE_FRACTION * count)
    text_indexes, columns = text_indexes[is_informative], columns[is_informative]
    incidence = scipy.sparse.csr_array(
        (np.ones(len(text_indexes), np.int32), (text_indexes, columns)), shape=(count, len(frequencies))
    )
    sizes = np.bincount(text_indexes, minlength=count)

    # Each text with a shingle is paired only with the next one that has it: all pairs would be quadratic.
    order = np.argsort(columns, kind="stable")
    neighbours = columns[order][1:] == columns[order][:-1]
    pairs, pair_counts = np.unique(
        (text_indexes[order][:-1] * count + text_indexes[order][1:])[neighbours], return_counts=True
    )
    left, right = np.divmod(pairs, count)
    shorter = np.minimum(sizes[left], sizes[right])
    is_candidate = pair_counts >= shorter * _MIN_SHARED_FRACTION / 10
    left, right, shorter = left[is_candidate], right[is_candidate], shorter[is_candidate]
    shared = incidence[left].multiply(incidence[right]).sum(axis=1)
    is_near_duplicate = shared >= np.maximum(_MIN_SHARED_SHINGLES, _MIN_SHARED_FRACTION * shorter)
    return list(zip(left[is_near_duplicate].tolist(), right[is_near_duplicate].tolist(), strict=True))
