"""Short ways through the loop, for tests that are about something else."""

import json


def conclusion(summary="Expiry is compared in local time.", *lessons, cause="Verified: the clock is naive."):
    listed = "".join(f"- {lesson}\n" for lesson in lessons)
    return f"## Summary\n\n{summary}\n\n## Cause\n\n{cause}\n" + (
        f"\n## Lessons\n\n{listed}" if lessons else ""
    )


def conclude(box, name, summary="Expiry is compared in local time.", *lessons, merge=False, **options):
    flags = ["--merge"] if merge else []
    return box.sess("conclude", name, "--file", "-", *flags, stdin=conclusion(summary, *lessons), **options)


def branches(box, *flags):
    return {branch["name"]: branch for branch in box.json("log", *flags)["branches"]}


def session_of(box, name):
    return branches(box)[name]["sessions"][-1]


def hook(box, log, event="UserPromptSubmit", env=None, **fields):
    """Call the hook for a hand-made transcript. Returns the text for the model and the notice."""
    sent = {
        "hook_event_name": event,
        "session_id": log.id,
        "transcript_path": str(log.path),
        "cwd": str(log.cwd),
    }
    done = box.sess("hook", "claude", stdin=json.dumps(sent | fields), env=env)
    assert not done.stderr
    answer = json.loads(done.stdout or "{}")
    return answer.get("hookSpecificOutput", {}).get("additionalContext", ""), answer.get("systemMessage", "")


def prompt(box, log, text="go on", tokens=1000):
    """One turn of a hand-made transcript, with the hook's text recorded as the agent records it."""
    context, _ = hook(box, log)
    log.user(text)
    if context:
        log.hook(context)
    log.assistant(f"re: {text}", tokens)
    return context
