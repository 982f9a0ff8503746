global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [alerts.yaml]

# Compose's DNS answers with an address for each replica.
scrape_configs:
  - job_name: engross-contracts
    dns_sd_configs: [{names: [contracts], type: A, port: 9464}]
  - job_name: engross-previews
    dns_sd_configs: [{names: [previews], type: A, port: 9464}]
