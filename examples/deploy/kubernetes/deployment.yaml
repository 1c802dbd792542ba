apiVersion: apps/v1
kind: Deployment
metadata:
  name: millrace
spec:
  # The autoscaler sets `replicas`, from 3 up. Given here, each apply would undo that.
  strategy:
    rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  selector:
    matchLabels: { app.kubernetes.io/name: millrace }
  template:
    metadata:
      labels: { app.kubernetes.io/name: millrace }
    spec:
      automountServiceAccountToken: false
      # A Service named millrace would otherwise add variables that begin MILLRACE_.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 40
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: { app.kubernetes.io/name: millrace }
      containers:
        - name: millrace
          image: millrace
          env:
            - name: MILLRACE_NODE
              valueFrom:
                fieldRef: { fieldPath: metadata.name }
          envFrom:
            - secretRef: { name: millrace }
          ports:
            - { name: http, containerPort: 8090 }
          # It listens once the project is applied, which may mean compiling plugins.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 120
          # This leaves out the database, whose outage no restart would mend.
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 10
            timeoutSeconds: 5
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 5
          # Lets the Service stop sending requests before the listener closes.
          lifecycle:
            preStop:
              exec: { command: [sleep, "3"] }
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 3Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: project, mountPath: /etc/millrace, readOnly: true }
            - { name: scratch, mountPath: /tmp }
      volumes:
        - name: project
          configMap: { name: millrace-project }
        # Compiled plugins, and results that outgrow memory.
        - name: scratch
          emptyDir: { sizeLimit: 20Gi }
