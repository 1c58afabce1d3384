import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent


def test_the_wheel_has_every_source_and_data_file(tmp_path):
    junk = shutil.ignore_patterns("__pycache__", "*.egg-info")
    for folder in ("src", "rules"):
        shutil.copytree(ROOT / folder, tmp_path / folder, ignore=junk, symlinks=True)
    shutil.copy(ROOT / "pyproject.toml", tmp_path)
    (tmp_path / "src/migrator/rules").unlink()  # A checkout on Windows has no such link.
    wanted = {
        f"{prefix}{path.relative_to(tmp_path / folder).as_posix()}"
        for folder, prefix in (("src", ""), ("rules", "migrator/rules/"))
        for path in (tmp_path / folder).rglob("*")
        if path.is_file()
    }
    subprocess.run([sys.executable, "-m", "build", "--wheel"], cwd=tmp_path, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("dist/*.whl")
    assert {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name} == wanted
