models:
  - name: example__customers_history
    description: '{{ doc("history_view") }}'
    columns:
      - name: id
        description: '{{ doc("example__customers__id") }}'
      - name: name
        description: '{{ doc("example__customers__name") }}'
      - name: age
        description: '{{ doc("example__customers__age") }}'
      - name: updated_at
        description: '{{ doc("example__customers__updated_at") }}'
      - name: version_number
        description: '{{ doc("history_version_number") }}'
      - name: valid_from
        description: '{{ doc("history_valid_from") }}'
      - name: valid_to
        description: '{{ doc("history_valid_to") }}'
      - name: is_current
        description: '{{ doc("history_is_current") }}'
      - name: deleted_at
        description: '{{ doc("history_deleted_at") }}'
  - name: example__customers_latest
    description: '{{ doc("latest_view") }}'
    columns:
      - name: id
        description: '{{ doc("example__customers__id") }}'
      - name: name
        description: '{{ doc("example__customers__name") }}'
      - name: age
        description: '{{ doc("example__customers__age") }}'
      - name: updated_at
        description: '{{ doc("example__customers__updated_at") }}'
      - name: deleted_at
        description: '{{ doc("history_deleted_at") }}'
