# There is one replica, since it holds the on-air state. Add its public host name as --allow-host.
apiVersion: v1
kind: Service
metadata: { name: touchline-gateway }
spec:
  type: ClusterIP
  selector: { app: touchline-gateway }
  ports: [{ name: http, port: 8765 }]
---
apiVersion: apps/v1
kind: StatefulSet
metadata: { name: touchline-gateway }
spec:
  serviceName: touchline-gateway
  replicas: 1
  selector: { matchLabels: { app: touchline-gateway } }
  template:
    metadata:
      labels: { app: touchline-gateway }
    spec:
      automountServiceAccountToken: false
      securityContext: { runAsNonRoot: true, fsGroup: 10001 }
      containers:
        - name: gateway
          image: touchline
          securityContext: { allowPrivilegeEscalation: false, capabilities: { drop: [ALL] } }
          envFrom: [{ configMapRef: { name: touchline } }, { secretRef: { name: touchline } }]
          args: [serve, --host, 0.0.0.0, --allow-host, touchline-gateway, --state, /data/desk.json]
          volumeMounts: [{ name: desk, mountPath: /data }]
          resources: { requests: { cpu: 500m, memory: 1Gi } }
          ports: [{ name: http, containerPort: 8765 }]
          livenessProbe: { httpGet: { path: /health, port: http }, timeoutSeconds: 5, initialDelaySeconds: 20 }
          readinessProbe: { httpGet: { path: /ready, port: http }, periodSeconds: 2 }
  volumeClaimTemplates:
    - metadata: { name: desk }
      spec: { accessModes: [ReadWriteOnce], resources: { requests: { storage: 100Mi } } }
