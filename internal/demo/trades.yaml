name: demo_trades

tables:
  - name: trading.trades
    description: The intraday trade book
    owner: trading
    time: trade_ts
    history: true

rollups:
  - name: book
    table: trading.trades
    description: Exposure and exceptions by desk
    owner: surveillance
    dimensions: [desk]
    measures:
      - {name: trades, agg: count}
      - {name: open_notional, agg: sum, of: notional_usd, where: "status != 'CANCELLED'", currency: USD, description: Notional of the trades that are not cancelled}
      - {name: exceptions, agg: count, where: "status IN ('REVIEW', 'BLOCKED')", description: Trades in review or blocked}
      - {name: high_risk, agg: count, where: "risk_score >= 80", description: Trades with a risk score of 80 or more}
      - {name: avg_risk, agg: avg, of: risk_score}

checks:
  - {name: known_status, table: trading.trades, columns: status, accepted: [BOOKED, REVIEW, APPROVED, BLOCKED, CANCELLED]}
  - {name: risk_in_range, table: trading.trades, columns: risk_score, min: 0, max: 100}
