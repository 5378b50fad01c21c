name: demo_merchants

tables:
  - name: payments.settlements
    description: Merchants' payments, which start as pending and end as settled or failed
    owner: payments
    time: created_at
    order_by: [merchant_id, created_at]
    ttl: 24 months

rollups:
  - name: revenue
    table: payments.settlements
    description: Revenue, volume and success rate by merchant
    owner: finance
    dimensions: [merchant_id, currency]
    measures:
      - {name: finished_cents, agg: sum, of: amount_cents, where: "status IN ('settled', 'failed')", currency: currency, description: Total of settled and failed payments}
      - {name: finished, agg: count, where: "status IN ('settled', 'failed')"}
      - {name: failed, agg: count, where: "status = 'failed'"}
      - {name: settled, agg: count, where: "status = 'settled'"}
      - {name: revenue_cents, agg: sum, of: amount_cents, where: "status = 'settled'", currency: currency, description: Total of settled payments}
      - {name: volume_cents, agg: sum, of: amount_cents, currency: currency, description: "Total of all payments, pending ones too"}
      - {name: payments, agg: count}
      - {name: success_rate, agg: ratio, of: settled, per: payments}

checks:
  - {name: known_status, table: payments.settlements, columns: status, accepted: [pending, settled, failed]}
  - {name: counted_once, rollup: revenue, holds: settled + failed = finished AND finished <= payments, blocking: true}
