apiVersion: 1
providers:
  - { name: Touchline, type: file, options: { path: /dashboards } }
