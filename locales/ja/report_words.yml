# `dbt-history report` のページの文言です。
language: ja
title: スナップショットの履歴
period: "ターゲット {target}、{first} から {now} まで。時刻は {zone} です。"
attention: 要確認
all_well: ありません。
no_snapshot: このプロジェクトにはスナップショットがありません。
no_log: 実行ログがないため、実行の状況は不明です。まだ実行していないか、ログが無効か、ログが失われています。
advice: 問題の直し方は、snapshot_status の出力と docs/troubleshooting.md にあります。
concerns:
  loss: 履歴が失われています。
  failed: 最後の実行が失敗しました。
  overdue: 実行が遅れています。
  backup: バックアップが遅れています。
  max_age: max_age_hours の値が正しくありません。
  warned: 最後の実行で警告が出ました。
  gap: 実行の間に空白期間があります。
  unwatched: ガードがないため、監視されていません。
states: {ok: 保存済み, warned: 警告, failed: 失敗, missing: 未実行}
not_due: 実行予定なし
weekdays: [月, 火, 水, 木, 金, 土, 日]
last_run: "最後の実行: {}"
no_run: この期間に実行はありません。
measures: {new_rows: 新規の行, changed_rows: 変更された行, deleted_rows: 削除された行, bytes_billed: 課金量}
peak: "1 日の最大 {}"
gaps: 空白期間
gap: "{first} から {last} まで: {hours} 時間"
operations: 修復、復元、消去、消失
operation_headings: [日時, 内容, 実行者, バージョン数]
counts: "追加 {}、変更 {}、削除 {}、復活 {}"
actions:
  loss: 消失を検出
  accept_lost_history: 消失を受け入れ
  snapshot_repair: 修復
  snapshot_restore: 復元
  snapshot_backfill: 過去の履歴の追加
  snapshot_undo_deletes: 削除の取り消し
  snapshot_forget: 消去
  snapshot_forget_person: 個人の消去
backups: バックアップ
no_backup: ありません。
