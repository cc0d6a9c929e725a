global:
  scrape_interval: 5s
  evaluation_interval: 5s
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: worker
    dns_sd_configs: [{ names: [worker], type: A, port: 9464 }]
  - job_name: gateway
    dns_sd_configs: [{ names: [gateway], type: A, port: 8765 }]
    authorization: { credentials_file: /run/secrets/view_token }
