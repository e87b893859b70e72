from sesstree.agents import standing


def test_a_skill_whose_description_is_an_alias_bomb_is_passed_over(box):
    levels = "".join(f"l{n}: &l{n} [{', '.join([f'*l{n - 1}'] * 9)}]\n" for n in range(1, 7))
    box.write("skills/bomb/SKILL.md", f"---\nl0: &l0 x\n{levels}name: bomb\ndescription: *l6\n---\n")
    box.write("skills/plain/SKILL.md", "---\nname: plain\ndescription: Does a thing.\n---\n")
    assert [skill.name for skill in standing.skills([box.project / "skills"])] == ["plain"]
