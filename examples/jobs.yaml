apiVersion: batch/v1
kind: Job
metadata: {name: fine-tune, labels: {kueue.x-k8s.io/queue-name: research}}
spec:
  template:
    spec:
      restartPolicy: Never
      containers: [{name: tune, image: example.com/tune:1, resources: {limits: {nvidia.com/gpu: 2}}}]
