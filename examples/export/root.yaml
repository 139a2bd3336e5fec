# In a consumer that has bound the export.
apiVersion: example.com/v1alpha1
kind: Cache
metadata:
  name: sessions
spec:
  megabytes: 128
