"""Settings of `serve`."""

from dataclasses import dataclass

from fnf_tf.config.constants import DETECTOR_HELP
from fnf_tf.config.options import NAMES, Options, option
from fnf_tf.utils.errors import UserError


@dataclass(frozen=True)
class ServeConfig(Options):
    """The flags of `fnf serve`. Each field's help text describes it."""

    model: str = option("", DETECTOR_HELP, exists=True)
    backend: str = option("", "A TensorFlow Serving's REST address, such as http://localhost:8501, to score with.")
    host: str = option("127.0.0.1", "The address to listen on. 0.0.0.0 admits other machines, without a password.")
    port: int = option(8080, "The port to listen on; 0 picks a free one.", most=65535)
    allowed_hosts: NAMES = option(
        (),
        "Names, besides loopback, that the Host and Origin headers may have, such as a reverse proxy's; * allows any. "
        "Unless given, a server on loopback allows no other, and one on another address allows any.",
    )
    max_queued: int = option(1024, "Articles that may wait in a queue. Beyond that, a request gets 429.", least=1)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.model and self.backend:
            raise UserError("The backend has its own model. Pass --model or --backend.")
        if self.backend and not self.backend.startswith(("http://", "https://")):
            raise UserError(f"--backend={self.backend} is not a URL. Write it as http://localhost:8501.")
        for name in self.allowed_hosts:
            if "/" in name or ("*" in name and name != "*"):
                raise UserError(f"--allowed_hosts={name} is not a host name. Write it as news.example.org, or as *.")
