# Build Dockerfile and page.Dockerfile, push them to your registry, and put their names in the two `image` lines.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: fnf
spec:
  replicas: 2
  selector:
    matchLabels: {app: fnf}
  template:
    metadata:
      labels: {app: fnf}
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "8501"
        prometheus.io/path: /monitoring/prometheus/metrics
    spec:
      terminationGracePeriodSeconds: 80
      automountServiceAccountToken: false
      securityContext: {runAsNonRoot: true}
      containers:
        - name: model
          image: fnf-model:1
          ports:
            - {name: grpc, containerPort: 8500}
            - {name: rest, containerPort: 8501}
          resources:
            requests: {cpu: "1", memory: 1Gi}
            limits: {memory: 3Gi}
          # The metadata call succeeds only once a version is loaded and warmed up. The status call succeeds earlier.
          startupProbe:
            httpGet: {path: /v1/models/fnf/metadata, port: rest}
            periodSeconds: 2
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /v1/models/fnf/metadata, port: rest}
            timeoutSeconds: 5
          livenessProbe:
            tcpSocket: {port: rest}
          # The image's init process forwards SIGTERM, on which the server exits at once. The delay drains requests.
          lifecycle:
            preStop:
              exec: {command: [sleep, "20"]}
        - name: page
          image: fnf-page:1
          args: ["--backend=http://localhost:8501"]
          ports:
            - {name: page, containerPort: 8080}
          resources:
            requests: {cpu: 100m, memory: 256Mi}
            limits: {memory: 1Gi}
          readinessProbe:
            httpGet: {path: /healthz, port: page}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /, port: page}
            timeoutSeconds: 5
          lifecycle:
            preStop:
              exec: {command: [sleep, "5"]}
---
apiVersion: v1
kind: Service
metadata:
  name: fnf
spec:
  selector: {app: fnf}
  ports:
    - {name: page, port: 8080, targetPort: page}
    - {name: grpc, port: 8500, targetPort: grpc}
    - {name: rest, port: 8501, targetPort: rest}
