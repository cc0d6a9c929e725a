"""Detects which vendor's files a directory holds by their content, and reads them."""

import re
import warnings
from collections.abc import Collection
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Final

from touchline.operators.errors import InputError
from touchline.replay.formats.vendors import HEADER_BYTES, VENDORS, DataKind, FileSignature, Vendor
from touchline.replay.io.files import MAX_FILES, check_file_size, read_prefix
from touchline.replay.recording import Recording

PROVIDERS: Final = sorted({vendor.provider for vendor in VENDORS})

FileHeaders = dict[Path, str]


def read_file_headers(directory: Path, *patterns: str) -> FileHeaders:
    """Return the first HEADER_BYTES of the files that match `patterns`, in natural sort order."""
    paths = list(islice(chain(*map(directory.glob, patterns)), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise InputError(f"{directory} has over {MAX_FILES} files: give the directory of one match")
    paths = [path for path in paths if path.is_file() and not path.name.startswith(".")]
    paths.sort(key=lambda path: re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path)))
    return {path: read_prefix(path, HEADER_BYTES).decode("utf-8-sig", "replace") for path in paths}


def find_vendors(headers: FileHeaders, kind: DataKind) -> list[Vendor]:
    """Return the vendors whose data file of `kind` is among `headers`."""
    return [
        vendor
        for vendor in VENDORS
        if vendor.kind == kind and _match_files(vendor.signatures[0], headers)
    ]


def has_vendor_file(headers: FileHeaders) -> bool:
    """Return whether any file is a vendor's data or metadata."""
    return any(
        _match_files(signature, headers) for vendor in VENDORS for signature in vendor.signatures
    )


def read_vendor_recording(
    headers: FileHeaders, kind: DataKind, providers: Collection[str]
) -> Recording | None:
    """Read the vendor files of `kind`, preferring `providers`. Return None if there are none."""
    vendor = _select_vendor(headers, kind, providers)
    if vendor is None:
        return None
    arguments = [_select_files(vendor, signature, headers) for signature in vendor.signatures]
    try:
        # kloppy warns of its guesses, which the cleaning steps validate.
        with warnings.catch_warnings(action="ignore"):
            recording = vendor.read(*arguments)
    except InputError:
        raise
    except Exception as error:  # kloppy propagates any exception that its parsers raise.
        raise InputError(
            f"{_find_data_file(vendor, headers)} cannot be read as {vendor.provider} {kind}, "
            f"with the files beside it: {type(error).__name__}: {error!s:.200}"
        ) from error
    return replace(recording, source=f"{vendor.provider} {kind}")


def _select_vendor(
    headers: FileHeaders, kind: DataKind, providers: Collection[str]
) -> Vendor | None:
    detected = find_vendors(headers, kind)
    vendors = [vendor for vendor in detected if vendor.provider in providers] or detected
    if len(vendors) > 1:
        choices = ", ".join(
            f"{vendor.provider} in {_find_data_file(vendor, headers).name}" for vendor in vendors
        )
        raise InputError(f"there is {kind} from {choices}: choose with --provider, or keep one")
    return vendors[0] if vendors else None


def _select_files(
    vendor: Vendor, signature: FileSignature, headers: FileHeaders
) -> list[Path] | Path | None:
    """Return the argument of `vendor.read` that corresponds to `signature`."""
    paths = [path.absolute() for path in _match_files(signature, headers)]
    for path in paths:
        check_file_size(path)
    if not paths and signature.cardinality != "optional":
        raise InputError(
            f"the {vendor.provider} {vendor.kind} needs its {signature.name} file beside it"
        )
    if signature.cardinality == "several":
        return paths
    if len(paths) > 1:
        raise InputError(
            f"both {paths[0]} and {paths[1]} look like {vendor.provider} {signature.name}: "
            "a directory must hold one match"
        )
    return paths[0] if paths else None


def _find_data_file(vendor: Vendor, headers: FileHeaders) -> Path:
    return _match_files(vendor.signatures[0], headers)[0]


def _match_files(signature: FileSignature, headers: FileHeaders) -> list[Path]:
    return [
        path
        for path, header in headers.items()
        if all(re.search(pattern, header, re.DOTALL) for pattern in signature.patterns)
    ]
