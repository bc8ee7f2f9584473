sources:
  first: 他のシステムから BigQuery に取り込まれるテーブル。
  next_step: "テーブル・列・型は `uv run dbt-add source` で追記できます。docs/guide.md を参照してください。"

example:
  source: ガイド用の架空のテーブル。ローカルウェアハウスにだけ存在します。
  customers: 顧客ごとに 1 行。行は上書きで更新され、物理削除されます。
  customer_id: 顧客の ID。
  customer_name: 顧客の氏名。
  customer_age: 顧客の年齢。
  customer_updated_at: 行の最終更新日時。
  user_name_history: ユーザー名の変更ごとに 1 行。追記のみで、数日遅れて届くことがあります。
  change_id: ユーザー名の変更を識別する ID。
  user_name: 変更後のユーザー名。
  change_created_at: ユーザー名を変更した日時（現地時刻）。
  incremental: ユーザー名の変更ごとに 1 行。直近の日付のうち、行が追加・変更された日だけを書き直します。

audit_columns:
  created_by: モデルの作成者。merge で行が書き直されても変わりません。
  updated_by: この行を書き込んだ時点での、モデルの最終更新者。
  model_created_date: モデルの作成日。merge で行が書き直されても変わりません。
  model_updated_date: この行を書き込んだ時点での、モデルの最終更新日。
  dbt_updated_at: dbt がこの行を最後に書き込んだ日時。ビューの場合は、dbt がビューを作成した日時。
  dbt_created_at: dbt がこのテーブルを最初に作成した日時。増分実行では変わらず、フルリフレッシュでリセットされます。

history_docs:
  snapshot_table: ソースの行のバージョンごとに 1 行。日時は UTC です。この履歴は作り直せません。
  history_view: ソースの行のバージョンごとに 1 行。日時はプロジェクトのタイムゾーンで表します。
  latest_view: 削除済みを含むすべてのキーについて、最新のバージョンを 1 行ずつ。日時はプロジェクトのタイムゾーンで表します。
  history_version_number: 同じキーの中で何番目のバージョンか。1 から始まります。
  history_valid_from: このバージョンの開始日時（プロジェクトのタイムゾーン）。
  history_valid_to: このバージョンの終了日時（プロジェクトのタイムゾーン）。現行のバージョンでは null です。
  history_is_current: 直近のスナップショット実行時に、このバージョンがソースに存在したかどうか。
  history_deleted_at: スナップショットが行の削除を検知した日時（プロジェクトのタイムゾーン）。削除で終わったバージョン以外は null です。

macros:
  dbt_audit: モデルの末尾に置きます。CTE の全列を選択し、6 つの監査列を追加します。
  cte_ref: 選択元の CTE の名前。
  created_by: モデルの作成者。
  updated_by: モデルの最終更新者。
  created_date: モデルの作成日（年-月-日）。
  updated_date: モデルの最終更新日（年-月-日）。
  audit_now: dbt_audit が記録する日時の SQL。ユニットテストで上書きすると時刻を固定できます。
  snapshot_guard: 履歴を壊すおそれのあるスナップショットを、書き込む前に止める pre-hook。
  snapshot_is_sound: 同じキーに現行バージョンが複数ある、期間が重なっている、終了が開始より前である、のいずれかで失敗します。
  snapshot_history: スナップショットの全バージョンを現地時刻で返すビューの本体。
  snapshot_latest: スナップショットの各キーの最新バージョンを現地時刻で返すビューの本体。
  describe_snapshot: スナップショットの設定と列の型。履歴ビューのユニットテストではこれを上書きします。
  snapshot: スナップショットの名前。
  prefix: 追加する列の名前に付ける接頭辞。ソースに同名の列がある場合に使います。
  time_zone: tz データベースのタイムゾーン名。省略すると var の local_time_zone を使います。
  to_local_datetime: TIMESTAMP を現地時刻の DATETIME に変換します。日時の上限・下限でもオーバーフローしません。
  expression: TIMESTAMP を返す SQL 式。
