"""Work that dbt repeats on every call, and that one process can do once. It changes no result."""

from dbt_common.behavior_flags import BehaviorFlagRendered
from dbt_common.clients.jinja import MacroFuzzEnvironment


def share_work_between_dbt_runs():
    # For each flag, dbt reads the source of every frame on the stack, only to name a module in a warning.
    BehaviorFlagRendered._default_source = staticmethod(lambda: "dbt")
    compile_template, compiled = MacroFuzzEnvironment.compile, {}

    def compile_once(environment, source, *arguments, **options):
        if not isinstance(source, str) or arguments or options:
            return compile_template(environment, source, *arguments, **options)
        key = type(environment), environment.undefined.__name__, source
        if key not in compiled:
            compiled[key] = compile_template(environment, source)
        return compiled[key]

    MacroFuzzEnvironment.compile = compile_once
