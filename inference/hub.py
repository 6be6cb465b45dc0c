"""Downloads from the Hugging Face hub into its client's cache."""

import errno
import io
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import httpx2

from inference.errors import DownloadFailed, NotSaved

Progress = Callable[[int, int], None]
"""Takes how many bytes of the weights have come, and how many there are."""

_DISK_TROUBLE = (errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.EACCES)


def download(
    name: str, files: Sequence[str], weight_files: Sequence[str], progress: Progress | None
) -> None:
    """Those of `files` that the model has, and the first of `weight_files`."""
    from huggingface_hub import hf_hub_download, list_repo_files

    repository, _, revision = name.partition("@")
    try:
        offered = list_repo_files(repository, revision=revision or None)
        weights = next((file for file in weight_files if file in offered), "")
        # The weights last, since their presence is taken to mean that all is here.
        for file in (*files, f"{weights}_data", weights):
            if file in offered:
                bar = _bar(progress) if progress and file == weights else None
                saved = hf_hub_download(repository, file, revision=revision or None, tqdm_class=bar)
                if file == weights:
                    _remove_killed_downloads(Path(saved).resolve())
    except (OSError, ValueError, httpx2.HTTPError) as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        if isinstance(error, OSError) and error.errno in _DISK_TROUBLE:
            raise NotSaved(
                f"Cannot save {name}: {cause}", fix="Check the disk and HF_HOME."
            ) from None
        raise DownloadFailed(
            f"Cannot download {name}: {cause}",
            fix="Check the name and the network, or name a folder that holds the model.",
        ) from None


def _remove_killed_downloads(blob: Path) -> None:
    """The client never resumes one, and never deletes it."""
    for part in blob.parent.glob(f"{blob.name}.*.incomplete"):
        part.unlink(missing_ok=True)


def _bar(progress: Progress) -> Any:
    from tqdm import tqdm

    class Bar(tqdm):  # type: ignore[type-arg]
        def __init__(self, **options: Any) -> None:
            options.update(file=io.StringIO(), disable=False)
            super().__init__(**options)

        def update(self, n: float | None = 1) -> None:
            super().update(n)
            progress(int(self.n), int(self.total or 0))

        def update_transfer(self, *_: Any, **__: Any) -> None:
            """Without this and the next, a download through Xet would open a second bar."""

        set_transfer_postfix_str = update_transfer

    return Bar
