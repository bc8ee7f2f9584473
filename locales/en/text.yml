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
  dbt_created_at: When dbt first built this table. Incremental runs keep it, and a full refresh resets it.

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
  snapshot_guard: A pre-hook that stops a snapshot before it would damage its history.
  snapshot_is_sound: Fails on a key with two open versions, versions that overlap, or one that ends before it begins.
  snapshot_history: The whole body of a view with one row per version of a snapshot, in local time.
  snapshot_latest: The whole body of a view with the newest version of each key of a snapshot, in local time.
  describe_snapshot: A snapshot's config and column types. A unit test of a history view overrides it.
  snapshot: The name of the snapshot.
  prefix: Goes before the names of the added columns, for a source that has one of those names itself.
  time_zone: A tz database name. By default, the var local_time_zone.
  to_local_datetime: Turns a TIMESTAMP into a DATETIME in local time, without overflow at either end of time.
  expression: The SQL for a TIMESTAMP.
