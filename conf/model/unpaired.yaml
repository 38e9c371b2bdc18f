# @package _global_
defaults: [remover, _self_]

data:
  unpaired: true

model:
  kind: glasses.cycle
  networks:
    reverse: ${.generator}
  critics:
    reverse_critic: ${.critic}
  pool: 0  # Past fakes kept for the critics.
  optimizer:
    lr: ${sized:1.0e-3,5.0e-4,2.0e-4}
    critic_lr: ${.lr}
