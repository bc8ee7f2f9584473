"""Runs a bash script in which Python functions stand in for some commands. That starts no process for them."""

import os
import subprocess
from tempfile import TemporaryFile

# A call is one record: the exported variables, then each word. The answer is an exit status and the output.
_ASK = r"""
ask() {
  local name status said
  { for name in $(compgen -e); do printf '%s=%s\37' "$name" "${!name}"; done; printf '\36'; printf '%s\37' "$@"
    printf '\0'; } >&"$CALLS"
  IFS=' ' read -r -d '' status said <&"$ANSWERS"
  printf %s "$said"
  return "$status"
}
"""


class Failed(Exception):
    """The command exits with 1."""


def play(script, commands, cwd, env=None):
    """Each command gets its arguments and its environment, and returns its output. No two may run at once."""
    (from_shell, calls), (answers, to_shell) = os.pipe(), os.pipe()
    functions = "".join(f'{name}() {{ ask {name} "$@"; }}\n' for name in commands)
    text = f"CALLS={calls} ANSWERS={answers}\n{_ASK}{functions}{script}"
    with (
        TemporaryFile("w+", encoding="utf-8") as output,
        subprocess.Popen(
            ["bash", "-e", "-c", text], cwd=cwd, env=env, stdout=output, stderr=output, pass_fds=[calls, answers]
        ) as shell,
        os.fdopen(from_shell, encoding="utf-8") as asked,
        os.fdopen(to_shell, "w", encoding="utf-8") as answered,
    ):
        os.close(calls)
        os.close(answers)
        while call := "".join(iter(lambda: asked.read(1).strip("\0"), "")):
            variables, (name, *arguments) = (part.split("\37")[:-1] for part in call.split("\36"))
            try:
                answer = f"0 {commands[name](arguments, dict(text.split('=', 1) for text in variables)) or ''}"
            except Failed as error:
                answer = "1 "
                print(error, file=output, flush=True)
            print(answer, end="\0", file=answered, flush=True)
        shell.wait()
        output.seek(0)
        return subprocess.CompletedProcess(script, shell.returncode, output.read())
