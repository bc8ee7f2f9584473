snapshots:
  - name: example__customers_snapshot
    description: '{{ doc("snapshot_table") }}'
    data_tests:
      - snapshot_is_sound
