name: demo_payments

tables:
  - name: payments.transactions
    description: Card authorizations, restated in place when they are refunded or charged back
    owner: payments
    time: created_at
    history: true

rollups:
  - name: risk
    table: payments.transactions
    description: Approval, fraud and volume by merchant category, card network and country
    owner: risk
    dimensions: [merchant_category, card_network, country, currency]
    measures:
      - {name: txns, agg: count, description: All authorizations}
      - {name: approved, agg: count, where: "status = 'approved'", description: Approved and not since restated}
      - {name: declined, agg: count, where: "status = 'declined'"}
      - {name: refunded, agg: count, where: "status = 'refunded'"}
      - {name: chargebacks, agg: count, where: "status = 'chargeback'"}
      - {name: fraud, agg: count, where: is_fraud, description: Flagged as fraud}
      - {name: insufficient_funds, agg: count, where: "decline_reason = 'insufficient_funds'"}
      - {name: do_not_honor, agg: count, where: "decline_reason = 'do_not_honor'"}
      - {name: fraud_suspected, agg: count, where: "decline_reason = 'fraud_suspected'"}
      - {name: expired_card, agg: count, where: "decline_reason = 'expired_card'"}

      - {name: approved_cents, agg: sum, of: amount_cents, where: "status = 'approved'", currency: currency}
      - {name: refunded_cents, agg: sum, of: amount_cents, where: "status = 'refunded'", currency: currency}
      - {name: chargeback_cents, agg: sum, of: amount_cents, where: "status = 'chargeback'", currency: currency}
      - {name: avg_latency_ms, agg: avg, of: auth_latency_ms}
      - {name: last_updated_at, agg: max, of: updated_at}

      - {name: cards, agg: distinct, of: card_id}
      - {name: merchants, agg: distinct, of: merchant_id}
      - {name: p95_latency_ms, agg: quantile, of: auth_latency_ms, level: 0.95}

      - {name: approval_rate, agg: ratio, of: approved, per: txns}
      - {name: decline_rate, agg: ratio, of: declined, per: txns}
      - {name: fraud_rate, agg: ratio, of: fraud, per: txns}
      - {name: chargeback_rate, agg: ratio, of: chargebacks, per: txns}
      - {name: avg_ticket_cents, agg: ratio, of: approved_cents, per: approved, description: Approved volume over approved count}
