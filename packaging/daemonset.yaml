# Sends the profiles of every JVM on each node to an OpenTelemetry Collector.
# Set the image to one that holds the static binary as /jtop, and the endpoint to your Collector's.
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: jtop
spec:
  selector:
    matchLabels: {app: jtop}
  template:
    metadata:
      labels: {app: jtop}
    spec:
      hostPID: true
      automountServiceAccountToken: false
      tolerations: [{operator: Exists}]
      containers:
        - name: jtop
          image: jtop
          command: [/jtop, push, --all]
          env:
            - {name: OTEL_EXPORTER_OTLP_ENDPOINT, value: "http://otel-collector:4318"}
            - {name: NODE, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            - {name: OTEL_RESOURCE_ATTRIBUTES, value: "host.name=$(NODE),k8s.node.name=$(NODE)"}
          securityContext:
            runAsUser: 0
            readOnlyRootFilesystem: true
            seccompProfile: {type: Unconfined}
            appArmorProfile: {type: Unconfined}
            capabilities:
              drop: [ALL]
              # Add SYS_ADMIN where kernel.perf_event_paranoid is 3 or more, as on Debian.
              add: [BPF, PERFMON, SYS_PTRACE, DAC_READ_SEARCH, CHECKPOINT_RESTORE, SYSLOG]
          resources:
            requests: {cpu: 50m, memory: 256Mi}
            limits: {memory: 512Mi}
