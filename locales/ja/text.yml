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
  dbt_created_at: このテーブルに最初に行が入った日時。増分実行では変わらず、フルリフレッシュでリセットされます。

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
  snapshot_guard: スナップショットの実行を毎回検査する pre-hook。正しい行は保存し、それ以外の行があれば失敗します。
  snapshot_is_sound: キーが null である、同じキーに現行バージョンが複数ある、期間が重なっている、開始がない、終了が開始より前である、のいずれかで失敗します。
  snapshot_history: スナップショットの全バージョンを現地時刻で返すビューの本体。
  snapshot_latest: スナップショットの各キーの最新バージョンを現地時刻で返すビューの本体。
  describe_snapshot: スナップショットの設定と列の型。履歴ビューのユニットテストではこれを上書きします。
  snapshot: スナップショットの名前。
  prefix: 追加する列の名前に付ける接頭辞。ソースに同名の列がある場合に使います。
  time_zone: tz データベースのタイムゾーン名。省略すると var の local_time_zone を使います。
  to_local_datetime: TIMESTAMP を現地時刻の DATETIME に変換します。日時の上限・下限でもオーバーフローしません。
  from_local_datetime: 現地時刻の DATETIME または DATE を TIMESTAMP に変換します。
  expression: 変換する日時の SQL 式。
  snapshot_as_of: ある時点でのスナップショットの行を返します。
  at: 現地時刻（例：'2026-03-31 10:00'）、日付（その日の終わりを表します）、または TIMESTAMP を返す SQL 式。
  snapshot_join: 指定した時点で有効だったバージョンへの left join 句。
  alias: 結合したバージョンに付ける別名。
  "on": キーの対応付け。列からキー列へのマッピングで指定します。snapshot_join では SQL の条件も使えます。
  extend_first: true なら、キーの最初のバージョンをそれ以前の時点にも適用します。
  snapshot_calendar: キーと期間ごとに、その期間の終わりの状態を 1 行ずつ返します。
  start: 最初の日。引用符で囲んだ日付か、DATE を返す SQL 式。
  end: 最後の日。省略すると今日です。
  every: 期間の単位。day、week、month のいずれかです。
  snapshot_changes: 追加・更新・削除・復活ごとに 1 行を、変更された列とともに返します。
  snapshot_timeline: 2 つのスナップショットのどちらも変化しなかった期間ごとに 1 行を返します。
  other: 2 つ目のスナップショットの名前。
  other_prefix: 2 つ目のスナップショットの列名に付ける接頭辞。
  snapshot_dimension: 選んだ列が変化しなかった期間ごとに 1 バージョンを返すモデルの本体。
  columns: 残す列。これ以外の列が変わっても新しいバージョンにはなりません。
  joins: 結合するスナップショット。それぞれ snapshot、on、prefix、columns、extend_first のマッピングで指定します。
  version_key: バージョンを識別するために追加する列の名前。
  known_at: その時点でマクロが返したはずの結果を返します。日付、現地時刻、または TIMESTAMP を返す SQL 式を指定します。
  changed_since: この時点より後に書き込まれたキーだけを返します。dbt の変数 this か、TIMESTAMP を返す SQL 式を指定します。
  versions_from_log: ログや日付付きのコピーを、スナップショットのバージョンに変換するモデルの本体。
  relation: キーごとに日時付きの行を複数持つテーブルまたは CTE。
  changed_at: 各行の日時を表す TIMESTAMP または DATE。
  deleted_when: 削除を表す行で真になる SQL の条件。
  full_copies: true なら、コピーに含まれないキーはその時点で削除されたものとみなします。
  snapshot_repair: snapshot_is_sound が見つけた問題を修復します。列の名前や型も変更できます。
  rename: 古い列名から新しい列名へのマッピング。
  retype: 列名から新しい型へのマッピング。
  apply: true ならテーブルを変更します。それ以外は報告だけを行います。
  snapshot_undo_deletes: 指定した期間に記録された削除を取り消します。
  since: 期間の開始。タイムゾーンも指定します。
  until: 期間の終了（この時点は含みません）。省略すると現在です。
  snapshot_backfill: スナップショットにあるものより古いバージョンを追加します。
  versions: 古いバージョンを持つモデルの名前。
  snapshot_forget: 条件に合うキーの全バージョンを、スナップショットとそのバックアップから消去します。
  where: SQL の条件。いずれかのバージョンが一致したキーを消去します。
  snapshot_forget_person: meta にその種類の人物が指定されている全スナップショットとそのバックアップから、1 人分のデータを消去します。
  kind: スナップショットの meta に書いた人物の種類。
  id: その人の ID（文字列）、またはそのリストです。
  without_id: ID がなく、この人のものかもしれないバージョンの扱いです。erase か keep を指定します。
  after_erasure: スナップショットから消去済みの人が古いバージョンに含まれないことを確認してから、true にします。
  relayout: true にすると、新しいテーブルと同じパーティションとクラスタリングに作り直します。
  snapshot_backup: 1 つまたはすべてのスナップショットを、専用のデータセットにバックアップします。
  keep_days: バックアップが期限切れになるまでの日数。
  snapshot_restore: バックアップを復元します。スナップショットのテーブルやデータセットがなくても復元できます。
  backup: バックアップの名前。省略すると最新のもの、履歴が失われた後はその直前のものです。
  snapshot_status: 各スナップショットの最後の実行を表示します。失敗したもの、履歴が失われたもの、実行やバックアップが遅れているものがあれば失敗します。
  log_snapshot_runs: ガード付きのスナップショットごとに snapshot_runs へ 1 行を追加する on-run-end フック。
  results: dbt が on-run-end フックに渡す変数 results。
