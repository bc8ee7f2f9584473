# Each value is pasted into YAML unquoted, so it may hold neither ": " nor " #".
sources:
  first: The tables that other systems load into BigQuery.
  next_step: "`uv run dbt-add source` fills in tables, columns and types. See docs/guide.md."

example:
  source: Made-up tables for the guide. They exist on the local warehouse only.
  customers: One row per customer. Rows are updated in place, and deleted for good.
  customer_id: Identifies the customer.
  customer_name: The customer's full name.
  customer_age: The customer's age in years.
  customer_updated_at: When the row last changed.
  user_name_history: One row per name that a user has taken. Rows are only added, at times days late.
  change_id: Identifies the change of name.
  user_name: The name that was taken.
  change_created_at: When the name was taken, in local time.
  incremental: One row per change of name. A run rewrites only the recent days that have new or changed rows.

audit_columns:
  created_by: Who wrote the model. A merge that rewrites the row keeps this.
  updated_by: Who had last changed the model when this row was written.
  model_created_date: When the model was written. A merge that rewrites the row keeps this.
  model_updated_date: When the model had last been changed when this row was written.
  dbt_updated_at: When dbt last wrote this row. For a view, when dbt built the view.
  dbt_created_at: When this table first got rows. Incremental runs keep it, and a full refresh resets it.

history_docs:
  snapshot_table: One row per version of a source row, with times in UTC. This history cannot be rebuilt.
  history_view: One row per version of a source row, with times in the project's time zone.
  latest_view: One row per key ever seen, deleted or not, in its newest version. Times are in the project's time zone.
  history_version_number: The place of this version among those of its key, from 1.
  history_valid_from: When this version began, in the project's time zone.
  history_valid_to: When this version ended, in the project's time zone. Null while it is current.
  history_is_current: Whether the source held this version when the snapshot last ran.
  history_deleted_at: When a snapshot run found the row gone, in the project's time zone. Null unless a delete ended this version.

macros:
  dbt_audit: Ends a model. It selects everything from a CTE, and appends the six audit columns.
  cte_ref: The name of the CTE to select from.
  created_by: Who wrote the model.
  updated_by: Who last changed the model.
  created_date: When the model was written, as year-month-day.
  updated_date: When the model was last changed, as year-month-day.
  audit_now: The SQL for the time that dbt_audit stamps. A unit test can override it to freeze time.
  snapshot_guard: A pre-hook that checks each run of a snapshot. The run stores the rows that are right, and fails for the rest.
  snapshot_is_sound: Fails on a null key, two open versions of a key, an overlap, or a version that has no start or ends before it.
  snapshot_history: The whole body of a view with one row per version of a snapshot, in local time.
  snapshot_latest: The whole body of a view with the newest version of each key of a snapshot, in local time.
  describe_snapshot: A snapshot's config and column types. A unit test of a history view overrides it.
  snapshot: The name of the snapshot.
  prefix: Goes before the names of the added columns, for a source that has one of those names itself.
  time_zone: A tz database name. By default, the var local_time_zone.
  to_local_datetime: Turns a TIMESTAMP into a DATETIME in local time, without overflow at either end of time.
  from_local_datetime: Turns a local DATETIME or DATE into a TIMESTAMP.
  expression: The SQL for the time to convert.
  snapshot_as_of: Selects the rows of a snapshot as they were at one moment.
  at: A local time such as '2026-03-31 10:00', a date for the end of that day, or the SQL for a TIMESTAMP.
  snapshot_join: A left join to the version that held at a given time.
  alias: The name that the joined version gets in your query.
  "on": How the key is matched. A mapping from columns to the key's columns, or for snapshot_join also a SQL condition.
  extend_first: If true, the first version of a key also covers all earlier times.
  snapshot_calendar: Selects a row for each key and period, as it was at the end of that period.
  start: The first day, as a date in quotes or the SQL for a DATE.
  end: The last day. By default, today.
  every: The period, which is day, week or month.
  snapshot_changes: Selects a row for each insert, update, delete and restore, with the columns that changed.
  snapshot_timeline: Selects a row for each stretch of time in which neither of two snapshots changed.
  other: The name of the second snapshot.
  other_prefix: Goes before the names of the second snapshot's columns.
  snapshot_dimension: The whole body of a model with one version for each stretch in which no chosen column changed.
  columns: The columns to keep. A change in any other starts no version.
  joins: The snapshots to join. Each is a mapping with snapshot, on, prefix, columns and extend_first.
  version_key: The name of the added column that identifies a version.
  known_at: Gives the answer that the macro would have given then. A date, a local time, or the SQL for a TIMESTAMP.
  changed_since: Selects only the keys that were written since then. Pass dbt's variable this, or the SQL for a TIMESTAMP.
  versions_from_log: The whole body of a model that turns a log, or dated copies, into a snapshot's versions.
  relation: The table or CTE that has many dated rows for each key.
  changed_at: The TIMESTAMP or DATE that dates each row.
  deleted_when: A SQL condition that is true for a row that records a delete.
  full_copies: If true, a key that is missing from a copy was deleted at that time.
  snapshot_repair: Fixes what snapshot_is_sound finds, and renames or retypes stored columns.
  rename: Maps each old column name to its new name.
  retype: Maps each column to its new type.
  apply: If true, the table is changed. Otherwise the macro only reports.
  snapshot_undo_deletes: Takes back the deletes that were recorded in a span of time.
  since: The start of that span, with its time zone.
  until: The end of that span, which is not included. By default, now.
  snapshot_backfill: Adds versions that are older than the snapshot's own.
  versions: The name of the model that holds the older versions.
  snapshot_forget: Erases every version of the matching keys, from the snapshot and its backups.
  where: A SQL condition. A key is erased if any of its versions matches.
  snapshot_forget_person: Erases one person from every snapshot whose meta names their kind, and from its backups.
  kind: The kind of person, as a snapshot's meta gives it.
  id: The person's id as text, or a list of such ids.
  without_id: Either erase or keep, for versions that have no id and may be this person's.
  after_erasure: Set it to true once the older versions hold nobody who was erased from the snapshot.
  relayout: If true, the table gets the partitioning and clustering of a new one.
  snapshot_backup: Backs up one snapshot, or all of them, in a dataset of its own.
  keep_days: The number of days after which the backup expires.
  snapshot_restore: Puts back a backup, even if the snapshot's table or dataset is gone.
  backup: The name of the backup. By default the newest, or after a loss the newest from before it.
  snapshot_status: Prints each snapshot's last run. Fails if one has failed, has lost history, or is overdue for a run or a backup.
  log_snapshot_runs: An on-run-end hook that adds a row to snapshot_runs for each guarded snapshot.
  results: The variable results, which dbt gives to an on-run-end hook.
