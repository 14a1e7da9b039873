"""Each peer's own virtual environment, made on first use."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from benchmarks.workbench import ROOT

# The first package names the peer. Unpinned: the comparison is with what users would get today.
PACKAGES = {
    "sklearn": ["scikit-learn", "pandas", "fastapi", "uvicorn[standard]"],
    "intelex": ["scikit-learn-intelex"],
    "glum": ["glum"],
    "mlserver": ["mlserver", "mlserver-sklearn", "pandas", "httptools"],
    "h2o": ["h2o"],
}
HOME = ROOT / ".venv-peers"


@cache
def peer_python(peer: str) -> Path | None:
    """The peer's interpreter, or None where it cannot be installed."""
    python = HOME / peer / "bin/python"
    stamp = HOME / peer / "installed"
    if not stamp.exists():
        print(f"Installing {peer} into {HOME / peer}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", HOME / peer], check=True)
        install = ["nice", str(python), "-m", "pip", "install", "--quiet", *PACKAGES[peer]]
        if subprocess.run(install, stdout=sys.stderr).returncode:
            return None
        stamp.touch()
    return python


def installed_versions() -> list[str]:
    versions = []
    for peer, packages in PACKAGES.items():
        name = packages[0]
        pattern = f"lib/*/site-packages/{name.replace('-', '_')}-*.dist-info"
        for record in (HOME / peer).glob(pattern):
            _, _, version = record.stem.partition("-")
            versions.append(f"{name} {version}")
    return versions
