"""Runs a microbatch model only for the times that its inputs have rows for."""

from copy import deepcopy
from typing import Any

from dbt.events.types import JinjaLogInfo
from dbt.task.run import MicrobatchModelRunner
from dbt_common.events.functions import fire_event

_dbts_batches = MicrobatchModelRunner.get_batches


def skip_batches_without_rows() -> None:
    MicrobatchModelRunner.get_batches = _batches_with_rows  # type: ignore[assignment, method-assign]


def _batches_with_rows(runner: Any, model: Any) -> dict[int, Any]:
    builder, manifest = runner.get_microbatch_builder(model), runner.parent_task.manifest
    parents = [manifest.expect(id) for id in model.depends_on_nodes]
    inputs = [parent for parent in parents if parent.config.get("event_time")]
    if builder.event_time_start or builder.event_time_end or model.previous_batch_results or not inputs:
        return _dbts_batches(runner, model)

    # A later run starts from `begin` too. dbt's lookback counts from today, and would miss an edit to a sample.
    every = builder.build_batches(builder.build_start_time(None), builder.build_end_time())
    starts = {start for parent in inputs for start in _starts(runner, parent, model.config.batch_size)}
    # With no rows at all, one batch must still create the table.
    chosen = [batch for batch in every if int(batch[0].timestamp()) in starts] or every[-1:]
    message = (
        f"dbt-local: {model.name} runs {len(chosen)} of its {len(every)} batches, because its inputs have no rows for "
        "the others. To choose the batches, give --event-time-start and --event-time-end."
    )
    if len(chosen) < len(every):
        fire_event(JinjaLogInfo(msg=message, node_info=model.node_info))
    return dict(enumerate(chosen))


def _starts(runner: Any, node: Any, batch_size: str) -> list[int]:
    """The start of each batch that the node has rows for, in seconds since 1970."""
    if getattr(node, "is_ephemeral_model", False):
        compiled = runner.compiler.compile_node(deepcopy(node), runner.parent_task.manifest, write=False)
        rows = f"(\n{compiled.compiled_code}\n)"
    else:
        rows = runner.adapter.Relation.create_from(runner.config, node)
    time = node.config.event_time
    if time in node.columns and node.columns[time].quote:
        time = f"`{time}`"
    start = f"unix_seconds(timestamp_trunc(cast({time} as timestamp), {batch_size}))"
    _, found = runner.adapter.execute(f"select distinct {start} from {rows} where {time} is not null", fetch=True)
    return [int(row[0]) for row in found]
