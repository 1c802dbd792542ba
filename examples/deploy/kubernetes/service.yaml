apiVersion: v1
kind: Service
metadata:
  name: millrace
spec:
  selector: { app.kubernetes.io/name: millrace }
  ports:
    - { name: http, port: 8090, targetPort: http }
