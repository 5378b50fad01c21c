tables:
  - {name: '"My.Schema".*', ORDER_BY}
  - {name: ORDERS, history: true}
  - public.orders_history
