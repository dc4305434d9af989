"""Kaggle's competitions, through `kagglehub`."""

import csv
import re
import shutil
import sys
import zipfile
from contextlib import redirect_stdout
from pathlib import Path

from spio.core.extras import optional_library
from spio.data.sources.cache import Fetched, cached
from spio.runtime.errors import InputError

# Each file's name here, and the names that competitions give it (Titanic's sample is
# gender_submission.csv). Older competitions zip every file.
_FILES = {
    "train.csv": r"train(ing)?",
    "test.csv": r"test",
    "sample_submission.csv": r".*submission.*",
}
_CREDENTIALS = (
    "Create an API token at https://www.kaggle.com/settings and put it in the environment "
    "variable KAGGLE_API_TOKEN."
)


def fetch_competition(slug: str) -> Fetched:
    if not re.fullmatch(r"\w[\w-]*", slug):
        raise InputError(
            f"'{slug}' is not a Kaggle competition's name. Use the last part of its address, "
            "such as spaceship-titanic."
        )
    folder = cached(f"kaggle-{slug}", lambda draft: _gather(slug, _download(slug), draft))
    train, test = folder / "train.csv", folder / "test.csv"
    if not test.exists():
        return Fetched(train)
    withheld = set(_header(train)) - set(_header(test))
    return Fetched(train, {"target": withheld.pop()} if len(withheld) == 1 else {}, test)


def _download(slug: str) -> Path:
    kagglehub = optional_library("kagglehub", "kaggle")
    import requests

    try:
        with redirect_stdout(sys.stderr):  # it reports progress on standard output
            return Path(kagglehub.competition_download(slug))
    except kagglehub.exceptions.UnauthenticatedError:
        raise InputError(f"Kaggle needs an account to download '{slug}'. {_CREDENTIALS}") from None
    except kagglehub.exceptions.BackendError as error:  # in Kaggle's notebooks, for any refusal
        raise InputError(
            f"Kaggle refused '{slug}' ({str(error)[:300]}). Check the name, and accept the rules "
            f"at https://www.kaggle.com/competitions/{slug}/rules. In a Kaggle notebook, add the "
            "competition with 'Add Input'."
        ) from None
    except requests.HTTPError as error:
        status = None if error.response is None else error.response.status_code
        raise InputError(_refusal(slug, status)) from None
    except (requests.RequestException, kagglehub.exceptions.DataCorruptionError):
        raise InputError(
            f"Cannot reach Kaggle for '{slug}', which is not in the cache. Check the network or "
            "proxy, or copy SPIO's cache from a machine that has it."
        ) from None
    except ValueError as error:  # an unreadable kaggle.json, or an archive of an unknown kind
        raise InputError(f"Cannot download '{slug}' from Kaggle: {error}") from None


def _refusal(slug: str, status: int | None) -> str:
    if status == 401:
        return f"Kaggle rejected your credentials. {_CREDENTIALS}"
    if status == 403:
        return (
            f"Kaggle does not let your account download '{slug}'. Accept the rules at "
            f"https://www.kaggle.com/competitions/{slug}/rules and try again."
        )
    if status == 404:
        return f"Kaggle has no competition '{slug}'. Use the last part of its address."
    return f"Kaggle answered the request for '{slug}' with status {status}. Try again later."


def _gather(slug: str, download: Path, folder: Path) -> None:
    files = sorted(download.rglob("*"), key=lambda file: (len(file.parts), file.name))
    for name, stem in _FILES.items():
        pattern = re.compile(rf"{stem}\.(csv|csv\.zip|zip)", re.IGNORECASE)
        for file in files:
            if file.is_file() and pattern.fullmatch(file.name) and _copy(file, folder / name):
                break
    if not (folder / "train.csv").exists():
        raise InputError(
            f"The competition '{slug}' has no train.csv. Its files are in {download}; name the "
            "table with data.path, or with `file` in a card."
        )


def _copy(file: Path, to: Path) -> bool:
    """Copy a CSV file, or the only one in a zip file. False if there is no such table."""
    if file.suffix.lower() != ".zip":
        shutil.copyfile(file, to)
        return True
    try:
        return _unzip(file, to)
    except zipfile.BadZipFile:
        raise InputError(f"{file} is damaged. Delete its folder to download it again.") from None


def _unzip(file: Path, to: Path) -> bool:
    with zipfile.ZipFile(file) as archive:
        names = [name for name in archive.namelist() if not name.startswith("__MACOSX")]
        tables = [name for name in names if name.lower().endswith(".csv")]
        if len(tables) == 1:
            with archive.open(tables[0]) as source, to.open("wb") as copy:
                shutil.copyfileobj(source, copy)
    return len(tables) == 1


def _header(file: Path) -> list[str]:
    with file.open(encoding="utf-8-sig", errors="replace", newline="") as stream:
        return next(csv.reader(stream), [])
