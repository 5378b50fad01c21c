dashboards:
  - name: merchants
    title: Merchant revenue
    description: One merchant's payments in one currency, each counted once in its latest state
    rollup: revenue
    range: 30d
    pick: [merchant_id, currency]
    labels:
      merchant_id: Merchant
      transaction_id: Payment
    widgets:
      - {type: tiles, measures: [revenue_cents, volume_cents, payments, success_rate, failed]}
      - {type: line, title: Hourly revenue, measures: revenue_cents, grain: hour}
      - {type: columns, title: Daily volume, measures: volume_cents, grain: day, width: 6}
      - {type: line, title: Success rate, measures: success_rate, grain: day, width: 6}
      - {type: table, title: This merchant in each currency, by: currency, measures: [payments, success_rate, revenue_cents], width: 6}
      - {type: table, title: Largest merchants in this currency, by: merchant_id, measures: [revenue_cents, payments, success_rate], limit: 5, width: 6}
