"""Save a study that came as text. Only a file that Runback wrote, and nobody has changed, gives way unasked."""

from pathlib import Path

from runback.cluster.upload import digest_of
from runback.errors import WrongCall
from runback.stored import write_private
from runback.study.state import folder_of
from runback.text import parse_toml
from runback.wording import option


def save_study(path: Path, text: str, *, overwrite: bool) -> None:
    if path.suffix.lower() != ".toml":
        raise WrongCall(f"A study is saved as a TOML file, and {path.name} is none.", "End its name with .toml.")
    text = text.removeprefix("\ufeff")
    parse_toml(text, "The study's text")
    content, ours = text.encode(), folder_of(path) / "written"
    if path.exists():
        before = path.read_bytes()
        if before == content:
            return
        if not overwrite and not (ours.is_file() and ours.read_text() == digest_of(before)):
            problem = f"{path} already exists, and was left as it is."
            raise WrongCall(problem, f"Choose another path, or set {option('overwrite')}.")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    write_private(ours, digest_of(content))
