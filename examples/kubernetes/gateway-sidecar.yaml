# An agent with the gateway as its sidecar. It needs Kubernetes 1.29 or later, and the image that the Dockerfile builds.
# Make the Secret `support-bot-gateway` first, with the keys firebreak-token, pseudonym-key, stripe-key and openai-key.
apiVersion: v1
kind: ConfigMap
metadata:
  name: support-bot-policy
data:
  firebreak.yaml: |
    agents:
      support-bot:
        replicas: 2
        upstreams:
          payments:
            url: https://api.stripe.com
            headers: { authorization: { file: /run/secrets/gateway/stripe-key, scheme: Bearer } }
            routes: { POST /v1/refunds: refund, 'GET /v1/charges/:id': lookup }
          model:
            url: https://api.openai.com
            protocol: model
            headers: { authorization: { file: /run/secrets/gateway/openai-key, scheme: Bearer } }
    tools:
      lookup: { effect: read, args: { id: pseudonym } }
      refund: { identity: [charge], honoursKey: true, args: { charge: reference }, result: { id: reference } }
    models: [gpt-4o]
    pseudonymKeys: [{ file: /run/secrets/gateway/pseudonym-key }]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: support-bot
spec:
  replicas: 2
  selector:
    matchLabels: { app: support-bot }
  template:
    metadata:
      labels: { app: support-bot }
    spec:
      # The agent must not be able to read the gateway's Secret through the API.
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        fsGroup: 1000
        seccompProfile: { type: RuntimeDefault }
      initContainers:
        # With `restartPolicy: Always` it starts before the agent, and stops after it.
        - name: gateway
          restartPolicy: Always
          image: registry.example/firebreak:0.1.0
          args: [gateway, support-bot]
          env:
            - { name: FIREBREAK_URL, value: 'http://firebreak:7117' }
            - name: FIREBREAK_TOKEN
              valueFrom: { secretKeyRef: { name: support-bot-gateway, key: firebreak-token } }
          # The kubelet's own HTTP probe calls the pod's address, and the gateway listens on loopback.
          startupProbe:
            exec:
              command:
                [
                  node,
                  -e,
                  "fetch('http://127.0.0.1:7118/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))",
                ]
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 60
          # No subPath, or a rotated key would never arrive.
          volumeMounts:
            - { name: policy, mountPath: /project, readOnly: true }
            - { name: keys, mountPath: /run/secrets/gateway, readOnly: true }
          resources:
            requests: { cpu: 100m, memory: 128Mi }
            limits: { memory: 512Mi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
      containers:
        - name: agent
          image: registry.example/support-bot:1
          env:
            - { name: PAYMENTS_URL, value: 'http://127.0.0.1:7118/payments' }
            - { name: OPENAI_BASE_URL, value: 'http://127.0.0.1:7118/model/v1' }
            - { name: OPENAI_API_KEY, value: unused }
          securityContext:
            allowPrivilegeEscalation: false
            capabilities: { drop: [ALL] }
      volumes:
        - { name: policy, configMap: { name: support-bot-policy } }
        - { name: keys, secret: { secretName: support-bot-gateway, defaultMode: 288 } }
