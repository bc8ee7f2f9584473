# The words on the page of `dbt-history report`.
language: en
title: snapshot history
period: "Target {target}, from {first} to {now}. Times are in {zone}."
attention: Needs attention
all_well: Nothing.
no_snapshot: This project has no snapshot.
no_log: There is no run log, so nothing is known of the runs. No snapshot has run yet, or the log is off, or it was lost.
advice: To fix a problem, run snapshot_status, or see docs/troubleshooting.md.
concerns:
  loss: History is lost.
  failed: The last run failed.
  overdue: A run is overdue.
  backup: A backup is overdue.
  max_age: Its max_age_hours is not valid.
  warned: The last run warned.
  gap: It has a gap between runs.
  unwatched: It has no guard, so it is not watched.
states: {ok: stored, warned: warned, failed: failed, missing: missing}
not_due: no run was due
weekdays: [M, T, W, T, F, S, S]
last_run: "Last run: {}."
no_run: No run in this period.
measures: {new_rows: New rows, changed_rows: Changed rows, deleted_rows: Deleted rows, bytes_billed: Billed}
peak: "At most {} in a day"
gaps: Gaps
gap: "{first} to {last}: {hours} hours"
operations: Repairs, restores, erasures and losses
operation_headings: [When, What, Who, Versions]
counts: "{} added, {} changed, {} removed, {} restored"
actions:
  loss: Loss found
  accept_lost_history: Loss accepted
  snapshot_repair: Repair
  snapshot_restore: Restore
  snapshot_backfill: Backfill
  snapshot_undo_deletes: Deletes undone
  snapshot_forget: Erasure
  snapshot_forget_person: Erasure of a person
backups: Backups
no_backup: None.
