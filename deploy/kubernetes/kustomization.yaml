# It needs a Secret named touchline, with TOUCHLINE_VIEW_TOKEN, TOUCHLINE_CONTROL_TOKEN and any
# TOUCHLINE_KAFKA_* settings. Set your image and your brokers' addresses here.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [workers.yaml, gateway.yaml, retraining.yaml]
images:
  - { name: touchline, newName: touchline, newTag: 0.1.0 }
configMapGenerator:
  - name: touchline
    literals: ["TOUCHLINE_KAFKA=kafka:9092"]
