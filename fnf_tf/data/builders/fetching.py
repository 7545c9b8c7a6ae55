"""A TFDS builder whose one source file is given, stored manually, or downloaded."""

import contextlib
import http.client
import shutil
import sys
import urllib.parse
from typing import Any, ClassVar

import tensorflow_datasets as tfds
from tqdm import tqdm

from fnf_tf.data.io.urls import is_url, open_url
from fnf_tf.utils import files
from fnf_tf.utils.errors import UserError
from fnf_tf.utils.files import Path

_TIMEOUT_SECONDS = 60


class FetchingBuilder(tfds.core.GeneratorBasedBuilder, skip_registration=True):  # type: ignore[call-arg]
    """Base class of the builders.

    Example: `tfds.load("fake_news_filipino", builder_kwargs={"source": "full.csv"})`.

    Args:
        source: A local file or a mirror's URL, to use instead of `URL`.
        **kwargs: The arguments of any TFDS builder.
    """

    MANUAL_DOWNLOAD_INSTRUCTIONS = "Optional: a source file that is in manual_dir is not downloaded."
    URL: ClassVar[str]
    # The accepted names in the manual directory. The first is that of the file at `URL`.
    FILE_NAMES: ClassVar[tuple[str, ...]]

    def __init__(self, *, source: str = "", **kwargs: Any) -> None:
        self._source = str(source)
        super().__init__(**kwargs)

    def download_and_prepare(self, **kwargs: Any) -> None:
        # TFDS prints its progress to standard output, which is for a command's results.
        with contextlib.redirect_stdout(sys.stderr):
            super().download_and_prepare(**kwargs)

    def fetch_source(self, manager: tfds.download.DownloadManager) -> Path:
        """Returns the path of the source file, which is downloaded into `manager`'s directory if necessary."""
        url = self._source or self.URL
        if not is_url(url):
            return Path(url)
        manual_directory = Path(self.data_dir_root) / "downloads" / "manual"
        # TFDS asserts that the manual directory exists and is not empty.
        with contextlib.suppress(AssertionError):
            manual_directory = manager.manual_dir
        for name in () if self._source else self.FILE_NAMES:
            if (manual_directory / name).exists():
                return manual_directory / name
        file_name = urllib.parse.urlsplit(url).path.rpartition("/")[2]
        target = Path(manager.download_dir) / f"{files.compute_sha256(url)[:16]}-{file_name}"
        try:
            if not target.exists():
                _download_file(url, target)
        except (OSError, ValueError, http.client.HTTPException) as error:
            raise UserError(
                f"{url} cannot be downloaded ({error}). Fetch it another way, "
                f"and put it at {manual_directory / self.FILE_NAMES[0]}."
            ) from None
        return target


def _download_file(url: str, target: Path) -> None:
    """TFDS's downloader cannot set a User-Agent."""
    with open_url(url, _TIMEOUT_SECONDS) as response, files.stage_file(target) as stream:
        with tqdm.wrapattr(response, "read", response.length, desc="Downloading", delay=2, disable=None) as source:
            shutil.copyfileobj(source, stream)
        if response.length:
            raise ConnectionError(f"the connection closed with {response.length:,} bytes left")
