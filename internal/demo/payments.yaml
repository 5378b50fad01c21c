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

# Every rollup is also checked for grains that disagree, duplicate or future buckets, and impossible distinct counts.
checks:
  - {name: keys_and_times_present, table: payments.transactions, not_null: [transaction_id, merchant_id, card_id, created_at, updated_at], blocking: true}
  - {name: known_status, table: payments.transactions, columns: status, accepted: [approved, declined, refunded, chargeback]}
  - {name: known_network, table: payments.transactions, columns: card_network, accepted: [visa, mastercard, amex, discover]}
  - {name: updated_after_created, table: payments.transactions, holds: updated_at >= created_at}
  - {name: statuses_add_up, rollup: risk, holds: approved + declined + refunded + chargebacks = txns, blocking: true}
  - {name: reasons_add_up, rollup: risk, holds: insufficient_funds + do_not_honor + fraud_suspected + expired_card = declined}
  - {name: rates_in_range, rollup: risk, columns: [approval_rate, decline_rate, fraud_rate, chargeback_rate], min: 0, max: 1}
  - {name: money_not_negative, rollup: risk, columns: [approved_cents, refunded_cents, chargeback_cents], min: 0, blocking: true}
