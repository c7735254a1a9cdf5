apiVersion: descheduler/v1alpha2
kind: DeschedulerPolicy
profiles:
  - name: balance
    pluginConfig:
      - name: LowNodeUtilization
        args: {thresholds: {cpu: 25}, targetThresholds: {cpu: 50}}
    plugins:
      balance: {enabled: [LowNodeUtilization]}
