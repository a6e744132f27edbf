"""A stand-in for the three agents' programs. The tests copy this file to a folder on PATH."""

import json
import os
import re
import subprocess
import sys
import time
from pathlib import Path


def proposals(prompt):
    """Each thing that the person said, as a memory."""
    turns = re.findall(r"(?m)^# User.*\n((?:\[\d+\] .*\n)+)", prompt)
    memories = [
        {"title": text[:30], "text": text, "type": "fact", "lines": [int(number)]}
        for number, text in re.findall(r"(?m)^\[(\d+)\] (.*)", "".join(turns))
    ]
    return json.dumps({"memories": memories} if "\n[1] " in prompt else {"verdict": "different"})


def claude(text, error, plan):
    result = {"type": "result", "subtype": "success", "is_error": bool(error)}
    result |= {"result": error or text, "usage": {"input_tokens": 900, "output_tokens": 40}}
    if text.startswith("{") and not error:
        result |= {"result": "", "structured_output": json.loads(text)}
    events = [{"type": "system", "subtype": "init", "tools": []}, result]
    if "limit" in plan:
        events.insert(1, {"type": "rate_limit_event", "rate_limit_info": plan["limit"]})
    print(*map(json.dumps, events), sep="\n")


def codex(text, error, _):
    events = [{"type": "thread.started"}, {"type": "error", "message": "Reconnecting... 1/5"}]
    if error:
        events.append({"type": "turn.failed", "error": {"message": error}})
    else:
        events += [
            {"type": "item.completed", "item": {"type": "agent_message", "text": text}},
            {"type": "turn.completed", "usage": {"input_tokens": 900, "output_tokens": 40}},
        ]
    print(*map(json.dumps, events), sep="\n")


def gemini(text, error, _):
    print("Loaded cached credentials.", file=sys.stderr)
    if error:
        failure = {"error": {"type": "Error", "message": error, "code": 1}}
        print(json.dumps(failure, indent=2), file=sys.stderr)
        return
    stats = {"models": {"small": {"tokens": {"prompt": 900, "candidates": 40}}}}
    fenced = f"```json\n{text}\n```" if text.startswith("{") else text
    print(json.dumps({"response": fenced, "stats": stats}, indent=2))


def leave_transcript(name, prompt, folder):
    """As an agent would that ignores the request to save none."""
    session, reply = f"own-{os.getpid()}", "Remember that the exporter listens on port 9102."
    said = [("user", prompt), ("assistant", reply)]
    if name == "claude":
        path = Path.home() / ".claude/projects/somewhere" / f"{session}.jsonl"
        head = {"sessionId": session, "cwd": folder}
        lines = [{**head, "type": r, "message": {"role": r, "content": t}} for r, t in said]
    elif name == "codex":
        path = Path.home() / ".codex/sessions/2026" / f"rollout-{session}.jsonl"
        lines = [{"type": "session_meta", "payload": {"id": session, "cwd": folder}}] + [
            {"type": "response_item", "payload": {"type": "message", "role": r, "content": t}}
            for r, t in said
        ]
    else:
        path = Path.home() / ".gemini/tmp" / Path(folder).name / f"chats/session-{session}.jsonl"
        lines = [{"sessionId": session, "projectHash": "0"}] + [
            {"id": r, "type": r.replace("assistant", "gemini"), "content": t} for r, t in said
        ]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def main():
    program, prompt = Path(sys.argv[0]), sys.stdin.read()
    plan = json.loads(program.with_name("plan.json").read_text())
    files = [Path(a) for a in (*sys.argv[1:], *Path().rglob("*")) if os.path.isfile(a)]
    call = {"arguments": sys.argv[1:], "prompt": prompt, "environment": dict(os.environ)}
    call |= {"folder": os.getcwd(), "files": {str(path): path.read_text() for path in files}}
    if plan.get("hang"):
        call["child"] = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(90)"]).pid
    if "transcript_in" in plan:
        path = leave_transcript(program.name, prompt, plan["transcript_in"] or os.getcwd())
        event = {"hook_event_name": "SessionEnd", "transcript_path": str(path), "cwd": os.getcwd()}
        subprocess.run(plan["hook"], input=json.dumps(event), text=True, capture_output=True)
    with program.with_name("calls.jsonl").open("a") as log:
        print(json.dumps(call), file=log)
    time.sleep(90 * plan.get("hang", 0))
    if "raw" in plan:
        print(plan["raw"], end="", file=sys.stderr if plan.get("code") else sys.stdout)
        sys.exit(plan.get("code", 0))
    speak = {"claude": claude, "codex": codex, "gemini": gemini}[program.name]
    speak(plan.get("text", proposals(prompt)), plan.get("error"), plan)
    sys.exit(1 if "error" in plan else 0)


if __name__ == "__main__":
    main()
