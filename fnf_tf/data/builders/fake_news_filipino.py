"""Fake News Filipino, collected and labelled by Cruz, Tan and Cheng (2020)."""

import collections
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
import tensorflow_datasets as tfds

from fnf_tf.config.tables import TableOptions
from fnf_tf.data.builders.fetching import FetchingBuilder
from fnf_tf.data.labelled.labels import clean_label
from fnf_tf.data.labelled.reading import read_labelled
from fnf_tf.data.labelled.splits import get_paper_split
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError

# The articles leave no doubt of this order, though the paper's tables have it the other way round.
CLASSES = ("real", "fake")


class FakeNewsFilipino(FetchingBuilder):
    """3,206 news articles in Filipino, labelled by the outlet that published them, in the paper's split."""

    VERSION = tfds.core.Version("1.0.0")
    URL = "https://huggingface.co/datasets/jcblaise/fake_news_filipino/resolve/main/fakenews.zip"
    FILE_NAMES = ("fakenews.zip", "full.csv")
    ROWS_IN_CLASS = 1603

    def _info(self) -> tfds.core.DatasetInfo:
        features = {"text": tfds.features.Text(), "label": tfds.features.ClassLabel(names=CLASSES), "row": np.int64}
        return tfds.core.DatasetInfo(
            builder=self,
            description=self.__doc__,
            features=tfds.features.FeaturesDict(features),
            supervised_keys=("text", "label"),
            homepage="https://github.com/jcblaisecruz02/Tagalog-fake-news",
        )

    def _split_generators(self, manager: tfds.download.DownloadManager) -> dict[str, Any]:
        source = self.fetch_source(manager)
        with files.open_to_read(source) as stream:
            path = manager.extract(source) / "fakenews" / "full.csv" if zipfile.is_zipfile(stream) else source
        rows = [(article.text, clean_label(article.label)) for article in read_labelled(path, TableOptions())]
        # Published versions differ in their line endings, so the rows are checked instead of a hash.
        if collections.Counter(label for _, label in rows) != dict.fromkeys("01", self.ROWS_IN_CLASS):
            raise UserError(
                f"{source} lacks Fake News Filipino's {self.ROWS_IN_CLASS:,} rows in each class. Replace it."
            )
        train, test = get_paper_split(len(rows))
        return {"train": self._generate_examples(rows, train), "test": self._generate_examples(rows, test)}

    def _generate_examples(self, rows: list[tuple[str, str]], indexes: np.ndarray) -> Iterator[tuple[int, Any]]:
        for index in indexes.tolist():
            text, label = rows[index]
            yield index, {"text": text, "label": int(label), "row": index + 2}
