# Example rules for Prometheus. They expect each node's /metrics under the job "varve".
groups:
  - name: varve
    rules:
      - alert: VarveNodeDown
        expr: up{job="varve"} == 0
        for: 1m
        annotations:
          summary: "{{ $labels.instance }} does not answer"
      - alert: VarveNoController
        expr: varve_controller_known == 0
        for: 30s
        annotations:
          summary: "{{ $labels.instance }} knows of no controller"
      - alert: VarvePartitionsLeaderless
        expr: max by (topic) (varve_partitions_leaderless) > 0
        for: 15s
        annotations:
          summary: "{{ $labels.topic }} has partitions that take no reads or writes"
      - alert: VarveUnderReplicated
        expr: max by (topic) (varve_partitions_under_replicated) > 0
        for: 5m
        annotations:
          summary: "{{ $labels.topic }} has replicas that are not in sync"
      - alert: VarveReplicaUnwell
        expr: varve_replicas_offline + varve_replicas_damaged > 0
        for: 5m
        annotations:
          summary: "{{ $labels.topic }} is offline or damaged on {{ $labels.instance }}"
      - alert: VarveLimitReached
        expr: varve_limit_reached > 0
        annotations:
          summary: "{{ $labels.instance }} has reached its limit {{ $labels.limit }}; run varve cluster status"
      - alert: VarveRecordsPastRetention
        expr: varve_oldest_record_age_seconds > varve_retention_bound_seconds unless varve_held_bytes > 0
        for: 5m
        annotations:
          summary: "{{ $labels.topic }} has overdue records on {{ $labels.instance }}; run varve explain"
      - alert: VarveRecordsArriveExpired
        expr: max by (topic) (varve_replicas_arriving_expired) > 0
        for: 5m
        annotations:
          summary: "{{ $labels.topic }} gets records whose timestamps are past retention.ms"
      - alert: VarveCleanerBlocked
        expr: varve_replicas_cleaner_blocked > 0
        for: 15m
        annotations:
          summary: "{{ $labels.topic }} cannot be compacted on {{ $labels.instance }}"
      - alert: VarveGroupStalled
        # The time at which the oldest unread record arrived has not changed. The rule outlasts a NaN and a change of
        # coordinator, and its last line spares a group that has only just appeared.
        expr: >-
          max_over_time(max by (group, topic) (timestamp(varve_group_lag_seconds) - varve_group_lag_seconds)[10m:30s])
          - min_over_time(max by (group, topic) (timestamp(varve_group_lag_seconds) - varve_group_lag_seconds)[10m:30s]) < 30
          and max by (group, topic) (max_over_time(varve_group_lag_seconds[2m])) > 600
          and max by (group, topic) (count_over_time(varve_group_lag_seconds[5m] offset 10m))
        annotations:
          summary: "The group {{ $labels.group }} has not moved in a partition of {{ $labels.topic }} for 10 minutes; run varve group describe"
      - alert: VarveGroupAboutToBeOvertaken
        expr: varve_group_overtaken_in_seconds < varve_group_lag_seconds / 3 or varve_group_overtaken_in_seconds == 0
        for: 1m
        annotations:
          summary: "Retention deletes records of {{ $labels.topic }} that the group {{ $labels.group }} has not read, now or soon"
      - alert: VarveTransactionStaysOpen
        expr: max by (topic) (varve_stable_offset_held_seconds) > 300
        annotations:
          summary: "A transaction has held read_committed consumers of {{ $labels.topic }} back for 5 minutes; run varve explain"
      - alert: VarveTransactionsTimeOut
        expr: sum(increase(varve_transactions_total{outcome="timed_out"}[10m])) > 0
        for: 30m
        annotations:
          summary: "Transactions keep being aborted for their transaction.timeout.ms; the nodes' logs name them"
      - alert: VarveMirrorStalled
        expr: max by (topic) (varve_mirror_stalled) > 0
        for: 5m
        annotations:
          summary: "{{ $labels.topic }} has not been copied from its source for 5 minutes; run varve mirror status"
      - alert: VarveDiskFillsUp
        expr: varve_disk_full_in_seconds < 3 * 86400
        for: 30m
        annotations:
          summary: "{{ $labels.directory }} on {{ $labels.instance }} will be full within three days"
      - alert: VarveDiskBudgetRunsOut
        expr: varve_disk_budget_exhausted_in_seconds < 86400
        for: 10m
        annotations:
          summary: "{{ $labels.directory }} on {{ $labels.instance }} will have nothing left to delete for its budget within a day"
      - alert: VarveHoldGrows
        expr: max by (topic, group, reason) (varve_hold_warning{reason!~"overtaken|near_.*"}) > 0
        for: 5m
        annotations:
          summary: "The group {{ $labels.group }} holds records of {{ $labels.topic }} without end; run varve cluster status"
      - alert: VarveHoldOvertaken
        expr: max by (topic, group) (varve_hold_warning{reason=~"overtaken|near_.*"}) > 0
        for: 1m
        annotations:
          summary: "Records of {{ $labels.topic }} go before the group {{ $labels.group }} has read them, now or soon; run varve cluster status"
      - alert: VarveCertificateExpires
        expr: varve_certificate_expires_in_seconds < 14 * 86400 and varve_certificate_expires_in_seconds < varve_certificate_lifetime_seconds / 4
        annotations:
          summary: "A certificate of the listener {{ $labels.listener }} on {{ $labels.instance }} expires in {{ $value | humanizeDuration }}"
      - alert: VarveCredentialsCannotBeRead
        expr: varve_credential_problems > 0
        for: 5m
        annotations:
          summary: "{{ $labels.instance }} cannot use its new keys, users or key set, and keeps the old ones; run varve cluster status"
      - alert: VarveSlowFsync
        expr: histogram_quantile(0.99, sum by (instance, le) (rate(varve_fsync_seconds_bucket[5m]))) > 0.25
        for: 10m
        annotations:
          summary: "One fsync in a hundred on {{ $labels.instance }} takes over 250 ms"
