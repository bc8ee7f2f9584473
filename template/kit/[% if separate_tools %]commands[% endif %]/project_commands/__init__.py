"""Starts a tool in a second environment, inside the project's own. The project's pins do not apply there."""

import json
import os
import signal
import subprocess
import sys
import sysconfig
from importlib.metadata import distribution, version
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

_ENVIRONMENT = Path(sys.prefix, "tools")
_DBT = ("dbt-adapters", "dbt-bigquery", "dbt-common", "dbt-core")
# These are about the project's lock file. uv would refuse the tools, which have none.
_FOR_THE_PROJECT_ONLY = ("UV_FROZEN", "UV_LOCKED")
# For a script, uv uses the project's package index, but not its constraints or overrides.
_SCRIPT = """\
# /// script
# dependencies = {dependencies}
# [tool.uv]
# exclude-dependencies = ["dbt-core-experimental-parser"]
# sources.project-tools = {{ path = {kit}, editable = false }}
# ///
"""


def main() -> None:
    _install_tools()
    scripts = sysconfig.get_path("scripts", "venv", {"base": str(_ENVIRONMENT)})
    command = [str(Path(scripts, Path(sys.argv[0]).stem)), *sys.argv[1:]]
    # `dbt-local exec` starts the project's own programs, with the project's versions.
    os.environ["KIT_PROJECT_SCRIPTS"] = sysconfig.get_path("scripts")
    if os.name != "nt":
        os.execv(command[0], command)
    # Windows cannot replace a process. Ctrl-C reaches the tool too, which decides when to stop.
    signal.signal(signal.SIGINT, lambda *_: None)
    sys.exit(subprocess.call(command))


def _install_tools() -> None:
    """While the tools and dbt stay the same, uv only checks that, and needs no network."""
    kit, script = _kit_folder(), Path(sys.prefix, "tools.py")
    dependencies = ["project-tools", *(f"{name}=={version(name)}" for name in _DBT)]
    text = _SCRIPT.format(dependencies=json.dumps(dependencies), kit=json.dumps(str(kit), ensure_ascii=False))
    if not (_ENVIRONMENT.exists() and script.exists() and script.read_text(encoding="utf-8") == text):
        print(f"Installing the tools in {_ENVIRONMENT} ...", file=sys.stderr)
        script.write_text(text, encoding="utf-8")

    variables = {name: value for name, value in os.environ.items() if name not in _FOR_THE_PROJECT_ONLY}
    variables["VIRTUAL_ENV"] = str(_ENVIRONMENT)
    options = ["--script", str(script), "--active", "--inexact", "--quiet", "--python", sys.executable]
    command = [os.environ.get("UV", "uv"), "sync", *options]
    try:
        subprocess.run(command, cwd=kit.parent, env=variables, stdin=subprocess.DEVNULL, check=True)
    except FileNotFoundError:
        _stop("uv is not on the PATH, and it installs the tools. Start this command with `uv run`.")
    except subprocess.CalledProcessError:
        _stop(f"uv could not install the tools in {_ENVIRONMENT}. Fix the cause above, and run this again.")
    except KeyboardInterrupt:
        sys.exit(130)


def _kit_folder() -> Path:
    """This package is a copy, and uv recorded where it came from."""
    origin = json.loads(distribution("project-commands").read_text("direct_url.json") or "")
    address = urlsplit(origin["url"])
    server = f"//{address.netloc}" if address.netloc else ""
    return Path(url2pathname(server + address.path)).parent


def _stop(message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(2)
