# The paper's remover, conditioned on race, gender and age
defaults: [/experiment/glasses/gan, _self_]

needs:
  classifier: glasses/fairface
data:
  conditions: predicted
model:
  networks:
    generator:
      conditions: 18
