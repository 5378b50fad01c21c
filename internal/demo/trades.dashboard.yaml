dashboards:
  - name: trades
    title: Trade surveillance
    description: Exposure and exceptions over the whole book
    rollup: book
    range: all
    filters: [desk]
    labels:
      high_risk: High-risk trades
      avg_risk: Average risk
      trade_id: Trade
      notional_usd: Notional
      risk_score: Risk
    widgets:
      - {type: tiles, measures: [open_notional, exceptions, high_risk, avg_risk, trades]}
      - {type: rows, title: Copy, columns: [trade_id, symbol, notional_usd, risk_score, status]}
      - {type: bars, measures: open_notional, by: desk, width: 3}
      - {type: bars, measures: avg_risk, by: desk, width: 3}
      - {type: events, limit: 7, width: 6}
