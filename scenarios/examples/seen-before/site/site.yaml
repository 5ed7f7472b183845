mode: live
services:
  shop: { interval: 1s, slack: 4s }
servers:
  'web[1-3]': { service: shop }
operations:
  clear-caches:
    description: Stands for the remedy; it only prints a word.
    event: manual
    approval: auto
    actions:
      - run: { command: [echo, cleared] }
