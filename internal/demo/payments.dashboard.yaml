dashboards:
  - name: payments
    title: Payments risk
    description: Card authorizations, with every refund and chargeback counted in its original minute
    rollup: risk
    range: 14d
    filters: [merchant_category, card_network, country]
    labels:
      txns: Authorizations
      merchant_category: Category
      card_network: Network
      approved_cents: Approved volume
      refunded_cents: Refunded volume
      chargeback_cents: Chargeback volume
      avg_ticket_cents: Average ticket
      cards: Distinct cards
      p95_latency_ms: p95 latency
      transaction_id: Payment
      is_fraud: Fraud
      auth_latency_ms: Latency in ms
    widgets:
      - type: tiles
        measures: [txns, approval_rate, decline_rate, fraud_rate, approved_cents, cards, p95_latency_ms]
      - {type: line, title: Authorizations per minute, measures: txns, grain: minute, range: 60m, width: 6}
      - {type: columns, title: Today beside the sealed days, measures: txns, width: 6}
      - {type: bars, title: Decline reasons, measures: [insufficient_funds, do_not_honor, fraud_suspected, expired_card], width: 3}
      - {type: bars, title: Volume by network, measures: approved_cents, by: card_network, width: 3}
      - {type: restatements, measures: [approved, refunded, chargebacks, approved_cents], width: 6}
      - type: table
        title: Risk by category, network and country
        by: [merchant_category, card_network, country]
        measures: [txns, approval_rate, decline_rate, fraud_rate, chargeback_rate, approved_cents, avg_ticket_cents]
      - type: versions
        title: The life of one payment
        columns: [status, amount_cents, merchant_category, is_fraud]
        measures: [txns, approved, refunded, chargebacks, approved_cents]
        width: 7
      - {type: events, limit: 6, width: 5}
