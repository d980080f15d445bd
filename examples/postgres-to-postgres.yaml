# rowkeeper apply examples/postgres-to-postgres.yaml --start
id: shop
source: { type: postgres, url: "${SOURCE_URL}", changes: logical }
target: { type: postgres, url: "${TARGET_URL}" }
tables:
  - source: public.customers
  - source: public.orders
    dirtyThreshold: 100
schemaChanges: apply
notify:
  channels:
    - { type: platform, users: [admin] }
