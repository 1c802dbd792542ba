# Each key becomes a variable. Add those that the project names, such as the URLs of shards.
apiVersion: v1
kind: Secret
metadata:
  name: millrace
type: Opaque
stringData:
  DATABASE_URL: postgres://millrace:PASSWORD@postgres.example.com/metrics?sslmode=verify-full
  # Until this is filled in, the first pod to start prints an admin key.
  MILLRACE_API_KEY: ""
