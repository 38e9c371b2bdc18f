# Does it brighten?
task: dimmer
rows:
  - {label: Gain, experiment: dimmer/gain}
metrics: [error]
figures:
  - {title: Pictures, context: [dim], panels: [brightened]}
