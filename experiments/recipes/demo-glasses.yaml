# make demo: a toy remover
runs:
  glasses/cgan:
    - budget.images=3200
    - glasses/pairs:model.mix={attgan:0,stargan:0,flat:30,rendered:60}
    - glasses/pairs:budget.images=800
    - glasses/judge:budget.images=1280
  glasses/detector: [budget.images=8000]
