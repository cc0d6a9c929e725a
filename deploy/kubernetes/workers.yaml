# The workers are a StatefulSet, so that each restarts under the same --name.
apiVersion: v1
kind: Service
metadata: { name: touchline-worker }
spec:
  clusterIP: None
  publishNotReadyAddresses: true # The metrics of an unready worker show why it is unready.
  selector: { app: touchline-worker }
  ports: [{ name: http, port: 9464 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: touchline-worker }
spec:
  serviceName: touchline-worker
  replicas: 3
  selector: { matchLabels: { app: touchline-worker } }
  template:
    metadata:
      labels: { app: touchline-worker }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001 }
      containers:
        - name: worker
          image: touchline
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          envFrom: [{ configMapRef: { name: touchline } }, { secretRef: { name: touchline } }]
          args: [worker, --metrics-host, 0.0.0.0, --metrics-port, "9464"]
          env: [{ name: TOUCHLINE_NAME, valueFrom: { fieldRef: { fieldPath: metadata.name } } }]
          resources: { requests: { cpu: "1", memory: 3Gi }, limits: { memory: 6Gi } }
          ports: [{ name: http, containerPort: 9464 }]
          livenessProbe: { httpGet: { path: /health, port: http }, timeoutSeconds: 5, initialDelaySeconds: 20 }
          readinessProbe: { httpGet: { path: /ready, port: http }, periodSeconds: 2 }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: touchline-worker }
spec:
  maxUnavailable: 1
  selector: { matchLabels: { app: touchline-worker } }
