# Which synthetic pairs teach the remover most?
like: glasses
rows:
  - label: Editors
    experiment: glasses/cgan
    overrides: ["glasses/pairs:model.mix={attgan:63,stargan:27,flat:0,rendered:0}"]
    ablates: Mix
  - label: Flat overlays
    experiment: glasses/cgan
    overrides: ["glasses/pairs:model.mix={attgan:0,stargan:0,flat:90,rendered:0}"]
    ablates: Mix
  - label: Rendered overlays
    experiment: glasses/cgan
    overrides: ["glasses/pairs:model.mix={attgan:0,stargan:0,flat:0,rendered:90}"]
    ablates: Mix
  - label: The paper's mix
    experiment: glasses/cgan
    overrides: ["glasses/pairs:model.mix={attgan:63,stargan:27,flat:9,rendered:0}"]
    ablates: Mix
  - {label: Mix, experiment: glasses/cgan}
claims:
  - {text: Mixing sources beats any one, best: Mix, metrics: [removal_rate]}
