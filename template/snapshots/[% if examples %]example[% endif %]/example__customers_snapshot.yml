snapshots:
  - name: example__customers_snapshot
    description: '{{ doc("snapshot_table") }}'
    data_tests:
      - snapshot_is_sound
    columns:
      - name: id
        description: '{{ doc("example__customers__id") }}'
      - name: name
        description: '{{ doc("example__customers__name") }}'
      - name: age
        description: '{{ doc("example__customers__age") }}'
      - name: updated_at
        description: '{{ doc("example__customers__updated_at") }}'
