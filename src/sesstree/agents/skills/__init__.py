"""The skills, written once for every agent."""

from pathlib import Path

from sesstree.agents import settings
from sesstree.agents.base import Change, Site

NAMES = ("conclude", "merge", "detour", "handoff")


def install(site: Site, folder: Path) -> list[Change]:
    changes = []
    # Some agents run commands in a login shell, which can reset the PATH.
    where = f"\nIf the shell cannot find sess, call it as `{site.executable}`.\n" * (
        site.shell_name == "sess"
    )
    for name in NAMES:
        source = Path(__file__).with_name(f"{name}.md").read_text("utf-8")
        text = source.replace("{sess}", site.shell_name) + where + f"\n<!-- {settings.OWNED} -->\n"
        changes += settings.put_owned(site, folder / name / "SKILL.md", text, "skills")
    return changes


def uninstall(site: Site, folder: Path) -> list[Change]:
    return [
        change
        for name in NAMES
        for change in settings.remove_owned(site, folder / name / "SKILL.md", "skills")
    ]
