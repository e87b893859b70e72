"""What is shipped works outside the checkout."""

import subprocess
import sys
import sysconfig
import zipfile

from support import pinned


def test_the_wheel_runs_the_demo(box):
    build = [
        sys.executable,
        "-m",
        "hatchling",
        "build",
        "--target",
        "wheel",
        "--directory",
        box.temp / "dist",
    ]
    subprocess.run(build, cwd=pinned.REPOSITORY, check=True, capture_output=True)
    [wheel] = (box.temp / "dist").glob("*.whl")
    environment = box.temp / "venv"
    box.run(sys.executable, "-m", "venv", "--without-pip", environment)
    [packages] = environment.glob("lib/*/site-packages")
    zipfile.ZipFile(wheel).extractall(packages)
    # The dependencies are borrowed. A path in a .pth file does not bring the checkout's own .pth along.
    (packages / "dependencies.pth").write_text(sysconfig.get_path("purelib"))

    python = environment / "bin/python"
    assert box.run(python, "-c", "import sesstree; print(sesstree.__file__)").stdout.startswith(str(packages))
    assert "Merged debug-auth into main." in box.run(python, "-m", "sesstree", "demo").stdout
    assert len(box.run(python, "-m", "sesstree", "templates").stdout.splitlines()) == 7
