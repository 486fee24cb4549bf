"""Writes the .msg files of one PX4 release from layouts.txt. The build runs it, so it needs no packages."""

import argparse
from pathlib import Path

TABLE = Path(__file__).with_name("layouts.txt")


def definitions(table: str, release: str) -> dict[str, list[str]]:
    """The lines of each message's .msg file, by message name."""
    rows = [row for line in table.splitlines() if (row := line.partition("#")[0].strip())]
    releases = rows[0].split()[1:]
    if release not in releases:
        raise ValueError(f"PX4 release '{release}' is unknown: choose one of {', '.join(releases)}.")

    messages: dict[str, list[str]] = {}
    lines: list[str] = []
    for row in rows[1:]:
        statement, _, only = row.partition("@")
        if not set(only.split()) <= set(releases):
            raise ValueError(f"'{row}' names a release that the table lacks: use {', '.join(releases)}.")
        if only and release not in only.split():
            continue
        keyword, *words = statement.split()
        if keyword == "message":
            lines = messages[words[0]] = []
        elif keyword == "version":
            lines.append(f"uint32 MESSAGE_VERSION = {dict(zip(releases, words, strict=True))[release]}")
        else:
            lines.extend(f"{keyword} {name}" for name in words)
    return messages


def write_messages(messages: dict[str, list[str]], folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for path in folder.glob("*.msg"):
        if path.stem not in messages:
            path.unlink()
    for name, lines in messages.items():
        path = folder / f"{name}.msg"
        text = "\n".join(lines) + "\n"
        # A fresh time stamp would recompile the whole package.
        if not path.exists() or path.read_text(encoding="utf-8") != text:
            path.write_text(text, encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("release", help="such as 1.16")
    parser.add_argument("folder", type=Path, nargs="?", help="where the files go; without it, only check the release")
    arguments = parser.parse_args()
    try:
        messages = definitions(TABLE.read_text(encoding="utf-8"), arguments.release)
    except ValueError as error:
        parser.exit(2, f"{error}\n")
    if arguments.folder is not None:
        write_messages(messages, arguments.folder)


if __name__ == "__main__":
    main()
