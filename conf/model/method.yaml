# @package _global_
# What every method has. `model.weights` names the loss terms; a weight of 0 switches one off.
model:
  critics: {}
  critic_weights:
    adversarial: 1
  losses: {}  # Modules called with (output, target), each weighted by the entry of its name in `weights`.
  optimizer:
    lr: 2.0e-4
    critic_lr: ${.lr}
    betas: [0.5, 0.999]
    schedule: linear  # Flat for half the budget, then down to zero; or step, constant.
    critic_steps: 1
    ema: 0  # The decay of an average of the weights, which then replaces them in scores and exports.
