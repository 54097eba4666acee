# Drains each Node labelled pool=metal and power-cycles it through its BMC, from a pod on another Node.
apiVersion: nodereload.io/v1alpha1
kind: NodeReload
metadata:
  name: power-cycle
spec:
  action: Reboot
  selector:
    matchLabels:
      pool: metal
  podTemplate:
    spec:
      nodeSelector:
        bmc-access: 'true'
      containers:
        - name: ipmitool
          image: registry.example.com/ipmitool:1.8.19
          command: [ipmitool, -I, lanplus, -H, $(NODE_ID).bmc.example.com, -U, admin, -E, chassis, power, cycle]
          env:
            - name: IPMI_PASSWORD
              valueFrom:
                secretKeyRef: {name: bmc, key: password}
